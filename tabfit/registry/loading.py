"""Reading a registry that is complete and agrees with the Git remote, or refusing to."""

import shlex
import sys

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.io.dvc_config import CONFIG, LOCAL_CONFIG, read_dvc_config
from tabfit.project.git import GitError
from tabfit.registry import origin
from tabfit.registry.location import ProjectLocation, find_project
from tabfit.registry.tags import Registry, Tag, read_tags


def read_registry() -> Registry:
    """Return the registry of the project in the working directory. It is empty anywhere else."""
    if not (project := find_project()):
        return Registry([])
    local_tags, tracked_tags = read_tags(project, origin.TAGS, origin.TRACKED_TAGS)
    if _may_lack_tags(project, has_tags=bool(local_tags or tracked_tags)):
        _complete_clone(project)
        local_tags, tracked_tags = read_tags(project, origin.TAGS, origin.TRACKED_TAGS)
    unpublished_names = _list_unpublished_names(local_tags, tracked_tags)
    if conflicting_names := [name for name in unpublished_names if name in tracked_tags]:
        raise TabfitError(
            f"Another clone has published a different {format_names(conflicting_names)}, so the "
            "two disagree on the versions. Discard this clone's unpublished tags, which keeps its "
            "commits and files, then repeat its promotion or rollback if that still applies:\n"
            f"  git tag --delete {shlex.join(unpublished_names)} && git fetch --tags"
        )
    tags = (tracked_tags | local_tags).values()
    return Registry(sorted(tags, key=lambda tag: (tag.timestamp, tag.counter)), unpublished_names)


def refresh_tags(project: ProjectLocation) -> None:
    """Fetch other clones' tags before a change. An unreachable remote must not block a rollback."""
    if remote := origin.find_git_remote():
        try:
            origin.fetch_tags(project, remote)
        except GitError as error:
            print(f"warning: The tags of {remote} were not fetched. {error}", file=sys.stderr)


def _list_unpublished_names(local_tags: dict[str, Tag], tracked_tags: dict[str, Tag]) -> list[str]:
    published_ids = {tag.object_id for tag in tracked_tags.values()}
    return [name for name, tag in local_tags.items() if tag.object_id not in published_ids]


def _may_lack_tags(project: ProjectLocation, has_tags: bool) -> bool:
    if has_tags:
        return project.repository.is_shallow
    # The first promotion configures a DVC remote, so a project without one has no versions.
    sections = [name for path in (CONFIG, LOCAL_CONFIG) for name in read_dvc_config(path)]
    has_dvc_remote = any(name.startswith("remote") for name in sections)
    return has_dvc_remote and (project.repository.is_shallow or origin.is_skipping_tags())


def _complete_clone(project: ProjectLocation) -> None:
    try:
        if not (remote := origin.find_git_remote()):
            raise GitError("It has no Git remote named origin.")
        print(f"Fetching the tags that this clone lacks from {remote}.", file=sys.stderr)
        origin.fetch_tags(project, remote)
    except (GitError, OSError) as error:
        options = "--unshallow --tags" if project.repository.is_shallow else "--tags"
        raise TabfitError(
            f"This clone may lack the tags that name production. Run `git fetch {options}`, or "
            f"name a model file with --model. {error}"
        ) from None
