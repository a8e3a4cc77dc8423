import pytest
from dvc.utils.serialize import _common as serialization
from dvc.utils.serialize import modify_yaml
from ruamel.yaml.representer import RepresenterError

from tabfit.project.forking_dvc import make_writes_atomic


def test_a_write_that_fails_midway_leaves_the_lock_file_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(serialization, "_dump_data", serialization._dump_data)  # To restore it.
    make_writes_atomic()
    path = tmp_path / "dvc.lock"
    with modify_yaml(path) as content:
        content["schema"] = "2.0"
    with pytest.raises(RepresenterError), modify_yaml(path) as content:
        content["stages"] = object()
    assert path.read_text() == "schema: '2.0'\n"
    assert list(tmp_path.iterdir()) == [path]
