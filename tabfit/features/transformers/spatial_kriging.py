"""Neighborhood and kriging features from coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from tabfit.common.arrays import compute_medians
from tabfit.common.sampling import sample_indices
from tabfit.features.geography import CoordinateProjector
from tabfit.features.transformers.base import FitContext, OutputSources
from tabfit.features.transformers.neighbors import NeighborTransformer
from tabfit.learners.covariance import Blocks, Covariance

NEIGHBORHOOD_SIZES = (3, 8, 20, 40)
KRIGING_NEIGHBORS = 20
MAX_KERNEL_COLUMNS = 10  # The strongest covariates, which join the coordinates in the kernel.
MAX_AVERAGED_COLUMNS = 3  # Those of them whose neighborhood means are features too.


@dataclass(frozen=True)
class CovariateScaler:
    """Imputes, winsorizes, takes the log of positive columns, and standardizes."""

    medians: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> Self:
        medians = compute_medians(X)
        lower, upper = np.quantile(np.where(np.isnan(X), medians, X), [0.002, 0.998], axis=0)
        unscaled = cls(medians, lower, upper, np.zeros(1), np.ones(1)).transform(X)
        return cls(medians, lower, upper, unscaled.mean(axis=0), unscaled.std(axis=0) + 1e-9)

    def transform(self, X: np.ndarray) -> np.ndarray:
        values = np.where(np.isnan(X), self.medians, X).clip(self.lower, self.upper)
        np.log(values, out=values, where=self.lower > 0)
        return np.asarray((values - self.mean) / self.std)


@dataclass(eq=False, repr=False)
class SpatialKriging(NeighborTransformer):
    """The first two columns are the coordinates. The others are covariates of a linear trend.

    A neighbor's residual from that trend is the effect of its location. Kriging gives the most
    weight to neighbors that are both near and similar.
    """

    neighbor_count = NEIGHBORHOOD_SIZES[-1]
    composite_outputs = (0, 1)
    stored_training_data = "each row's coordinates, target and strongest inputs"

    projector_: CoordinateProjector = field(init=False)
    scaler_: CovariateScaler = field(init=False)
    coef_: np.ndarray = field(init=False)
    kernel_columns_: np.ndarray = field(init=False)
    values_: np.ndarray = field(init=False)  # Each row's target, residual and kernel columns.
    covariance_: Covariance = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> np.ndarray:
        if X.shape[1] < 2:
            raise ValueError("it needs two coordinates, but n_features=1.")
        y, splitter = context.y, context.splitter
        self.projector_ = CoordinateProjector.fit(X[:, :2])
        distances, neighbors = self.fit_neighbors(X, splitter)
        self.scaler_ = CovariateScaler.fit(X[:, 2:])
        covariates = self.scaler_.transform(X[:, 2:])
        usable = np.flatnonzero(np.isfinite(distances[:, KRIGING_NEIGHBORS - 1]))
        usable = usable[sample_indices(len(usable), 100_000)]
        self.coef_ = _fit_trend(covariates, y, usable, neighbors[usable, :8])
        # A constrained covariate acts through the trend alone, and only in its own direction.
        signs = np.array([context.get_sign(column) for column in range(2, X.shape[1])], int)
        self.coef_[self.coef_ * signs < 0] = 0
        by_strength = np.argsort(-np.abs(self.coef_))
        self.kernel_columns_ = by_strength[signs[by_strength] == 0][:MAX_KERNEL_COLUMNS]
        residuals = y - covariates @ self.coef_
        values = np.column_stack([y, residuals, covariates[:, self.kernel_columns_]])
        self.values_ = values.astype(np.float32)
        for name in ("_kernel_points", "_averaged_values"):  # An earlier fit has cached these.
            vars(self).pop(name, None)
        random = np.random.default_rng(0)

        def draw_blocks() -> Blocks:
            blocks = neighbors[random.choice(usable, 64), :KRIGING_NEIGHBORS]
            points = self._kernel_points[blocks]
            return points - points[:, :1], residuals[blocks]

        radius = (
            max(np.median(distances[usable, KRIGING_NEIGHBORS - 1]), 1e-3) if len(usable) else 1
        )
        axis_counts = [self.points_.shape[1], len(self.kernel_columns_)]
        initial_scales = np.repeat([0.4 / radius, 0.1], axis_counts)
        self.covariance_ = Covariance.fit(draw_blocks, initial_scales, 30 if len(usable) else 0)
        return self.compute_in_chunks(X, distances, neighbors)

    def compute_points(self, X: np.ndarray) -> np.ndarray:
        return self.projector_.transform(X[:, :2])

    def compute_features(
        self, X: np.ndarray, distances: np.ndarray, neighbors: np.ndarray
    ) -> np.ndarray:
        is_valid, covariates = np.isfinite(distances), self.scaler_.transform(X[:, 2:])
        queries = np.hstack([self.compute_points(X), covariates[:, self.kernel_columns_]])
        nearest = np.s_[:, :KRIGING_NEIGHBORS]
        weights = self.covariance_.compute_kriging_weights(
            np.nan_to_num(queries), self._kernel_points, neighbors[nearest], is_valid[nearest]
        )
        weights[~is_valid[:, 0]] = np.nan
        weights /= weights.sum(axis=1, keepdims=True)
        values = self._averaged_values.take(neighbors, axis=0)
        values[~is_valid] = 0
        kriged = (weights[:, None] @ values[nearest])[:, 0, :2]
        sizes = np.array(NEIGHBORHOOD_SIZES)[:, None]
        counts = np.minimum(is_valid.sum(axis=1)[:, None, None], sizes)
        sums = (np.arange(self.neighbor_count) < sizes).astype(float) @ values
        means = sums / np.where(counts, counts, np.nan)
        first, second = self.projector_.order_pairs(X[:, :2]).T
        return np.column_stack(
            [
                np.sum(covariates * self.coef_, axis=1) + kriged[:, 1],
                kriged,
                means.reshape(len(X), -1),
                np.where(is_valid, distances, np.nan)[:, [2, -1]],
                first + second,
                first - second,
            ]
        )

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        averaged = [f'"{inputs[2 + column]}"' for column in self.kernel_columns_]
        subjects = ["target", "residual", *averaged[:MAX_AVERAGED_COLUMNS]]
        names = ["trend + kriged residual", "kriged target", "kriged residual"]
        for size in NEIGHBORHOOD_SIZES:
            names += [f"{subject} of the nearest {size}" for subject in subjects]
        names += [f"distance to neighbour {rank}" for rank in (3, self.neighbor_count)]
        names += ["north-east", "north-west"]
        return {f"place: {name}": list(inputs[:2]) for name in names}

    def get_output_signs(self, inputs: Sequence[str], signs: Sequence[int]) -> list[int | None]:
        output_count = len(self.get_output_sources(inputs))
        if any(signs[:2]):
            return [None] * output_count
        return [int(any(signs)), *[0] * (output_count - 1)]

    @cached_property
    def _averaged_values(self) -> np.ndarray:
        return self.values_[:, : 2 + MAX_AVERAGED_COLUMNS].astype(float, order="C")

    @cached_property
    def _kernel_points(self) -> np.ndarray:
        """Each training row's coordinates, and then its kernel columns."""
        return np.hstack([self.points_, self.values_[:, 2:]], dtype=float)


def _fit_trend(
    covariates: np.ndarray, y: np.ndarray, indices: np.ndarray, neighbors: np.ndarray
) -> np.ndarray:
    """Fit a ridge regression to differences from neighbors, so location cannot confound it."""
    values = np.column_stack([y - y.mean(), covariates])
    if len(indices):
        neighbor_means = sum(values[column] for column in neighbors.T) / neighbors.shape[1]
        values = values[indices] - neighbor_means
    gram = values.T @ values
    penalty = 0.003 * len(values) * np.eye(covariates.shape[1])
    return np.asarray(np.linalg.solve(gram[1:, 1:] + penalty, gram[1:, 0]))
