"""Upgrading a project's dvc.yaml, params.yaml and versions.json to the installed release."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import YAMLError

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import read_json, write_json, write_text
from tabfit.modeling.serialization.card import FORMAT
from tabfit.project.installation import get_installed_versions, is_upgrade_pending, render_pipeline
from tabfit.project.params_migration import migrate_params

# The dvc.yaml that `init` wrote in each earlier format.
RELEASED_PIPELINES = Path(__file__).with_name("pipelines")


def upgrade_project() -> None:
    """Upgrade the project in this directory, and print each change. It can safely be repeated."""
    if not is_upgrade_pending():
        return
    project_format = read_json(paths.VERSIONS).get("format", 1)
    if project_format > FORMAT:
        raise TabfitError(
            f"{paths.VERSIONS} has format {project_format}, newer than this tabfit's. "
            "Install the versions that it lists."
        )
    changes = []
    if project_format < FORMAT:
        changes += [f"{paths.PIPELINE}: {change}" for change in _migrate_pipeline(project_format)]
        changes += [f"{paths.PARAMS}: {change}" for change in migrate_params(project_format)]
    # This comes last, so that an interrupted upgrade is repeated.
    write_json(get_installed_versions(), paths.VERSIONS)
    changes.append(f"{paths.VERSIONS}: recorded the installed versions, so every stage runs again")
    print("Upgraded the project:", *changes, sep="\n  ", flush=True)


def _migrate_pipeline(project_format: int) -> list[str]:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        pipeline = yaml.load(paths.PIPELINE)
    except YAMLError as error:
        raise TabfitError(f"{paths.PIPELINE} is not valid YAML. Fix it here:\n{error}") from None
    base = yaml.load(RELEASED_PIPELINES / f"format_{project_format}.yaml")
    if changes := list(merge_mappings(pipeline, base, yaml.load(render_pipeline()))):
        text = io.StringIO()
        yaml.dump(pipeline, text)
        write_text(text.getvalue(), paths.PIPELINE)
    return changes


def merge_mappings(current: Any, base: Any, new: Any, prefix: str = "") -> Iterator[str]:
    """Apply the difference from `base` to `new` to `current`, in place, and describe each change.

    This is a three-way merge in which the user's side wins every conflict.
    """
    for key in base:
        if key not in new and key in current and current[key] == base[key]:
            del current[key]
            yield f"removed {prefix}{key}"
    position = 0
    for key, value in new.items():
        if key not in base and key not in current:
            current.insert(position, key, value)
            yield f"added {prefix}{key}"
        elif key in current and base.get(key) != value and current[key] != value:
            yield from _merge_value(current, key, base.get(key), value, f"{prefix}{key}")
        if key in current:
            position = list(current).index(key) + 1


def _merge_value(parent: Any, key: str, base: Any, new: Any, path: str) -> Iterator[str]:
    current = parent[key]
    if all(isinstance(side, dict) for side in (current, base, new)):
        yield from merge_mappings(current, base, new, f"{path}.")
    elif all(isinstance(side, list) for side in (current, base or [], new)):
        yield from _merge_lists(current, base or [], new, path)
    elif current == base:
        parent[key] = new
        yield f"changed {path}"
    else:
        yield f"kept your {path}, where this release has: {new}"


def _merge_lists(current: list[Any], base: list[Any], new: list[Any], path: str) -> Iterator[str]:
    removed = [item for item in base if item not in new and item in current]
    added = [item for item in new if item not in base and item not in current]
    for item in removed:
        current.remove(item)
    current.extend(added)
    for verb, items in (("removed from", removed), ("added to", added)):
        if items:
            names = [next(iter(item)) if isinstance(item, dict) else item for item in items]
            yield f"{verb} {path}: {', '.join(names)}"
