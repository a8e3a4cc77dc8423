"""From a step's settings to a fitted step."""

from dataclasses import replace
from typing import Any

import pandas as pd

from tabfit.common.errors import TabfitError, require_column, suggest_choice
from tabfit.common.formatting import format_names
from tabfit.common.imports import import_object, is_import_path
from tabfit.common.pickling import EmbeddedCode
from tabfit.common.settings import call_with_settings
from tabfit.features.catalog import STEPS, ColumnKind, StepSpec
from tabfit.features.settings import StepSettings
from tabfit.features.step import Step, select_frame, stack_inputs
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer
from tabfit.schema.columns import Columns, Schema

type Signs = dict[str, int]

KINDS_BY_DTYPE = {"f": "number", "M": "date", "O": "category"}


def fit_step(
    settings: StepSettings, columns: Columns, context: FitContext, schema: Schema, signs: Signs
) -> tuple[Step, Columns, Signs]:
    """Fit a step. Return it with the training rows' columns after it, and their constraints.

    An output that cannot honour the monotonic constraints `signs` is left out of those columns.
    """
    subject = f'the step "{settings.label}" in preprocess.steps'
    spec = _get_step_spec(settings, subject)
    selected = settings.columns or select_columns(spec.default_kind, columns, schema)
    if not selected:
        return Step(None, [], {}, []), columns, signs
    for name in selected:
        require_column(name, columns, f"a column of {subject}", "the pipeline at that point")
    if len(selected) < spec.min_columns:
        raise TabfitError(f"params.yaml: {subject} needs {spec.min_columns} columns. Name them.")
    covariates = [name for name in columns if columns[name].dtype != object]
    inputs = list(dict.fromkeys([*selected, *(covariates if spec.uses_covariates else ())]))
    keeps_inputs = spec.keeps_inputs if settings.keep is None else settings.keep
    dropped = [] if keeps_inputs else list(dict.fromkeys(selected))
    transformer = call_with_settings(spec.factory, settings.arguments, subject)
    input_signs = tuple(signs.get(name, 0) for name in inputs)
    transformed, outputs, output_signs = None, {}, list[int | None]()
    try:
        if isinstance(transformer, Transformer):
            X = stack_inputs(columns, inputs, transformer)
            transformed = transformer.fit_transform_array(X, replace(context, signs=input_signs))
            outputs = transformer.get_output_sources(inputs)
            output_signs = transformer.get_output_signs(inputs, input_signs)
        elif transformer is not None:
            if constrained := [name for name in inputs if signs.get(name)]:
                raise TabfitError(
                    f"it may break the monotonic constraint on {format_names(constrained)}. "
                    "List its columns without that."
                )
            transformed = transformer.fit_transform(select_frame(columns, inputs), context.y)
            outputs = _infer_output_sources(transformer, inputs, transformed, settings.label)
            transformer, output_signs = EmbeddedCode(transformer), [0] * len(outputs)
    except (ValueError, TypeError) as error:
        raise TabfitError(f"params.yaml: {subject} failed: {error}") from None
    remaining = set(columns) - set(dropped)  # An output must not overwrite one of these.
    outputs = {
        f"{name}: {settings.label}" if name in remaining else name: sources
        for name, sources in outputs.items()
    }
    step = Step(transformer, inputs, outputs, dropped)
    new_signs = signs | dict(zip(outputs, output_signs, strict=True))
    columns = step.merge_outputs(columns, transformed)
    kept = [name for name in columns if new_signs.get(name, 0) is not None]
    return (
        step,
        {name: columns[name] for name in kept},
        {n: s for n in kept if (s := new_signs.get(n))},
    )


def select_columns(kind: ColumnKind, columns: Columns, schema: Schema) -> list[str]:
    if kind == "coordinates":
        return [name for name in schema.coordinates if name in columns]
    texts = set(schema.get_names("text"))
    return [
        name
        for name, values in columns.items()
        if kind in ("any", "text" if name in texts else KINDS_BY_DTYPE[values.dtype.kind])
    ]


def _get_step_spec(settings: StepSettings, subject: str) -> StepSpec:
    if is_import_path(settings.use):
        return StepSpec(import_object(settings.use, subject), "any")
    if settings.use not in STEPS:
        raise TabfitError(
            f'params.yaml: preprocess.steps has no step "{settings.use}". '
            + suggest_choice(settings.use, [*STEPS, "auto", "screen"])
        )
    if settings.use == "drop" and not settings.columns:
        raise TabfitError(f"params.yaml: {subject} needs columns. Name them.")
    return STEPS[settings.use]


def _infer_output_sources(
    transformer: Any, inputs: list[str], transformed: Any, label: str
) -> OutputSources:
    """Attribute each output of an external transformer to the inputs that its name contains."""
    if isinstance(transformed, pd.DataFrame):
        names = list(map(str, transformed.columns))
    elif hasattr(transformer, "get_feature_names_out"):
        names = list(map(str, transformer.get_feature_names_out()))
    else:
        names = [f"{label} {index + 1}" for index in range(transformed.shape[1])]
    return {
        name: [name] if name in inputs else [part for part in inputs if part in name] or inputs
        for name in names
    }
