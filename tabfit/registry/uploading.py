"""Putting the outputs of the workspace, and of every version, in the default DVC remote."""

from collections.abc import Iterator
from contextlib import suppress

lazy import yaml
lazy from dvc.data_cloud import Remote
lazy from dvc.fs import localfs

from tabfit.common import paths
from tabfit.common.files import read_json
from tabfit.project.git import GitError
from tabfit.registry import local_remote
from tabfit.registry.dvc_repo import open_default_remote, open_dvc_repo
from tabfit.registry.location import ProjectLocation
from tabfit.registry.tags import Version
from tabfit.registry.version_files import VersionFiles, find_local_object


def push_workspace(project: ProjectLocation) -> None:
    """Push the pipeline's outputs. A project without a default remote gets a local one."""
    if uses_local_remote():
        local_remote.configure_local_remote(project)
    local_remote.protect_local_remote(project)
    with open_dvc_repo() as repo, open_default_remote(repo) as remote:
        # DVC's push reports only a count of failures, so this request comes first to name a cause.
        remote.odb.exists("0" * 32)
        repo.push()


def push_versions(versions: list[Version]) -> None:
    """Upload whatever the remote lacks of these versions, and this machine has.

    `dvc push --all-tags` would send each version to the remote that its own commit names.
    """
    outputs = {md5 for version in versions for md5 in _list_output_hashes(version)}
    if not outputs:
        return
    with open_dvc_repo() as repo, open_default_remote(repo) as remote:
        # DVC takes a directory's listing as proof that its files exist, and so does this.
        for md5 in sorted(outputs - set(remote.odb.oids_exist(outputs))):
            _upload_object(remote, md5)


def uses_local_remote() -> bool:
    """Return whether the default remote is a directory inside .git, or will be for lack of one."""
    with open_dvc_repo() as repo:
        name = repo.config["core"].get("remote")
    is_local = name == local_remote.REMOTE_NAME and local_remote.get_committed_directory()
    return bool(is_local or not name)


def _list_output_hashes(version: Version) -> Iterator[str]:
    files = VersionFiles(version)
    with suppress(GitError):  # GTO can register a commit without a run, and data/raw is optional.
        yield from files.hashes.values()
        raw_outputs = yaml.load(files.read_text(paths.RAW.with_suffix(".dvc")), yaml.BaseLoader)
        yield from (output["md5"] for output in raw_outputs["outs"])


def _upload_object(remote: Remote, md5: str) -> bool:
    """Return False if this machine lacks the object. A directory's listing follows its files."""
    if not (path := find_local_object(md5)):
        return False
    for entry in read_json(path) if md5.endswith(".dir") else []:
        if not (remote.odb.exists(entry["md5"]) or _upload_object(remote, entry["md5"])):
            return False
    remote.odb.add(str(path), localfs, md5)
    return True
