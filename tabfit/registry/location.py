"""A project's location in its Git repository, which may hold several projects."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.project.git import Repository, find_repository, read_git


@dataclass(frozen=True)
class ProjectLocation:
    repository: Repository

    @property
    def artifact_name(self) -> str:
        """The start of the project's tags: `model`, or GTO's `DIRECTORY=model`."""
        # Git forbids a tilde in a ref, and a component that starts with a dot or a hyphen.
        quoted_prefix = re.sub(
            r"~|(?<![^/])[.-]|\.(?=\.|lock/)",
            lambda match: f"%{ord(match[0]):02X}",
            quote(self.repository.prefix),
        )
        return f"{quoted_prefix}=model" if quoted_prefix else "model"

    @property
    def state_directory(self) -> Path:
        """For locks and the local remote. Neither `git clean` nor `dvc gc -w` reaches it."""
        git_directory, prefix = self.repository.git_directory, self.repository.prefix
        return git_directory / "tabfit" / quote(prefix, safe="") if prefix else git_directory

    def owns_prefix(self, prefix: str) -> bool:
        """Return whether the project is in the directory `prefix`, or was moved from there."""
        if prefix == self.repository.prefix:
            return True
        is_occupied = (self.repository.root / prefix / paths.PARAMS).exists()
        return not is_occupied and prefix in _list_former_prefixes(self.repository)


def find_project() -> ProjectLocation | None:
    """Return the location of the project in the working directory, if it is under Git."""
    repository = find_repository() if Path(".dvc").is_dir() else None
    return ProjectLocation(repository) if repository else None


def require_project() -> ProjectLocation:
    if not (project := find_project()):
        raise TabfitError(
            "This directory is no Git and DVC project. Go to a project's top directory, or create "
            "one with `tabfit init`. A copy without .git needs `git init` and one commit."
        )
    return project


@cache
def _list_former_prefixes(repository: Repository) -> list[str]:
    options = ["--follow", "--diff-filter=ACR", "--name-status", "--format=", "-z"]
    fields = read_git("log", *options, "--", str(paths.PARAMS)).split("\0")
    prefixes = []
    for status, old_path in zip(fields[::3], fields[1::3], strict=False):
        if not status.startswith("R"):  # The history of a copy is another project's.
            break
        prefixes.append("/".join(PurePosixPath(old_path).parent.parts))
    return prefixes
