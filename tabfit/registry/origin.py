"""The Git remote that a project's clones share, and this clone's record of its tags.

Git has no remote-tracking refs for tags, so a clone cannot tell an unpublished or conflicting tag
from a published one. A fetch refspec adds them, and every `git fetch`, `pull` and `push` then
updates them.
"""

lazy from filelock import FileLock

from tabfit.project.git import change_git, query_git, read_git, read_git_config
from tabfit.registry.location import ProjectLocation, require_project

TAGS = "refs/tags/"
TRACKED_TAGS = "refs/tabfit/tags/"
TRACKING_REFSPEC = f"+{TAGS}*:{TRACKED_TAGS}*"
FETCH_TIMEOUT_SECONDS = 60


def find_git_remote() -> str | None:
    """Return `origin`, or else the only remote."""
    names = read_git("remote").split()
    if "origin" in names:
        return "origin"
    return names[0] if len(names) == 1 else None


def is_tracking_tags(remote: str) -> bool:
    key = f"remote.{remote}.fetch"
    return query_git("config", "--fixed-value", "--get", key, TRACKING_REFSPEC)


def is_skipping_tags() -> bool:
    """Return whether this is a `git clone --no-tags` that has not fetched them since."""
    remote = find_git_remote()
    if not remote or read_git_config(f"remote.{remote}.tagOpt") != "--no-tags":
        return False
    return not is_tracking_tags(remote) or not read_git("for-each-ref", "--count=1", TRACKED_TAGS)


def fetch_tags(project: ProjectLocation, remote: str) -> None:
    """Bring all tags of `remote`, and a shallow clone's history. No local tag is replaced."""
    with FileLock(project.repository.git_directory / "tabfit-fetch.lock"):
        if not is_tracking_tags(remote):
            change_git("config", "--add", f"remote.{remote}.fetch", TRACKING_REFSPEC)
        if require_project().repository.is_shallow:  # Read again, now that the lock is held.
            _run_fetch("--unshallow", remote, timeout=None)
        _run_fetch("--prune", remote, TRACKING_REFSPEC)
        # GTO and `dvc gc --all-tags` read only refs/tags.
        if names := _list_refs(TRACKED_TAGS) - _list_refs(TAGS):
            _run_fetch(".", *(f"{TRACKED_TAGS}{name}:{TAGS}{name}" for name in sorted(names)))


def _list_refs(namespace: str) -> set[str]:
    refs = read_git("for-each-ref", "--format=%(refname)", namespace).split()
    return {ref.removeprefix(namespace) for ref in refs}


def _run_fetch(*arguments: str, timeout: float | None = FETCH_TIMEOUT_SECONDS) -> None:
    # With fetch.pruneTags configured, Git would delete unpublished tags.
    options = ["--quiet", "--no-tags", "--no-prune-tags", "--no-write-fetch-head"]
    change_git("fetch", *options, *arguments, timeout=timeout)
