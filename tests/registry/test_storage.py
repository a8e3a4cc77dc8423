"""No version is lost, whether its files are inside .git or in a shared DVC remote."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

import httpx
import pytest
from moto.server import ThreadedMotoServer

from tabfit.common.errors import TabfitError
from tabfit.registry.dvc_repo import open_dvc_repo
from tabfit.registry.loading import read_registry
from tabfit.registry.local_remote import protect_local_remote
from tabfit.registry.location import require_project
from tabfit.registry.promotion import promote_model
from tabfit.registry.publishing import publish_registry
from tabfit.registry.resolution import load_artifacts
from tabfit.registry.rollback import roll_back_model
from tests.stored.archives import extract_archive
from tests.support.downloads import serve_file
from tests.support.lifecycle import FIRST_LEVEL, SECOND_LEVEL, clone_project, get_production_level
from tests.support.projects import Project


def load_all_levels(project):
    """Load every version with its tables, which must come from a remote."""
    shutil.rmtree(project.directory / ".dvc/cache", ignore_errors=True)
    with contextlib.chdir(project.directory):
        return [load_artifacts(item).model.intervals.level for item in read_registry().versions]


def call_dvc(project, command, **options):
    with contextlib.chdir(project.directory), open_dvc_repo() as repo:
        return getattr(repo, command)(**options)


def set_default_remote(**settings):
    with open_dvc_repo() as repo, repo.config.edit() as config:
        config["remote"]["shared"], config["core"]["remote"] = settings, "shared"


@pytest.fixture
def s3_endpoint(monkeypatch, tmp_path):
    """A local S3 server with a bucket, and an environment that can reach no other."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    (empty_file := tmp_path / "aws").touch()
    variables = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_DEFAULT_REGION": "us-east-1",
        "no_proxy": "127.0.0.1",
        **dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "made-up"),
        **dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], str(empty_file)),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    httpx.put(f"{endpoint}/bucket", trust_env=False).raise_for_status()
    yield endpoint
    server.stop()


def test_copying_moving_and_cleaning_lose_no_version(promoted_project, tmp_path):
    original = promoted_project
    with open_dvc_repo() as repo, repo.config.edit() as config:
        config["remote"]["versions"]["url"] = str(original.directory / ".git/dvc-remote")
    copy = original.copy(tmp_path / "copy")
    promote_model(0.02, "narrower intervals")
    stored_paths = set(Path(".git/dvc-remote").rglob("*"))

    call_dvc(copy, "gc", cloud=True, all_tags=True, force=True)
    assert set(Path(".git/dvc-remote").rglob("*")) == stored_paths
    call_dvc(original, "gc", cloud=True, workspace=True, force=True)
    assert load_all_levels(original) == [FIRST_LEVEL, SECOND_LEVEL]
    roll_back_model()

    moved = Project(original.directory.rename(tmp_path / "moved"))
    shutil.rmtree(moved.directory / "models")
    call_dvc(moved, "pull", force=True)
    assert (moved.directory / "models/model.joblib").exists()
    clone = clone_project(moved.directory, tmp_path / "clone")
    for project in (moved, copy):
        project.run("git", "clean", "-dfx", "--quiet")
    assert load_all_levels(moved) == load_all_levels(clone) == [FIRST_LEVEL, SECOND_LEVEL]
    assert load_all_levels(copy) == [FIRST_LEVEL]


def test_a_project_of_format_1_keeps_its_version_after_one_command(tmp_path):
    extract_archive("format_1", tmp_path)
    original = Project(tmp_path / "project")
    # Its default remote was inside .git, and was known only by its absolute path.
    remote_directory = (tmp_path / "remote").rename(original.directory / ".git/dvc-remote")
    (original.directory / ".dvc/config").write_text(
        f"[core]\nremote = versions\n['remote \"versions\"']\nurl = {remote_directory}\n"
    )
    copy = original.copy(tmp_path / "copy")
    with contextlib.chdir(original.directory):
        protect_local_remote(require_project())  # As run, promote, rollback and retrain do.

    (copy.directory / "dvc.lock").unlink()  # So the copy's workspace needs no model.
    call_dvc(copy, "gc", cloud=True, workspace=True, force=True)
    assert len(list(remote_directory.glob("files/md5/*/*"))) < 5
    moved = Project(original.directory.rename(tmp_path / "moved"))
    assert load_all_levels(moved) == load_all_levels(copy) == [FIRST_LEVEL]
    with contextlib.chdir(moved.directory):
        protect_local_remote(require_project())
    call_dvc(moved, "pull", force=True)
    assert (moved.directory / "models/model.joblib").exists()


def test_promotions_reach_a_second_clone_through_s3(promoted_project, s3_endpoint, tmp_path):
    origin = clone_project(promoted_project.directory, tmp_path / "origin.git", "--bare")
    promoted_project.run("git", "remote", "add", "origin", origin.directory)
    set_default_remote(url="s3://bucket/prices", endpointurl=s3_endpoint)
    promote_model(0.02, "narrower intervals")
    publish_registry()
    for name in ("dvc-remote", "dvc-archive"):
        shutil.rmtree(Path(".git", name))
    clone = clone_project(origin.directory, tmp_path / "clone")
    with contextlib.chdir(clone.directory), open_dvc_repo() as repo, repo.config.edit() as config:
        del config["remote"]["versions"]  # It names a directory of the fixture's template.
    assert get_production_level(clone) == SECOND_LEVEL
    assert load_all_levels(clone) == [FIRST_LEVEL, SECOND_LEVEL]
    call_dvc(clone, "pull", force=True)
    assert call_dvc(clone, "status") == {}


def test_a_version_aware_remote_is_refused_before_any_push(promoted_project, s3_endpoint):
    set_default_remote(url="s3://bucket/prices", endpointurl=s3_endpoint, version_aware=True)
    lock_text = Path("dvc.lock").read_text()
    with pytest.raises(TabfitError, match=r"version-aware.*dvc remote add"):
        promote_model(0.02)
    assert Path("dvc.lock").read_text() == lock_text


def test_a_remote_without_its_plugin_names_the_package(promoted_project, s3_endpoint, monkeypatch):
    set_default_remote(url="s3://bucket/prices", endpointurl=s3_endpoint)
    monkeypatch.setitem(sys.modules, "dvc_s3", None)
    with pytest.raises(TabfitError, match=r"needs a plugin.*dvc-s3"):
        promote_model(0.02)


@pytest.mark.parametrize(("status", "message"), [(403, "403.*credentials"), (404, "missing or")])
def test_a_denied_download_is_not_taken_for_a_missing_file(promoted_project, status, message):
    for directory in (".dvc/cache", ".git/dvc-remote", ".git/dvc-archive"):
        shutil.rmtree(directory)
    Path(".dvc/config").write_text("")
    with serve_file(b"") as server:
        server.faults = [status] * 20
        set_default_remote(url=server.url)
        with pytest.raises(TabfitError, match=message):
            get_production_level()


def test_a_removed_candidate_leaves_a_clone_up_to_date(promoted_project, tmp_path):
    # This is the output that a candidate leaves behind when params.yaml no longer names it.
    shutil.copy("data/candidates/xgboost.joblib", "data/candidates/removed.joblib")
    promoted_project.run("dvc", "repro")
    promote_model(0.02)
    clone = clone_project(promoted_project.directory, tmp_path / "clone")
    call_dvc(clone, "pull")
    with contextlib.chdir(clone.directory):
        assert promote_model(0.02, "from a clone").production == "v2.0.0"
