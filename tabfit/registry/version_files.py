"""The files of a registered version: text from Git, and outputs from DVC's cache or a remote."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import read_json
from tabfit.common.lockfile import compute_md5, read_output_hashes
from tabfit.project.git import read_git
from tabfit.registry.dvc_repo import download_object
from tabfit.registry.local_remote import OBJECTS, list_local_stores
from tabfit.registry.location import require_project
from tabfit.registry.tags import Version

DEFAULT_CACHE = Path(".dvc/cache") / OBJECTS


@dataclass(frozen=True)
class VersionFiles:
    version: Version

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The MD5 of each of the pipeline's outputs, by path."""
        return read_output_hashes(self.read_text(paths.LOCK))

    def read_text(self, path: Path) -> str:
        """Read a file that Git tracks."""
        git_path = PurePosixPath(self.version.prefix, path.as_posix())
        return read_git("show", f"{self.version.commit}:{git_path}")

    def fetch_file(self, path: Path) -> Path:
        """Return a verified copy of a file that DVC tracks, from the remote if necessary."""
        description = f"{path} of {self.version.name}"
        md5 = self.hashes.get(path.as_posix())
        if directory_md5 := self.hashes.get(path.parent.as_posix()):
            listing = read_json(_fetch_object(directory_md5, description))
            md5 = next((entry["md5"] for entry in listing if entry["relpath"] == path.name), None)
        if md5 is None:
            raise TabfitError(f"{self.version.name} was registered without {path}.")
        return _fetch_object(md5, description)


def find_local_object(md5: str) -> Path | None:
    """Return an intact copy of a DVC object on this machine, without importing DVC."""
    for directory in chain([DEFAULT_CACHE], _list_project_stores()):
        path = directory / md5[:2] / md5[2:]
        if os.access(path, os.R_OK) and compute_md5(path) == md5.removesuffix(".dir"):
            return path.absolute()
    return None


def _list_project_stores() -> Iterator[Path]:
    """Run Git only once the cache has missed."""
    yield from list_local_stores(require_project())


def _fetch_object(md5: str, description: str) -> Path:
    return find_local_object(md5) or download_object(md5, description)
