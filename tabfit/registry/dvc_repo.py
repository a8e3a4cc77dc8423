"""DVC's Python API, with its errors and those of its storage plugins as plain messages."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from dvc.data_cloud import Remote
lazy from dvc.exceptions import DvcException
lazy from dvc.fs import localfs
lazy from dvc.repo import Repo

from tabfit.common.errors import TabfitError
from tabfit.common.lockfile import compute_md5
from tabfit.io.credentials import mask_secrets


@contextmanager
def open_dvc_repo() -> Iterator[Repo]:
    try:
        with Repo() as repo:
            yield repo
    except DvcException as error:
        raise TabfitError(f"DVC: {_describe_error(error)}") from None


@contextmanager
def open_default_remote(repo: Repo) -> Iterator[Remote]:
    """Yield the default remote. Any failure inside the block is reported as the remote's."""
    name = repo.config["core"].get("remote")
    try:
        remote = repo.cloud.get_remote()
        if remote.fs.version_aware or remote.worktree:
            raise TabfitError(
                f'The DVC remote "{name}" is version-aware, and a push to it leaves the pipeline '
                "stale. Add a plain remote, which may be another path in the same bucket: "
                "`dvc remote add --default NAME URL`."
            )
        yield remote
    except TabfitError:
        raise
    except ImportError as error:
        raise TabfitError(
            f'The DVC remote "{name}" needs a plugin: {error}. Install it beside tabfit with pip.'
        ) from None
    except Exception as error:  # Each storage plugin raises its own library's exceptions.
        raise TabfitError(
            f'The DVC remote "{name}" failed: {_describe_error(error)}. Check its URL in '
            "`dvc remote list`, its credentials and their permissions."
        ) from None


def download_object(md5: str, description: str) -> Path:
    """Return the object's path in DVC's cache, after downloading it unless it is intact there."""
    with open_dvc_repo() as repo:
        cached_path = Path(repo.cache.local.oid_to_path(md5))
        if not _is_intact(cached_path, md5) and repo.config["core"].get("remote"):
            _download_to_cache(repo, md5, cached_path)
    if not _is_intact(cached_path, md5):
        raise TabfitError(
            f"{description} is missing or damaged, both in DVC's cache and in its remote. Check "
            "that `dvc remote list` names the remote that it was pushed to."
        )
    return cached_path


def _download_to_cache(repo: Repo, md5: str, cached_path: Path) -> None:
    # DVC's own transfer takes a denied request for a missing object.
    with open_default_remote(repo) as remote, tempfile.TemporaryDirectory() as directory:
        path = Path(directory, md5)
        try:
            remote.fs.get_file(remote.odb.oid_to_path(md5), str(path))
        except FileNotFoundError:
            return
        if _is_intact(path, md5):
            cached_path.unlink(missing_ok=True)
            repo.cache.local.add(str(path), localfs, md5)


def _is_intact(path: Path, md5: str) -> bool:
    return path.is_file() and compute_md5(path) == md5.removesuffix(".dir")


def _describe_error(error: Exception) -> str:
    cause = f": {error.__cause__}" if error.__cause__ else ""
    return mask_secrets(f"{error}{cause}".rstrip(".") or type(error).__name__)
