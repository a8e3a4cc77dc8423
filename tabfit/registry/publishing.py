"""Sharing versions, promotions and rollbacks with other clones: all of them, or none."""

import re
from dataclasses import dataclass

from tabfit.common.errors import TabfitError
from tabfit.project.git import GitError, change_git, query_git, read_git
from tabfit.registry import origin
from tabfit.registry.loading import read_registry
from tabfit.registry.local_remote import protect_local_remote
from tabfit.registry.location import require_project
from tabfit.registry.tags import Registry
from tabfit.registry.uploading import push_versions, uses_local_remote
from tabfit.registry.workspace import hold_lock

NETWORK_URL = re.compile(r"(?!file://)[^/:]{2,}:")  # As in ssh://host/path, or host:path.


@dataclass(frozen=True)
class Publication:
    remote: str
    tags: list[str]  # Those that the remote lacked.
    production: str | None
    message: str


def publish_registry() -> Publication:
    """Push the versions' files to the DVC remote, then the branch and the tags atomically."""
    project = require_project()
    if not (remote := origin.find_git_remote()):
        raise TabfitError("There is no Git remote to publish to. Run `git remote add origin URL`.")
    with hold_lock(project, "registry"):
        origin.fetch_tags(project, remote)
        registry = read_registry()
        if registry.tags:
            _require_shared_storage(remote)
        protect_local_remote(project)
        push_versions(registry.versions)
        try:
            _push_refs(registry, remote)
        except GitError as error:
            origin.fetch_tags(project, remote)
            read_registry()  # This raises the remedy if another clone has just taken a tag's name.
            raise TabfitError(
                f"Nothing was published. If the branch is behind that of {remote}, run "
                f"`git pull --rebase`, then `tabfit publish` again. {error}"
            ) from None
    production = registry.production.name if registry.production else None
    outcome = "Published to" if registry.unpublished_names else "No tag was missing from"
    message = f"{outcome} {remote}, where {production or 'nothing'} is in production."
    return Publication(remote, registry.unpublished_names, production, message)


def has_unpublished_tags(registry: Registry) -> bool:
    remote = origin.find_git_remote() if registry.unpublished_names else None
    return bool(remote and origin.is_tracking_tags(remote))


def _require_shared_storage(remote: str) -> None:
    if NETWORK_URL.match(read_git("remote", "get-url", remote)) and uses_local_remote():
        raise TabfitError(
            "The versions' files are in a directory inside .git, which other machines cannot "
            "reach. Run `dvc remote add --default NAME URL`, commit .dvc/config, and try again."
        )
    if read_git("diff", "HEAD", "--", ".dvc/config"):
        raise TabfitError(
            ".dvc/config has uncommitted changes, so other clones would use another DVC remote. "
            'Run `git commit -m "Change the DVC remote" .dvc/config`, and try again.'
        )


def _push_refs(registry: Registry, remote: str) -> None:
    refspecs = [f"{origin.TAGS}{name}" for name in registry.unpublished_names]
    branch = read_git("branch", "--show-current").strip()
    is_branch_pushed = query_git("merge-base", "--is-ancestor", "HEAD", f"{remote}/{branch}")
    if branch and not is_branch_pushed:
        refspecs.append(f"refs/heads/{branch}")
    for tag in registry.tags:
        # `git pull` brings only tags on some branch, and a rebase leaves a version on none.
        if tag.version and tag.name in registry.unpublished_names:
            is_on_branch = branch and query_git("merge-base", "--is-ancestor", tag.commit, "HEAD")
            if not is_on_branch:
                refspecs.append(f"{tag.commit}:refs/heads/tabfit/{tag.name}")
    if refspecs:
        change_git("push", "--quiet", "--atomic", "--no-follow-tags", remote, *refspecs)
