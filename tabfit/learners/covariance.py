"""The likelihood of a Gaussian process, for both the `kernel` learner and spatial kriging."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

lazy from tabfit.learners.compiled.kriging import solve_kriging_systems

# Independent sets of rows: points of shape (sets, rows, axes) and values of shape (sets, rows).
type Blocks = tuple[np.ndarray, np.ndarray]
type Parameters = dict[str, np.ndarray]

MIN_NOISE = 1e-3
LEARNING_RATE = 0.2


@dataclass(frozen=True)
class Covariance:
    """exp(-distance) between scaled points, plus `noise` on the diagonal."""

    scales: np.ndarray
    noise: float

    @classmethod
    def fit(
        cls, draw_blocks: Callable[[], Blocks], initial_scales: np.ndarray, step_count: int
    ) -> Self:
        """Maximise the likelihood, on new blocks at each step."""
        parameters = maximize_with_adam(
            lambda parameters: cls._from_logs(parameters)._compute_gradients(*draw_blocks()),
            {"scales": np.log(initial_scales), "noise": np.log([0.1])},
            {"scales": LEARNING_RATE, "noise": LEARNING_RATE},
            step_count,
        )
        return cls._from_logs(parameters)

    def compute_kriging_weights(
        self, queries: np.ndarray, points: np.ndarray, neighbors: np.ndarray, is_valid: np.ndarray
    ) -> np.ndarray:
        """Return each query's ordinary kriging weights for the `points` that are its `neighbors`.

        A neighbor that is not `is_valid` gets the weight 0.
        """
        simple_weights, mean_weights = solve_kriging_systems(
            queries,
            points,
            neighbors,
            self.scales.astype(float),
            np.where(is_valid, self.noise, 1e9),
        )
        multiplier = (1 - simple_weights.sum(1)) / mean_weights.sum(1)
        return np.asarray((simple_weights + mean_weights * multiplier[:, None]) * is_valid)

    @classmethod
    def _from_logs(cls, logs: Parameters) -> Self:
        return cls(np.exp(logs["scales"]), MIN_NOISE + float(np.exp(logs["noise"][0])))

    def _compute_gradients(self, points: np.ndarray, values: np.ndarray) -> Parameters:
        points = points * self.scales
        distances = compute_distances(points, points)
        kernel = np.exp(-distances)
        gram_gradient = compute_gram_gradient(kernel + self.noise * np.eye(values.shape[1]), values)
        point_gradient = backpropagate_exponential(points, distances, gram_gradient * kernel)
        return {
            "scales": (point_gradient * points).sum(axis=(0, 1)),
            "noise": view_diagonal(gram_gradient).sum() * np.array([self.noise - MIN_NOISE]),
        }


def compute_gram_gradient(
    gram: np.ndarray, values: np.ndarray, likelihood_weight: float = 1
) -> np.ndarray:
    """Differentiate the blocks' score by each element of their Gram matrices.

    The score mixes the log-likelihood per row with the negative log of the leave-one-out RMSE.
    The first is steadier on few rows, and the second tolerates a kernel that is not the true one.
    Each block's mean, and the variance that all blocks share, are profiled out.
    """
    precision = np.linalg.inv(gram)
    row_sums = precision.sum(axis=2, keepdims=True)
    precision -= row_sums * (row_sums.mT / row_sums.sum(axis=1, keepdims=True))
    duals = precision @ values[:, :, None]
    variance = max(np.sum(duals[:, :, 0] * values) / (values.size - len(values)), 1e-30)
    gradient: np.ndarray = (duals * (duals.mT / variance) - precision) / (2 * values.size)
    if likelihood_weight == 1:
        return gradient
    diagonal = view_diagonal(precision)[:, :, None]
    residuals = duals / diagonal
    cross_term = (precision @ (residuals / diagonal)) * duals.mT
    scaled_precision = precision * (np.abs(residuals) / np.sqrt(diagonal)).mT
    loo_gradient = (cross_term + cross_term.mT) / 2 - scaled_precision @ scaled_precision.mT
    loo_gradient /= max(np.sum(residuals**2), 1e-30)
    return np.asarray(likelihood_weight * gradient + (1 - likelihood_weight) * loo_gradient)


def backpropagate_distances(points: np.ndarray, pair_weights: np.ndarray) -> np.ndarray:
    """Differentiate `-sum(pair_weights * distances**2) / 2` by `points`. Weights are symmetric."""
    return np.asarray(2 * (pair_weights @ points - pair_weights.sum(-1, keepdims=True) * points))


def backpropagate_exponential(
    points: np.ndarray, distances: np.ndarray, log_kernel_gradient: np.ndarray
) -> np.ndarray:
    """Return the gradient of `points` under exp(-distance), which has none at distance 0."""
    divisors = np.where(distances > 2e-5, distances, np.inf)
    return backpropagate_distances(points, log_kernel_gradient / divisors)


def maximize_with_adam(
    compute_gradients: Callable[[Parameters], Parameters],
    initial: Parameters,
    learning_rates: dict[str, float],
    step_count: int,
) -> Parameters:
    """The learning rates fall linearly to zero over the second half of the steps."""
    parameters = {name: value.copy() for name, value in initial.items()}
    moments = {name: np.zeros((2, *value.shape)) for name, value in initial.items()}
    for step in range(1, step_count + 1):
        schedule = min(2 * (1 - step / (step_count + 1)), 1)
        for name, gradient in compute_gradients(parameters).items():
            first, second = moments[name]
            first += 0.3 * (gradient - first)
            second += 0.1 * (gradient**2 - second)
            magnitude = np.sqrt(second / (1 - 0.9**step)) + 1e-9
            parameters[name] += learning_rates[name] * schedule * first / magnitude
    return parameters


def compute_squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the square of each distance from `a`'s rows to `b`'s. Leading axes are batch axes."""
    squares: np.ndarray = (-2 * a) @ b.mT
    squares += np.einsum("...a,...a->...", a, a)[..., :, None]
    squares += np.einsum("...a,...a->...", b, b)[..., None, :]
    return squares


def compute_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = compute_squared_distances(a, b)
    # The floor hides the rounding error of a zero distance, which the root would magnify.
    return np.sqrt(np.maximum(squares, 1e-10, out=squares), out=squares)


def view_diagonal(matrices: np.ndarray) -> np.ndarray:
    return np.einsum("...ii->...i", matrices)
