from tabfit.common import core_sharing
from tabfit.common.core_sharing import claim_cores


def test_queued_stages_divide_the_cores_and_return_them(tmp_path, monkeypatch):
    monkeypatch.setattr(core_sharing, "get_thread_count", lambda: 4)
    monkeypatch.chdir(tmp_path)
    with claim_cores() as in_workspace:
        assert in_workspace is None
    monkeypatch.setenv("DVC_ROOT", str(tmp_path.with_name("workspace")))
    with claim_cores() as first, claim_cores() as second:
        assert (first, second) == (4, 2)
    with claim_cores() as alone:
        assert alone == 4
