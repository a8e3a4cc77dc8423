"""What `GET /model` says of a model."""

import json
from contextlib import suppress

from tabfit.common import paths
from tabfit.common.errors import TabfitError
from tabfit.modeling.comparables import Comparables
from tabfit.modeling.model import Model
from tabfit.registry.resolution import ResolvedModel
from tabfit.registry.version_files import VersionFiles
from tabfit.schema.columns import Column
from tabfit.serving.messages import InputDescription, ModelDescription

MAX_LABELS = 100  # More are too many for a menu, and may well be people's names.


def describe_model(resolved: ResolvedModel, comparables: Comparables | None) -> ModelDescription:
    model, location = resolved.model, comparables and comparables.location
    return ModelDescription(
        model=resolved.label,
        target=model.schema.target,
        inputs=[_describe_input(column, model) for column in model.schema.inputs],
        coordinates=list(model.schema.coordinates),
        level=model.intervals.level,
        explanation_method=model.explainer.method,
        training_rows=model.card.get("rows"),
        refit=bool(model.card.get("refit")),
        metrics=_read_metrics(resolved),
        comparables=comparables is not None,
        comparable_inputs=comparables.key_names if comparables else [],
        map_unit="km" if location and not location.projector.is_planar else None,
    )


def _read_metrics(resolved: ResolvedModel) -> dict[str, dict[str, float | None]]:
    card = resolved.model.card
    metrics = {"cv": card["cv"]} if "cv" in card else {}
    # In a workspace, the test metrics may be those of an earlier run.
    if isinstance(resolved.files, VersionFiles):
        with suppress(TabfitError):
            test_metrics = json.loads(resolved.files.read_text(paths.TEST_METRICS))
            metrics["test"] = {name: test_metrics.get(name) for name in ("rmse", "mae", "r2")}
    return metrics


def _describe_input(column: Column, model: Model) -> InputDescription:
    has_few_labels = column.role == "category" and len(column.labels) <= MAX_LABELS
    return InputDescription(
        name=column.name,
        kind=column.kind,
        typical=model.typical[column.name],
        importance=model.importance[column.name],
        labels=[label for label in column.labels if label] if has_few_labels else None,
        decimal=column.decimal,
        unit=column.unit,
        day_first=column.day_first,
        range=model.domain.usual_ranges.get(column.name),
    )
