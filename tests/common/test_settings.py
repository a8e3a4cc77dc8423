import pytest

from tabfit import TabfitError
from tabfit.common.settings import OpenSettings, load_params


def test_values_are_read_as_dvc_writes_them(tmp_path):
    (tmp_path / "params.yaml").write_text("a: {alpha: 1e-05, column: no}\n")
    assert load_params(tmp_path / "params.yaml") == {"a": {"alpha": 1e-5, "column": "no"}}


@pytest.mark.parametrize("key", ["max_features", "max_depth"])
def test_values_that_dvc_cannot_tell_apart_mean_the_same(key):
    whole, fraction = (OpenSettings(**{key: one}).arguments[key] for one in (1, 1.0))
    assert type(whole) is type(fraction)


def test_broken_yaml_is_located(tmp_path):
    (tmp_path / "params.yaml").write_text("data:\n  target: [price\nsplit:\n")
    with pytest.raises(TabfitError, match=r"(?s)not valid YAML.*line 2"):
        load_params(tmp_path / "params.yaml")
