"""Registering the workspace's model, and putting it in production if it passes the checks."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.common.files import read_json
from tabfit.project.source_secrets import move_source_secrets
from tabfit.registry import workspace
from tabfit.registry.loading import read_registry, refresh_tags
from tabfit.registry.local_remote import protect_local_remote
from tabfit.registry.location import ProjectLocation, require_project
from tabfit.registry.resolution import is_refit_default, load_artifacts, load_version
from tabfit.registry.tags import Registry, Version
from tabfit.registry.uploading import push_versions, push_workspace
lazy from tabfit.registry.check import Check
lazy from tabfit.registry.checks import run_checks
lazy from tabfit.registry.leak_check import check_leaks


@dataclass(frozen=True)
class PromotionDecision:
    action: Literal["promoted", "forced", "refused", "rolled_back", "none"]
    version: str
    production: str | None  # After the command.
    message: str
    checks: list[Check] = field(default_factory=list)

    @classmethod
    def from_production(cls, production: Version) -> PromotionDecision:
        name = production.name
        return cls("none", name, name, f"{name} is in production already.")


def promote_model(margin: float, reason: str | None = None) -> PromotionDecision:
    """With a `reason`, the model goes into production even if it fails a check."""
    project = require_project()
    with workspace.hold_lock(project, "pipeline"):
        workspace.repair_truncated_files()
        move_source_secrets()
        return promote_workspace(project, margin, reason)


def promote_workspace(
    project: ProjectLocation, margin: float, reason: str | None = None
) -> PromotionDecision:
    """Promote under the pipeline's lock. Each step is idempotent; the last changes production."""
    workspace.require_up_to_date()
    refresh_tags(project)
    versions = read_registry().versions
    push_workspace(project)
    push_versions(versions)
    protect_local_remote(project)
    commit = workspace.commit_pipeline("Record the pipeline's run")
    candidate = Version("the new model", commit, project.repository.prefix, record=_build_record())
    with workspace.hold_lock(project, "registry"):
        return _decide_promotion(project, candidate, margin, reason)


def _decide_promotion(
    project: ProjectLocation, candidate: Version, margin: float, reason: str | None
) -> PromotionDecision:
    registry = read_registry()
    production, version = registry.production, _find_registration(registry, candidate)
    if version and production and version.commit == production.commit:
        return PromotionDecision.from_production(production)
    checks = _check_version(version or candidate, registry, margin, reason)
    has_passed = all(check.passed for check in checks)
    results = {"earned": has_passed, "checks": [asdict(check) for check in checks]}
    if not version:
        version = registry.register_version(project, candidate.commit, candidate.record | results)
    if not (has_passed or reason):
        state = f"{production.name} stays" if production else "Nothing is"
        message = f"{version.name} is registered, but refused. {state} in production."
        production_name = production.name if production else None
        return PromotionDecision("refused", version.name, production_name, message, checks)
    action: Literal["promoted", "forced"] = "promoted" if has_passed else "forced"
    record = {"action": action, "reason": reason} | results
    read_registry().assign_production(project, version, record)
    message = f"{version.name} is in production{'' if has_passed else ', by force'}."
    if version.serves_refit:
        message += " It serves the model that is fitted on all rows."
    return PromotionDecision(action, version.name, version.name, message, checks)


def _find_registration(registry: Registry, candidate: Version) -> Version | None:
    for version in registry.versions:
        has_same_outputs = version.record.get("outputs") == candidate.record["outputs"]
        if version.commit == candidate.commit or has_same_outputs:
            return version
    return None


def _check_version(
    version: Version, registry: Registry, margin: float, reason: str | None
) -> list[Check]:
    artifacts = load_artifacts(version)
    if version.serves_refit:
        load_version(version)  # A model that does not load must not become production.
    leak_checks = check_leaks(registry)
    try:
        production = load_artifacts(registry.production) if registry.production else None
    except TabfitError as error:
        if not reason:  # An unreachable remote says nothing about the new model.
            raise TabfitError(f"{error} To promote without a comparison, add --force.") from None
        failure = Check("comparable", False, str(error))
        return [*run_checks(artifacts, None, margin), failure, *leak_checks]
    return [*run_checks(artifacts, production, margin), *leak_checks]


def _build_record() -> dict[str, Any]:
    """Return what a version's tag says of it, so that listing versions fetches nothing."""
    card = read_json(paths.MODEL_CARD)
    return {
        "target": card["target"],
        "rows": card["rows"],
        "data": card["sha256"]["data"][:7],
        "cv": read_json(paths.CV_METRICS),
        "test": read_json(paths.TEST_METRICS),
        "inputs": workspace.hash_inputs(),
        "outputs": workspace.hash_outputs(),
        "serves_refit": is_refit_default(),
    }
