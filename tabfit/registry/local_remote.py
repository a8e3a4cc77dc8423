"""The DVC remote of a project that has no other: a directory inside .git.

.dvc/config names it by its absolute path, for clones on the same machine. .dvc/config.local
overrides that with a relative path, so a copied or moved project uses its own directory. An
archive of hard links, which DVC does not know of, keeps what `dvc gc --cloud` deletes.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from tabfit.common.files import replace_atomically
from tabfit.io.dvc_config import CONFIG, LOCAL_CONFIG, edit_dvc_config, read_dvc_config
from tabfit.project.git import read_git_config
from tabfit.registry.location import ProjectLocation

REMOTE_NAME = "versions"
REMOTE_SECTION = f'remote "{REMOTE_NAME}"'
REMOTE_DIRECTORY = "dvc-remote"
ARCHIVE_DIRECTORY = "dvc-archive"
OBJECTS = Path("files/md5")


def get_committed_directory() -> Path | None:
    """Return the directory that .dvc/config names, which may be another clone's."""
    return _read_remote_directory(CONFIG)


def configure_local_remote(project: ProjectLocation) -> None:
    """Make the project's own directory the default remote, unless this clone can use another's."""
    own_directory = project.state_directory / REMOTE_DIRECTORY
    directory = get_committed_directory()
    is_clone = not any(map(Path.is_dir, _list_stores_in(project.repository.git_directory)))
    if is_clone and directory and directory.is_dir():
        return
    own_directory.mkdir(parents=True, exist_ok=True)
    with edit_dvc_config(CONFIG) as config:
        config[REMOTE_SECTION] = {"url": str(own_directory)}
        config.setdefault("core", {})["remote"] = REMOTE_NAME


def protect_local_remote(project: ProjectLocation) -> None:
    """Point a copied or moved project at its own directory, and synchronize the archive."""
    own_directory = project.state_directory / REMOTE_DIRECTORY
    directory = get_committed_directory()
    with edit_dvc_config(LOCAL_CONFIG) as config:
        if directory and own_directory.is_dir():
            directory = own_directory
            config[REMOTE_SECTION] = {"url": os.path.relpath(directory, CONFIG.parent.resolve())}
        elif _read_remote_directory(LOCAL_CONFIG):  # The user has given the remote another URL.
            del config[REMOTE_SECTION]
    if directory:
        archive_directory = directory.with_name(ARCHIVE_DIRECTORY)
        _link_missing_objects(directory, archive_directory)
        _link_missing_objects(archive_directory, directory)


def list_local_stores(project: ProjectLocation) -> Iterator[Path]:
    """Yield every object directory on this machine that may hold the files of a version."""
    yield from _list_stores_in(project.repository.git_directory)
    if directory := get_committed_directory():
        yield from _list_stores_in(directory.parent)
    # The project that this is a clone of may have moved since it wrote .dvc/config.
    origin_path = project.repository.root / read_git_config("remote.origin.url")
    yield from _list_stores_in(origin_path / ".git")


def _list_stores_in(git_directory: Path) -> Iterator[Path]:
    for state_directory in (git_directory, *git_directory.glob("tabfit/*")):
        for name in (REMOTE_DIRECTORY, ARCHIVE_DIRECTORY):
            yield state_directory / name / OBJECTS


def _read_remote_directory(config_path: Path) -> Path | None:
    path = Path(read_dvc_config(config_path).get(REMOTE_SECTION, {}).get("url", ""))
    is_in_git_directory = any(part.endswith(".git") for part in path.parts)
    return path if path.name == REMOTE_DIRECTORY and is_in_git_directory else None


def _link_missing_objects(source_directory: Path, target_directory: Path) -> None:
    for source in source_directory.glob(f"{OBJECTS}/??/[0-9a-f]*"):
        target = target_directory / source.relative_to(source_directory)
        if source.suffix in ("", ".dir") and not target.exists():
            with replace_atomically(target) as temporary_path:
                try:
                    temporary_path.hardlink_to(source)
                except OSError:  # Some file systems have no hard links.
                    shutil.copyfile(source, temporary_path)
