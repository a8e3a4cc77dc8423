"""Unattended retraining: fetch the source, rerun what changed, and try to promote."""

from tabfit.common.settings import read_settings
from tabfit.io.download import fetch_source, get_download_cache, is_url
from tabfit.io.sql.results import update_snapshot
from tabfit.project.dvc import reproduce_pipeline
from tabfit.project.migration import upgrade_project
from tabfit.project.source_secrets import move_source_secrets
from tabfit.registry import workspace
from tabfit.registry.loading import read_registry, refresh_tags
from tabfit.registry.local_remote import protect_local_remote
from tabfit.registry.location import require_project
from tabfit.registry.promotion import PromotionDecision, promote_workspace
from tabfit.schema.settings import DataSettings


def retrain_model(margin: float) -> PromotionDecision:
    project = require_project()
    with workspace.hold_lock(project, "pipeline"):
        workspace.repair_truncated_files()
        move_source_secrets()
        upgrade_project()
        protect_local_remote(project)
        refresh_tags(project)
        _refresh_table(read_settings("data", DataSettings))
        if decision := _find_earlier_decision("inputs", workspace.hash_inputs()):
            return decision
        reproduce_pipeline()
        # Other parameters may give a registered model, which must not undo a rollback.
        decision = _find_earlier_decision("outputs", workspace.hash_outputs())
        return decision or promote_workspace(project, margin)


def _refresh_table(settings: DataSettings) -> None:
    checksums = {settings.test_source: None, settings.source: settings.sha256}
    urls = [source for source in checksums if source and is_url(source)]
    # A wrong checksum must stop the command before DVC deletes the old table.
    for url in urls:
        fetch_source(url, checksums[url], get_download_cache(), refresh=True)
    if settings.query:
        update_snapshot(settings.source, settings.query)
    if settings.sha256 and not is_url(settings.source):
        fetch_source(settings.source, settings.sha256, get_download_cache())
    # DVC cannot see that the content of a URL has changed.
    reproduce_pipeline(*(["--force"] if urls else []), "download")


def _find_earlier_decision(record_key: str, digest: str) -> PromotionDecision | None:
    registry = read_registry()
    for version in registry.registrations:
        if version.record.get(record_key) != digest:
            continue
        has_served = registry.has_served(version)
        # A version that passed but never served was interrupted between its two tags.
        if has_served or not version.record["earned"]:
            message = (
                f"Nothing to do: these data and parameters made {version.name}, "
                f"which was {'promoted' if has_served else 'refused'}."
            )
            production = registry.production.name if registry.production else None
            return PromotionDecision("none", version.name, production, message)
    return None
