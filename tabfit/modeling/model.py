"""The trained model: raw rows in, predictions out."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.parallel import get_thread_count, map_in_threads
from tabfit.features.pipeline import FeaturePipeline
from tabfit.features.trend.index import Trend, make_adjustment
from tabfit.io.arrow import ArrowStream, convert_arrow_stream, is_arrow_stream
from tabfit.modeling.as_of import make_time_values
from tabfit.modeling.domain import TrainingDomain
from tabfit.modeling.explanations import Explainer, sum_effects_by_input
from tabfit.modeling.horizon import HorizonWidening
from tabfit.modeling.intervals import ConformalIntervals
from tabfit.modeling.members import Member, predict_ensemble
from tabfit.schema.columns import Columns, Schema, take_rows
lazy from tabfit.metrics.objectives import Objective, get_objective
lazy from tabfit.modeling.serialization.model_file import write_model

type Rows = pd.DataFrame | ArrowStream | Sequence[Mapping[str, Any]]

MAX_CHUNK_ROWS = 16_384  # Large enough to give each of a Gaussian process's experts many rows.
MIN_PARALLEL_ROWS = 512


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A trained model. Get one from `tabfit.load`.

    Its methods take a pandas, polars or Arrow frame or a list of records, with the inputs in any
    order and among other columns. Values may be typed, or text as a file would hold it.

    Attributes:
        importance: Each input column's fraction of the total effect on the predictions.
        typical: A typical value of each input column.
        card: The content of model.json: versions, hashes and cross-validated error.
    """

    schema: Schema
    pipeline: FeaturePipeline
    trend: Trend | None
    time_columns: list[str]  # The event time, and the inputs that restate it.
    members: list[Member]
    bounds: tuple[float, float]
    intervals: ConformalIntervals
    widening: HorizonWidening
    domain: TrainingDomain
    explainer: Explainer
    importance: dict[str, float]
    typical: dict[str, Any]
    plan: dict[str, Any]  # A `TrainingPlan` as plain data.
    card: dict[str, Any] = field(default_factory=dict)

    @property
    def objective(self) -> Objective:
        """The metric that the model was trained to minimise."""
        return get_objective(self.plan["compare"]["metric"])

    def predict(self, rows: Rows, as_of: object = None) -> np.ndarray:
        """Return one prediction per row. An invalid value raises `TabfitError`.

        `as_of` is a date at which to value every row, in place of any date that the row has.
        """
        columns, failures = self.schema.read(self.convert_rows(rows, as_of))
        if failures:
            raise TabfitError(
                f"Row {failures[0].row + 1}, {failures[0]}. Pass a valid value or None, or call "
                "predict_details(), which returns NaN for invalid rows."
            )
        chunks = _map_chunks(self._predict_columns, columns)
        return np.concatenate(chunks) if chunks else np.zeros(0)

    def predict_details(
        self, rows: Rows, explain: bool = False, as_of: object = None
    ) -> pd.DataFrame:
        """Return `prediction`, `lower`, `upper` and `warnings` for each row.

        A row with an invalid value gets a warning and no prediction. `explain` adds `base` and
        an `effect_<column>` for each input, which add up to the prediction.
        """
        frame = self.convert_rows(rows, as_of)
        columns, failures = self.schema.read(frame)
        names = ["prediction", "lower", "upper"]
        if explain:
            names += ["base", *(f"effect_{name}" for name in self.importance)]
        chunks = _map_chunks(lambda chunk: self._compute_details(chunk, explain), columns)
        numbers = np.vstack([np.zeros((0, len(names))), *(numbers for numbers, _ in chunks)])
        warnings = np.concatenate([np.zeros(0, object), *(warnings for _, warnings in chunks)])
        invalid_indices = [failure.row for failure in failures]
        numbers[invalid_indices], warnings[invalid_indices] = np.nan, ""
        for failure in failures:
            warnings[failure.row] += f"; {failure}" if warnings[failure.row] else str(failure)
        details = list(zip(names, numbers.T, strict=True))
        details.insert(3, ("warnings", warnings))
        return pd.DataFrame(dict(details), index=frame.index, copy=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `tabfit.load`, `tabfit predict` and `tabfit serve` open."""
        write_model(self, Path(path))

    def convert_rows(self, rows: Rows, as_of: object = None) -> pd.DataFrame:
        if as_of is not None:
            time_values = make_time_values(self.schema, self.time_columns, as_of)
            return self.convert_rows(rows).assign(**time_values)
        if isinstance(rows, pd.DataFrame):
            return rows
        if is_arrow_stream(rows):
            return convert_arrow_stream(rows)
        if not isinstance(rows, Sequence) or not all(isinstance(row, Mapping) for row in rows):
            raise TabfitError(
                "Pass the rows as a pandas or polars DataFrame, an Arrow table, or a list of "
                "dictionaries."
            )
        return pd.DataFrame(list(rows), columns=None if rows else [*self.importance], dtype=object)

    def compute_effects(
        self, columns: Columns, X: np.ndarray, approximate: bool = False
    ) -> tuple[float, np.ndarray]:
        """Return the base value and each input's effect, given typed columns and their features.

        `approximate` suffices for means over many rows, and always uses the trees.
        """
        adjusted, inputs = self._predict_without_trend(X), self.schema.input_names
        if self.explainer.method == "permutation" and not approximate:
            base, effects = self.explainer.compute_permutation_effects(
                lambda mixed: self._predict_without_trend(self.pipeline.transform(mixed)),
                columns,
                self.schema,
            )
        else:
            base, effects = self.explainer.compute_effects(self.members, X, adjusted, approximate)
            effects = sum_effects_by_input(effects, self.pipeline, inputs)
        if self.trend:
            predictions = make_adjustment(self.trend, columns).apply(adjusted).clip(*self.bounds)
            effects[:, inputs.index(self.trend.column)] += predictions - adjusted
        return base, effects

    def _predict_without_trend(self, X: np.ndarray) -> np.ndarray:
        adjusted = predict_ensemble(self.members, X)
        return adjusted if self.trend else adjusted.clip(*self.bounds)

    def _predict_columns(self, columns: Columns) -> np.ndarray:
        adjusted = predict_ensemble(self.members, self.pipeline.transform(columns))
        return make_adjustment(self.trend, columns).apply(adjusted).clip(*self.bounds)

    def _compute_details(self, columns: Columns, explain: bool) -> tuple[np.ndarray, np.ndarray]:
        X, adjustment = self.pipeline.transform(columns), make_adjustment(self.trend, columns)
        predictions = adjustment.apply(predict_ensemble(self.members, X)).clip(*self.bounds)
        bounds = self.intervals.compute_bounds(adjustment.remove(predictions), X)
        bounds = adjustment.apply(bounds.T).T
        if trend := self.trend:
            times, level = trend.read_times(columns), self.intervals.level
            bounds = self.widening.widen_bounds(bounds, predictions, times, trend, level)
        numbers = [predictions, bounds.clip(*self.bounds)]
        if explain:
            base, effects = self.compute_effects(columns, X)
            numbers += [np.full(len(X), base), effects]
        warnings = self.domain.format_warnings(columns, predictions, self.intervals.warning)
        return np.column_stack(numbers), warnings

    def __repr__(self) -> str:
        members = ", ".join(f"{member.name} {member.weight:.2f}" for member in self.members)
        return f"<Model of {self.schema.target!r}: {members}>"


def _map_chunks[T](job: Callable[[Columns], T], columns: Columns) -> list[T]:
    """Run `job` on equal chunks of the rows, as many on each thread."""
    row_count = len(next(iter(columns.values())))
    if row_count < MIN_PARALLEL_ROWS:
        return [job(columns)] if row_count else []
    chunks_per_thread = math.ceil(row_count / (MAX_CHUNK_ROWS * get_thread_count()))
    size = math.ceil(row_count / (chunks_per_thread * get_thread_count()))
    starts = range(0, row_count, size)
    return map_in_threads(job, [take_rows(columns, slice(start, start + size)) for start in starts])
