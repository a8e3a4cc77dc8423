"""Rows as the tests need them: inputs, predictions and errors, indexed by group."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.evaluation.scored_rows import ScoredRows, join_targets
from tabfit.features.trend.index import convert_times
from tabfit.io.readers.header import normalize_name
from tabfit.monitoring.calendar_columns import find_calendar_columns
from tabfit.registry.artifacts import ModelArtifacts
from tabfit.schema.columns import convert_to_frame
from tabfit.schema.keys import hash_columns
from tabfit.schema.new_files import list_absent_names

LOG_COLUMN_PREFIX = "tabfit_"  # Of the columns that the server's log adds.


@dataclass(frozen=True)
class Observations:
    inputs: pd.DataFrame
    is_unreadable: pd.DataFrame  # For each input value.
    predictions: pd.Series  # Without the effect of the columns that are expected to move.
    times: np.ndarray  # NaN unless the split is by time.
    scored: ScoredRows  # The rows with a target that the model did not train on.
    trained_row_count: int = 0  # The rows with a target that it did train on.
    missing_columns: tuple[str, ...] = ()
    unknown_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Observer:
    """Makes the observations of one model, alike for its own rows and for new ones."""

    artifacts: ModelArtifacts
    moving_columns: list[str]  # The inputs that are expected to move.
    refit_table: pd.DataFrame | None = None  # It also has the rows that are on neither side.

    @classmethod
    def from_artifacts(cls, artifacts: ModelArtifacts, ignored: Collection[str] = ()) -> Self:
        schema = artifacts.model.schema
        names = find_calendar_columns(artifacts.train, schema, artifacts.split.time)
        names |= {*ignored, *filter(None, [artifacts.group_column])}
        return cls(artifacts, [name for name in schema.input_names if name in names])

    @cached_property
    def trained_rows(self) -> pd.DataFrame:
        train, test = self.artifacts.train, self.artifacts.test
        if not self.artifacts.model.card.get("refit"):
            return train
        return pd.concat([train, test.dropna(subset=self.artifacts.target)])

    def observe_raw_frame(self, raw_frame: pd.DataFrame) -> Observations:
        """Parse new rows as the model would. An absent column counts as missing values."""
        schema = self.artifacts.model.schema
        absent = list_absent_names(raw_frame, schema)
        if set(schema.input_names) <= set(absent):
            raise TabfitError(
                f"The rows have none of the model's columns ({format_names(schema.input_names)}). "
                f"They have {format_names(raw_frame)}. Check the file, and its header."
            )
        complete_frame = raw_frame.reindex(columns=[*raw_frame, *absent])
        columns, failures = schema.read(complete_frame, schema.columns)
        observations = self.observe_frame(convert_to_frame(columns))
        masks = {name: np.zeros(len(raw_frame), bool) for name in columns}
        for failure in failures:
            masks[failure.column][failure.row] = True
        schema_names = {normalize_name(column.name) for column in schema.columns}
        unknown = [name for name in raw_frame if normalize_name(name) not in schema_names]
        return replace(
            observations,
            is_unreadable=pd.DataFrame(masks, observations.inputs.index)[schema.input_names],
            missing_columns=tuple(name for name in absent if name in schema.input_names),
            unknown_columns=tuple(
                name for name in unknown if not name.startswith(LOG_COLUMN_PREFIX)
            ),
        )

    def observe_frame(self, frame: pd.DataFrame) -> Observations:
        """`frame` holds parsed rows."""
        inputs, labeled = self.index_inputs(frame), frame.dropna(subset=self.artifacts.target)
        is_trained = self._find_trained_rows(labeled)
        untrained = labeled[~is_trained]
        return Observations(
            inputs=inputs,
            is_unreadable=pd.DataFrame(False, inputs.index, inputs.columns),
            predictions=pd.Series(self._predict_without_moving_columns(frame), inputs.index),
            times=self.read_times(frame),
            scored=self.score_rows(untrained, self.artifacts.model.predict_details(untrained)),
            trained_row_count=int(is_trained.sum()),
        )

    def index_inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        inputs, groups = frame[self.artifacts.model.schema.input_names], self._assign_groups(frame)
        return inputs.set_axis(pd.RangeIndex(len(frame)) if groups is None else groups)

    def score_rows(self, frame: pd.DataFrame, details: pd.DataFrame) -> ScoredRows:
        """`details` holds the prediction and its interval for each row of `frame`."""
        joined = join_targets(details, frame, self.artifacts.model.schema)
        if "weight" in joined and not ((joined["weight"] >= 0).all() and joined["weight"].any()):
            del joined["weight"]  # New rows need not have weights.
        scored = ScoredRows.from_frame(joined, self._assign_groups(frame))
        return scored.take_rows(~np.isnan(scored.errors))

    def _predict_without_moving_columns(self, frame: pd.DataFrame) -> np.ndarray:
        """Draw those columns from the test rows, so that the calendar moves no prediction."""
        test = self.artifacts.test
        indices = np.random.default_rng(0).integers(len(test), size=len(frame))
        replacements = {name: test[name].array[indices] for name in self.moving_columns}
        return self.artifacts.model.predict(frame.assign(**replacements))

    def _find_trained_rows(self, frame: pd.DataFrame) -> np.ndarray:
        schema = self.artifacts.model.schema
        # Where inputs repeat by chance, only the target tells a training row from a new one.
        names = [*schema.input_names, *([schema.target] if schema.number_repeats else [])]
        trained = pd.concat([self.trained_rows, self.refit_table])
        return np.isin(hash_columns(frame, names), hash_columns(trained, names))

    def read_times(self, frame: pd.DataFrame) -> np.ndarray:
        if not self.artifacts.split.is_forward:
            return np.full(len(frame), np.nan)
        return convert_times(frame[self.artifacts.split.time].to_numpy())

    def _assign_groups(self, frame: pd.DataFrame) -> np.ndarray | None:
        """Return the split's groups, or the days under a time split, or None for single rows."""
        if self.artifacts.group_column:
            return self.artifacts.get_groups(frame)
        if not self.artifacts.split.is_forward:
            return None
        times = self.read_times(frame)
        if frame[self.artifacts.split.time].dtype.kind == "M":
            times = np.floor(times)
        codes = pd.factorize(times)[0]
        return np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # Undated rows are single.


def compute_duration(times: np.ndarray) -> float:
    """Return the time from the first to the last of `times`, or infinity if all are missing."""
    present = times[~np.isnan(times)]
    return float(np.ptp(present)) if len(present) else np.inf
