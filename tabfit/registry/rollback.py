"""Putting an earlier version back in production."""

from tabfit.common.errors import TabfitError
from tabfit.common.files import write_text
from tabfit.registry.loading import read_registry, refresh_tags
from tabfit.registry.local_remote import protect_local_remote
from tabfit.registry.location import require_project
from tabfit.registry.promotion import PromotionDecision
from tabfit.registry.resolution import load_version
from tabfit.registry.tags import Registry, Version
from tabfit.registry.workspace import hold_lock

ACTION = "rolled_back"


def roll_back_model(name: str | None = None, reason: str | None = None) -> PromotionDecision:
    """Restore the version `name`, or else the one that production replaced."""
    project = require_project()
    marker_path = project.state_directory / "tabfit-rollback"
    with hold_lock(project, "registry"):
        protect_local_remote(project)
        local_production = read_registry().production
        refresh_tags(project)
        registry = read_registry()
        production = registry.production
        if name is None and production and production != local_production:
            raise TabfitError(
                f"Another clone has since put {production.name} in production. To go back from "
                "that, repeat the command. `tabfit models` lists the history."
            )
        # Repeating a rollback that was killed after its tag must not go back a second step.
        marker = marker_path.read_text() if marker_path.exists() else None
        if name is None and marker and marker == _describe_last_change(registry):
            name = "production"
        version = registry.find_version(name) if name else _find_predecessor(registry)
        if production and version.commit == production.commit:
            marker_path.unlink(missing_ok=True)
            return PromotionDecision.from_production(production)
        if not registry.has_served(version):
            raise TabfitError(
                f"{version.name} was never in production, so it cannot be rolled back to. "
                "`tabfit models` lists the versions that were."
            )
        load_version(version)  # A model that does not load must not become production.
        write_text(f"{len(registry.changes) + 1} {ACTION}", marker_path)
        registry.assign_production(project, version, {"action": ACTION, "reason": reason})
        marker_path.unlink()
    replaced = f", in place of {production.name}" if production else ""
    message = f"{version.name} is in production again{replaced}."
    return PromotionDecision("rolled_back", version.name, version.name, message)


def _describe_last_change(registry: Registry) -> str:
    changes = registry.changes
    return f"{len(changes)} {changes[-1].record.get('action')}" if changes else ""


def _find_predecessor(registry: Registry) -> Version:
    match registry.production_stack:
        case [*_, predecessor, _]:
            return predecessor
        case [production]:
            problem = f"No version came before {production.name}."
        case _:
            problem = "Nothing is in production."
    raise TabfitError(f"{problem} Name a version to restore; `tabfit models` lists them.")
