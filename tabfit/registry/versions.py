"""Listing the registered versions, and scoring them on one another's test rows."""

from typing import Any

lazy import numpy as np

from tabfit.common.errors import TabfitError
from tabfit.registry.tags import Registry, Tag, Version
lazy from tabfit.metrics.scores import compute_headline_metrics
lazy from tabfit.registry.resolution import load_artifacts

RECORD_KEYS = ("target", "rows", "data", "cv", "test", "checks")


def describe_versions(registry: Registry, versions: list[Version]) -> dict[str, Any]:
    production, commits = registry.production, {version.commit for version in versions}
    return {
        "production": production and production.name,
        "versions": [
            {
                "version": version.name,
                "status": _get_status(registry, version),
                "time": version.time,
                "commit": version.commit,
                "serves_refit": version.serves_refit,
                **{key: version.record.get(key) for key in RECORD_KEYS},
            }
            for version in versions
        ],
        "history": [
            _describe_change(registry, change)
            for change in registry.changes
            if change.commit in commits
        ],
    }


def score_versions(reference: Version, versions: list[Version]) -> dict[str, Any]:
    """Score each version's first model on the test rows of `reference` that it did not train on.

    Versions may leave out different rows, so `shared` scores all on the rows that none trained on.
    """
    reference_artifacts = load_artifacts(reference)
    test = reference_artifacts.test
    actual = test[reference_artifacts.target].to_numpy()
    weights = reference_artifacts.model.schema.read_weights(test)
    scores: list[dict[str, Any]] = []
    predictions = {}
    for version in versions:
        try:
            artifacts = load_artifacts(version)
            is_trained_on = artifacts.mask_trained_rows(reference_artifacts)
            prediction = np.where(is_trained_on, np.nan, artifacts.model.predict(test))
        except TabfitError as error:
            scores.append({"version": version.name, "error": str(error)})
            continue
        counts = {
            "rows": int(np.isfinite(prediction - actual).sum()),
            "left_out": int(is_trained_on.sum()),
        }
        metrics = compute_headline_metrics(actual, prediction, weights)
        scores.append({"version": version.name, **counts, **metrics})
        predictions[version.name] = prediction
    is_shared = np.isfinite(np.vstack([actual, *predictions.values()])).all(axis=0)
    for score in scores:
        if score["version"] in predictions:
            prediction = np.where(is_shared, predictions[score["version"]], np.nan)
            score["shared"] = compute_headline_metrics(actual, prediction, weights)
    return {"on": reference.name, "shared_rows": int(is_shared.sum()), "scores": scores}


def _describe_change(registry: Registry, change: Tag) -> dict[str, Any]:
    default_action = "withdrawn" if change.is_withdrawal else "assigned"
    return {
        "time": change.time,
        "action": change.record.get("action", default_action),
        "version": registry.get_version_at(change.commit).name,
        "reason": change.record.get("reason"),
    }


def _get_status(registry: Registry, version: Version) -> str:
    if (production := registry.production) and production.commit == version.commit:
        return "production"
    if registry.has_served(version):
        return "retired"
    return "registered" if version.record.get("earned", True) else "refused"
