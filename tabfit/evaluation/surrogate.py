"""A small booster on the chosen preprocessing, for analyses that need many fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.sampling import sample_indices
from tabfit.features.pipeline import FeaturePipeline
from tabfit.features.preparation import prepare_features
from tabfit.features.settings import PreprocessSettings
from tabfit.features.trend.index import Trend, make_adjustment
from tabfit.metrics.objectives import Objective
from tabfit.modeling.candidates import Candidate, CompareSettings, fit_member
from tabfit.modeling.members import Member
from tabfit.schema.columns import Columns, Schema, convert_to_columns
from tabfit.splitting.folds import FoldSplitter

BOOSTER = {"learner": "xgboost", "max_depth": 5, "learning_rate": 0.125}
TREE_COUNT = 60
MIN_TRAIN_ROWS = 5
MAX_TRAINING_ERROR_ROWS = 5000
MAX_VALUES_PER_FIT = 3_000_000


@dataclass(frozen=True)
class SurrogateModel:
    pipeline: FeaturePipeline
    member: Member
    trend: Trend | None
    training_error: float

    def predict(self, columns: Columns) -> np.ndarray:
        adjusted = self.member.predict(self.pipeline.transform(columns))
        return make_adjustment(self.trend, columns).apply(adjusted)


@dataclass(frozen=True)
class SurrogateTrainer:
    """Fits and scores surrogate models on subsets of `frame`, which are given as row indices."""

    frame: pd.DataFrame
    schema: Schema
    splitter: FoldSplitter
    preprocess: PreprocessSettings  # With nothing left to `auto`.
    compare: CompareSettings

    @property
    def objective(self) -> Objective:
        return self.compare.objective

    @cached_property
    def y(self) -> np.ndarray:
        return self.frame[self.schema.target].to_numpy(float)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.schema.read_weights(self.frame)

    def take_inputs(self, indices: np.ndarray) -> Columns:
        return convert_to_columns(self.frame.iloc[indices][self.schema.input_names])

    def fit(self, train: np.ndarray) -> SurrogateModel | None:
        """Return None if `train` has too few rows for a step, such as fewer rows than clusters."""
        if len(train) < MIN_TRAIN_ROWS:
            return None
        frame, splitter = self.frame.iloc[train], self.splitter.take_rows(train)
        try:
            features = prepare_features(
                frame, self.schema, self.preprocess, splitter, self.objective, with_folds=False
            )
        except TabfitError:
            return None
        fold, candidate = features.full_train, Candidate.model_validate(BOOSTER)
        member, _ = fit_member("surrogate", candidate, fold, self.compare, TREE_COUNT)
        sample = sample_indices(len(fold.train), MAX_TRAINING_ERROR_ROWS)
        predictions = member.predict(fold.X_train[sample])
        error = fold.train_targets.take_rows(sample).compute_error(predictions, self.objective)
        return SurrogateModel(features.pipeline, member, features.trend, error)

    def compute_error(self, indices: np.ndarray, predictions: np.ndarray) -> float:
        return self.objective.compute_error(self.y[indices], predictions, self.weights[indices])

    def limit_row_count(self, max_rows: int) -> int:
        """Return the row limit of one fit: `max_rows`, or down to a tenth of it for wide tables."""
        return min(max_rows, max(MAX_VALUES_PER_FIT // len(self.schema.inputs), max_rows // 10))
