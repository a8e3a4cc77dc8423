"""A model with the rows that it was trained and tested on, and matching the rows of two runs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.metrics.bootstrap import PairedComparison, compare_errors
from tabfit.modeling.model import Model
from tabfit.schema.keys import hash_columns, hash_to_unit_interval
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import get_resampling_groups

type Side = Literal["train", "test"]

# As a fraction of the target's standard deviation. A smaller change is taken for rounding.
TARGET_TOLERANCE = 0.01


@dataclass(frozen=True)
class ModelArtifacts:
    label: str
    model: Model
    train: pd.DataFrame
    test: pd.DataFrame
    keys: pd.DataFrame  # The row number, key and side of every row.
    out_of_fold: pd.DataFrame
    split: SplitSettings
    serves_refit: bool = False  # Whether its version serves a refit on both sides' rows.

    @property
    def target(self) -> str:
        return self.model.schema.target

    @property
    def group_column(self) -> str | None:
        return self.split.group if self.split.method in ("group", "file") else None

    @property
    def time_column(self) -> str | None:
        return self.split.time if self.split.method == "time" else None

    @property
    def table(self) -> pd.DataFrame:
        """The training rows, then the test rows."""
        return pd.concat([self.train, self.test], ignore_index=True)

    def get_groups(self, frame: pd.DataFrame) -> np.ndarray | None:
        """Return the groups of `frame` that a bootstrap must keep whole."""
        return get_resampling_groups(frame, self.model.schema, self.split)

    def compare_predictions(
        self, frame: pd.DataFrame, prediction: np.ndarray, baseline: np.ndarray
    ) -> PairedComparison:
        """Compare two predictions of `frame` by this run's objective, groups and row weights."""
        actual, weights = frame[self.target].to_numpy(), self.model.schema.read_weights(frame)
        objective, groups = self.model.objective, self.get_groups(frame)
        return compare_errors(actual, prediction, baseline, objective, groups, weights)

    def compute_shared_keys(self, other: ModelArtifacts, *sides: Side) -> np.ndarray:
        """Return the keys of this run's rows on `sides`, in a form that `other` shares."""
        return np.concatenate([self._compute_side_keys(other, side) for side in sides])

    def mask_trained_rows(self, other: ModelArtifacts) -> np.ndarray:
        """Return whether this model trained on each test row of `other`, or on its group."""
        if self.target != other.target:
            raise TabfitError(
                f'{self.label} predicts "{self.target}", but {other.label} "{other.target}".'
            )
        keys = other.compute_shared_keys(self, "test")
        is_trained_on = np.isin(keys, self.compute_shared_keys(other, "train"))
        if self.model.card.get("rows", 0) > len(self.train) and self.split.method == "hash":
            # Only a sample of a partitioned table is stored, but the hash gives every row's side.
            is_trained_on |= hash_to_unit_interval(keys, self.split.seed) >= self.split.test_size
        if (name := other.group_column) and name in self.train:
            train_groups = hash_columns(self.train.dropna(subset=name), [name])
            is_trained_on |= np.isin(hash_columns(other.test, [name]), train_groups)
        return is_trained_on

    def _compute_side_keys(self, other: ModelArtifacts, side: Side) -> np.ndarray:
        frame = self.train if side == "train" else self.test
        schema, other_schema = self.model.schema, other.model.schema
        shared_names = set(self.train) & set(other.train)
        if (schema.key, schema.number_repeats) == (other_schema.key, other_schema.number_repeats):
            stored_keys = self.keys[self.keys["side"] == side].set_index("row")["key"]
            keys = stored_keys.loc[frame.index].to_numpy()
        else:  # The key was redefined between the runs, so columns of both identify the rows.
            candidates = sorted(filter(shared_names.issuperset, [schema.key, other_schema.key]))
            inputs = shared_names & {*schema.input_names, *other_schema.input_names}
            shortest_key = min(candidates, key=len, default=tuple(inputs))
            keys = hash_columns(frame, shortest_key)
        # Under a time split, a later row of the same entity is another row.
        time_names = {name for name in (self.time_column, other.time_column) if name}
        return keys ^ hash_columns(frame, time_names & shared_names)


def count_new_rows(candidate: ModelArtifacts, production: ModelArtifacts) -> int:
    """Count the rows of `candidate` that were not in the table of `production`."""
    old_keys = production.compute_shared_keys(candidate, "train", "test")
    old_keys = np.append(old_keys, production.keys["key"])  # Also the rows on neither side.
    keys = candidate.compute_shared_keys(production, "train", "test")
    return int((~np.isin(keys, old_keys)).sum())


def count_changed_targets(candidate: ModelArtifacts, production: ModelArtifacts) -> int:
    """Count the training rows of `production` that have another target in `candidate`."""
    changes = compute_target_changes(production, candidate)[: len(production.train)]
    return int((changes > TARGET_TOLERANCE).sum())


def compute_target_changes(artifacts: ModelArtifacts, other: ModelArtifacts) -> np.ndarray:
    """Return how far each target of `artifacts.table` is from that row's in `other`.

    The unit is the target's standard deviation. A row that `other` lacks gets NaN.
    """
    targets, other_targets = _list_targets(artifacts, other), _list_targets(other, artifacts)
    # A key may repeat, as for a house that sold twice, so each row gets the nearest target.
    pairs = pd.merge_asof(
        targets.reset_index(),
        other_targets.assign(other_target=other_targets["target"]),
        on="target",
        by="key",
        direction="nearest",
    ).set_index("index")
    changes = (pairs["other_target"] - pairs["target"]).abs() / targets["target"].std()
    return changes.reindex(range(len(artifacts.train) + len(artifacts.test))).to_numpy()


def _list_targets(artifacts: ModelArtifacts, other: ModelArtifacts) -> pd.DataFrame:
    keys = artifacts.compute_shared_keys(other, "train", "test")
    targets = pd.DataFrame({"key": keys, "target": artifacts.table[artifacts.target]})
    return targets.dropna().sort_values("target")
