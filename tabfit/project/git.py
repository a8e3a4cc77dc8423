"""The one Git runner."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabfit.common.errors import TabfitError
from tabfit.io.credentials import mask_secrets

FALLBACK_IDENTITY = {"NAME": "tabfit", "EMAIL": "tabfit@localhost"}


class GitError(TabfitError):
    """A Git command failed."""


@dataclass(frozen=True)
class Repository:
    root: Path  # Of the work tree.
    git_directory: Path  # Shared by all work trees.
    prefix: str  # From `root` to the directory that was asked about. Empty if they are the same.
    is_shallow: bool


def find_repository(directory: Path = Path()) -> Repository | None:
    """Return the repository whose work tree contains `directory`."""
    resolved = directory.resolve()
    if not any((parent / ".git").exists() for parent in (resolved, *resolved.parents)):
        return None
    options = ["--show-toplevel", "--git-common-dir", "--show-prefix", "--is-shallow-repository"]
    output = read_git("rev-parse", "--path-format=absolute", *options, directory=directory)
    root, git_directory, prefix, is_shallow = output.splitlines()
    return Repository(Path(root), Path(git_directory), prefix.rstrip("/"), is_shallow == "true")


def read_git(*arguments: str, directory: Path = Path()) -> str:
    """Run a command that changes nothing. It takes no lock, so a server can poll with it."""
    return _run_git("--no-optional-locks", *arguments, cwd=directory)


def query_git(*arguments: str, directory: Path = Path()) -> bool:
    """Return whether a command that answers by its exit status succeeds."""
    try:
        read_git(*arguments, directory=directory)
    except GitError:
        return False
    return True


def read_git_config(key: str, directory: Path = Path()) -> str:
    return read_git("config", "--default", "", key, directory=directory).strip()


def change_git(
    *arguments: str, directory: Path = Path(), timeout: float | None = None, **variables: str
) -> None:
    """Run a command that changes the repository, with the extra environment `variables`."""
    options = {"cwd": directory, "env": os.environ | get_fallback_identity(directory) | variables}
    if os.isatty(0):  # Git needs the controlling terminal to prompt for a passphrase.
        _run_git(*arguments, **options)
    else:
        # In its own session Git survives a kill of this process group, and leaves no lock file.
        detached = {"start_new_session": True, "stdin": subprocess.DEVNULL, "timeout": timeout}
        _run_git(*arguments, **options, **detached)


def quote_pathspecs(paths: Iterable[str]) -> list[str]:
    """Disable globbing for each path. `--literal-pathspecs` would disable it in hooks too."""
    return [f":(literal){path}" for path in paths]


def get_fallback_identity(directory: Path = Path()) -> dict[str, str]:
    """Return the environment variables that give Git an identity where none is configured."""
    variables: dict[str, str] = {}
    for key, value in FALLBACK_IDENTITY.items():
        if not read_git_config(f"user.{key.lower()}", directory):
            variables |= dict.fromkeys([f"GIT_AUTHOR_{key}", f"GIT_COMMITTER_{key}"], value)
    return {name: value for name, value in variables.items() if name not in os.environ}


def _run_git(*arguments: str, **options: Any) -> str:
    if not shutil.which("git"):
        raise TabfitError("Git is not installed, and DVC needs it. Install it and try again.")
    try:
        process = subprocess.run(
            ["git", *arguments], capture_output=True, text=True, check=False, **options
        )
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git {arguments[0]} timed out after {error.timeout:g} s.") from None
    if process.returncode:
        output = process.stderr.strip() or process.stdout.strip()
        raise GitError(f"git failed: {mask_secrets(output)}")
    return str(process.stdout)
