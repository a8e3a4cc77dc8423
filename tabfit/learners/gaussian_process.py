"""A Gaussian process: exact on small tables, and a set of local experts on large ones."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.common.settings import Settings
from tabfit.learners.costs import estimate_kernel_cost
from tabfit.learners.covariance import (
    Parameters,
    compute_squared_distances,
    maximize_with_adam,
    view_diagonal,
)
from tabfit.learners.preprocessing import NumericPreprocessor, PreprocessedPredictor
from tabfit.learners.proxy import compute_importances
from tabfit.learners.reweighting import reweight_for_loss
from tabfit.learners.task import Dataset, FitResult, Task
from tabfit.learners.warped_kernel import LEARNING_RATES, PRIOR_PRECISIONS, WarpedKernel

MIN_COLUMN_LIMIT, MAX_STORED_VALUES = 300, 5_000_000  # A short table keeps more columns.
MAX_EXACT_ROWS = 4500
EXACT_BLOCK_ROWS, LOCAL_BLOCK_ROWS = 200, 300  # For an exact process, and for experts.
STEP_COUNT = 60  # Twice as many for experts, or for a hidden layer.
AVERAGED_COUNT = 3  # With a hidden layer, whose fit depends more on the seed.
REFRESH_STEPS = 20  # How often neighbors are sought under the metric learnt so far.
LIKELIHOOD_ROWS = 500  # The likelihood's weight in the score is this over the row count.
CELL_ROWS = 100  # The mean number of rows that are nearest to one expert's center.
SUPPORT_ROWS = 500
ENCODED_CHUNK_ROWS = 512


@dataclass(frozen=True)
class GaussianProcess:
    """A row goes to the nearest expert, an exact process on the stored rows at its `supports`."""

    kernel: WarpedKernel
    centers: np.ndarray
    supports: np.ndarray
    dual_coef: np.ndarray
    means: np.ndarray

    def predict(self, X: np.ndarray, points: np.ndarray) -> np.ndarray:
        """`points` are the stored rows, as the kernel encodes them."""
        queries = encode_in_chunks(self.kernel, X)
        experts = find_nearest(queries[:, : X.shape[1]], self.centers, 1)[:, 0]
        predictions: np.ndarray = self.means[experts]
        for expert in np.unique(experts):
            indices = np.flatnonzero(experts == expert)
            predictions[indices] += self.kernel.compute_covariances(
                points, self.supports[expert], queries[indices], self.dual_coef[expert]
            )
        return predictions


@dataclass(frozen=True)
class GaussianProcessEnsemble:
    """Processes whose kernels were fitted from other seeds make partly independent errors."""

    stored_training_data = "each row's features"

    columns: np.ndarray
    rows: np.ndarray
    processes: list[GaussianProcess]

    def predict(self, X: np.ndarray) -> np.ndarray:
        X, pairs = X.take(self.columns, axis=1), zip(self.processes, self._points, strict=True)
        return np.mean([process.predict(X, points) for process, points in pairs], axis=0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_points"}

    @cached_property
    def _points(self) -> list[np.ndarray]:
        return [encode_in_chunks(process.kernel, self.rows) for process in self.processes]


class GaussianProcessLearner(Settings):
    most_rows: PositiveInt = 100_000
    bins: PositiveInt = 12
    hidden_units: NonNegativeInt = 0
    members: PositiveInt | None = None  # By default it follows `hidden_units` and the preset.

    def fit(self, task: Task) -> FitResult:
        preprocessor = NumericPreprocessor.fit(task, compress_tails=True)
        train = reweight_for_loss(task)
        indices = sample_indices(len(train.y), self.most_rows)
        X, y = preprocessor.transform(train.X[indices]), train.y[indices]
        weights = np.ones(len(y)) if train.weights is None else train.weights[indices] + 1e-9
        importances = compute_importances(X, y)
        columns = np.argsort(-importances, kind="stable")[
            : max(MAX_STORED_VALUES // max(len(y), MAX_EXACT_ROWS), MIN_COLUMN_LIMIT)
        ]
        rows = X[:, columns].astype(np.float32)
        data = Dataset(rows.astype(float), y, weights)
        # Further steps overfit the kernel, so a higher effort goes into more members instead.
        step_count = STEP_COUNT * min(task.effort, 1)
        step_count *= 2 if self.hidden_units or len(y) > MAX_EXACT_ROWS else 1
        final_count = self.members or round(
            AVERAGED_COUNT * task.effort if self.hidden_units else max(task.effort, 1)
        )

        def fit_process(random: np.random.Generator) -> GaussianProcess:
            initial = WarpedKernel.from_importances(
                data.X, importances[columns], self.bins, self.hidden_units, random
            )
            kernel = fit_kernel(initial, data, int(step_count), random)
            points = encode_in_chunks(kernel, rows)
            centers, supports = partition_rows(points[:, : len(columns)], random)
            solutions = map_in_threads(
                lambda support: _solve_expert(kernel, points, support, y, weights), supports
            )
            dual_coef, means = map(np.array, zip(*solutions, strict=True))
            return GaussianProcess(kernel, centers, supports.astype(np.int32), dual_coef, means)

        process_count = final_count if task.is_final or self.members else 1
        processes = map_in_threads(
            fit_process, np.random.default_rng(task.seed).spawn(process_count)
        )
        cost = estimate_kernel_cost(processes[0].supports.shape[1], processes[0].kernel.axis_count)
        return FitResult(
            PreprocessedPredictor(preprocessor, GaussianProcessEnsemble(columns, rows, processes)),
            prediction_cost=final_count * cost,
        )


def fit_kernel(
    initial: WarpedKernel, data: Dataset, step_count: int, random: np.random.Generator
) -> WarpedKernel:
    """Maximise the score and the prior, on a new block of neighboring rows at each step.

    An exact process also depends on distant rows, so there every other block is a random sample.
    """
    row_count, steps = len(data.y), itertools.count()
    weights = np.ones(row_count) if data.weights is None else data.weights
    block_size = EXACT_BLOCK_ROWS if row_count <= MAX_EXACT_ROWS else LOCAL_BLOCK_ROWS
    likelihood_weight = min(LIKELIHOOD_ROWS / row_count, 1)
    X, points = data.X.astype(np.float32), np.empty(0)
    encoded = initial.bins.transform(X)

    def draw_block(kernel: WarpedKernel) -> np.ndarray:
        nonlocal points
        if (step := next(steps)) % REFRESH_STEPS == 0:
            points = kernel.embed_smooth(X, encoded)
        if row_count <= MAX_EXACT_ROWS and step % 2 == 0:
            return random.permutation(row_count)[None, :block_size]
        return find_nearest(random.choice(points, 1), points, min(block_size, row_count))

    def compute_gradients(parameters: Parameters) -> Parameters:
        kernel = initial.apply_parameters(parameters)
        block = draw_block(kernel)
        gradients = kernel.compute_gradients(
            data.X[block], data.y[block], weights[block], likelihood_weight
        )
        prior_weight = 1 / min(row_count, MAX_EXACT_ROWS)
        return {
            name: gradient - prior_weight * PRIOR_PRECISIONS[name] * parameters[name]
            for name, gradient in gradients.items()
        }

    start = initial.create_parameters()
    return initial.apply_parameters(
        maximize_with_adam(compute_gradients, start, LEARNING_RATES, step_count)
    )


def partition_rows(
    points: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return each expert's center, and the indices of the rows that it is conditioned on."""
    if len(points) <= MAX_EXACT_ROWS:
        return points[:1].astype(float), np.arange(len(points))[None]
    points = np.ascontiguousarray(points)
    centers = random.choice(points, len(points) // CELL_ROWS, replace=False)
    for _ in range(4):  # Steps of k-means.
        nearest = find_nearest(points, centers, 1)[:, 0]
        _, cells, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        sums = np.column_stack([np.bincount(cells, axis) for axis in points.T])
        centers = (sums / sizes[:, None]).astype(np.float32)
    # A support is the rows nearest to any member of the cell, in units of that member's spacing.
    supports = []
    for cell, pool in enumerate(find_nearest(centers, points, 4 * SUPPORT_ROWS)):
        squares = compute_squared_distances(points[cells == cell][:SUPPORT_ROWS], points[pool])
        spacings: np.ndarray = np.partition(squares, 10, axis=1)[:, 10:11]
        squares /= spacings.clip(1e-5)
        supports.append(pool[np.argpartition(squares.min(axis=0), SUPPORT_ROWS)[:SUPPORT_ROWS]])
    return centers.astype(float), np.array(supports)


def find_nearest(queries: np.ndarray, points: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of each query's `count` nearest points, in no order."""
    blocks, norms = [], np.einsum("pa,pa->p", points, points) / 2
    for chunk in np.array_split(queries, len(queries) * len(points) // 500_000 + 1):
        scores = norms - chunk @ points.T
        blocks.append(
            scores.argmin(1)[:, None]
            if count == 1
            else np.argpartition(scores, count - 1, axis=1)[:, :count]
        )
    return np.vstack(blocks)


def encode_in_chunks(kernel: WarpedKernel, X: np.ndarray) -> np.ndarray:
    """The bins of a chunk stay in the processor's cache."""
    chunks = np.array_split(X, len(X) // ENCODED_CHUNK_ROWS + 1)
    return np.vstack([kernel.encode_points(chunk.astype(float)) for chunk in chunks])


def _solve_expert(
    kernel: WarpedKernel,
    points: np.ndarray,
    support: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Return the dual coefficients and the constant mean, as ordinary kriging estimates it."""
    y, weights = y[support], weights[support]
    gram = kernel.compute_covariances(points, support, points[support]).astype(float)
    view_diagonal(gram)[:] += kernel.noise / weights + 1e-7 * len(y) ** 0.5 * gram[0, 0]
    duals, mean_duals = np.linalg.solve(gram, np.column_stack([y, np.ones(len(y))])).T
    mean = duals.sum() / mean_duals.sum()
    return duals - mean * mean_duals, float(mean)
