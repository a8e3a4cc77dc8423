"""The `kernel` learner's covariance function, with learnt input warps and a learnt metric."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabfit.learners.binning import QuantileBins
from tabfit.learners.covariance import (
    Parameters,
    backpropagate_distances,
    backpropagate_exponential,
    compute_distances,
    compute_gram_gradient,
    view_diagonal,
)
lazy from tabfit.learners.compiled.covariances import compute_covariances

MAX_WARPED_COLUMNS = 16
INITIAL_VARIANCES = (1, 0.3)
IMPORTANCE_EXPONENT = 0.15
MIN_NOISE = 1e-4
INITIAL_HIDDEN_NORM = 1.5  # Of each hidden unit's weights.
LEARNING_RATES = {
    "gains": 0.15,
    "smooth_scales": 0.1,
    "smooth_bins": 0.1,
    "mixing": 0.03,
    "hidden_weights": 0.03,
    "output_weights": 0.01,
    "rough_scales": 0.1,
    "rough_bins": 0.1,
}
# The precision of each parameter's Gaussian prior, around its initial value.
PRIOR_PRECISIONS = {
    "gains": 0.1,
    "smooth_scales": 1.2,
    "smooth_bins": 4,
    "mixing": 100,
    "hidden_weights": 10,
    "output_weights": 400,
    "rough_scales": 1.2,
    "rough_bins": 4,
}


@dataclass(frozen=True)
class WarpedKernel:
    """The sum of a smooth and a rough term, over columns that are sorted by importance.

    The smooth term is Matérn-3/2. It warps each leading column by an increasing piecewise-linear
    function, and then mixes those columns linearly. A layer of tanh units, if there is one, then
    displaces each point, so that the metric can differ between regions. The rough term is
    exponential, on the bins themselves, so it follows steps along one column as trees do.
    """

    bins: QuantileBins
    smooth_scales: np.ndarray  # Of each column, and then of each bin.
    mixing: np.ndarray
    hidden_weights: np.ndarray  # From the leading columns, and then from a constant.
    output_weights: np.ndarray
    rough_scales: np.ndarray  # Of each column after the leading ones, and then of each bin.
    log_variances: np.ndarray  # Of the smooth and the rough term.
    noise: float

    @classmethod
    def from_importances(
        cls,
        X: np.ndarray,
        importances: np.ndarray,
        bin_count: int,
        hidden_count: int,
        random: np.random.Generator,
    ) -> Self:
        """Return the kernel that a fit starts from."""
        warped_count = min(MAX_WARPED_COLUMNS, X.shape[1])
        bins = QuantileBins.fit(X, range(warped_count), bin_count)
        scales = (importances + 1e-3) ** IMPORTANCE_EXPONENT
        scales /= np.sqrt(X.var(axis=0) @ scales**2 + 1e-12)
        linear_fractions = np.where(np.arange(X.shape[1]) < warped_count, 0.3, 1)
        bin_scales, bin_counts = scales[bins.columns], np.bincount(bins.columns)[bins.columns]
        return cls(
            bins,
            1.15 * np.append(linear_fractions * scales, 0.7 * bin_scales * bins.widths),
            np.eye(warped_count),
            random.normal(
                0, INITIAL_HIDDEN_NORM / (warped_count + 1) ** 0.5, (warped_count + 1, hidden_count)
            ),
            np.zeros((hidden_count, warped_count)),
            0.47 * np.append(scales[warped_count:], bin_scales * np.sqrt(3 / bin_counts)),
            log_variances=np.log(INITIAL_VARIANCES),
            noise=0.1,
        )

    def create_parameters(self) -> Parameters:
        """Return the changes that leave this kernel as it is. All but the matrices are logs."""
        column_count, bin_count = self._column_count, len(self.bins.columns)
        shapes: dict[str, int | tuple[int, ...]] = {
            "gains": 4,  # Of all smooth scales, all rough scales, the rough variance and the noise.
            "smooth_scales": column_count,
            "smooth_bins": bin_count,
            "mixing": self.mixing.shape,
            "hidden_weights": self.hidden_weights.shape,
            "output_weights": self.output_weights.shape,
            "rough_scales": column_count,
            "rough_bins": bin_count,
        }
        return {name: np.zeros(shape) for name, shape in shapes.items()}

    def apply_parameters(self, parameters: Parameters) -> WarpedKernel:
        def compute_factors(term: str, gain: float) -> np.ndarray:
            logs = parameters[f"{term}_scales"] + gain
            return np.exp(np.append(logs, logs[self.bins.columns] + parameters[f"{term}_bins"]))

        smooth_gain, rough_gain, variance_gain, noise_gain = parameters["gains"]
        return WarpedKernel(
            self.bins,
            self.smooth_scales * compute_factors("smooth", smooth_gain),
            self.mixing + parameters["mixing"],
            self.hidden_weights + parameters["hidden_weights"],
            self.output_weights + parameters["output_weights"],
            self.rough_scales * compute_factors("rough", rough_gain)[len(self.mixing) :],
            self.log_variances + np.array([0, variance_gain]),
            float(MIN_NOISE + (self.noise - MIN_NOISE) * np.exp(2 * noise_gain)),
        )

    def embed_rows(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the points between which the smooth and the rough term measure distance."""
        encoded = self.bins.transform(X)
        rough = np.concatenate([X[..., len(self.mixing) :], encoded], axis=-1)
        rough *= self.rough_scales
        return self.embed_smooth(X, encoded), rough

    def embed_smooth(self, X: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        points = self._warp_columns(X, encoded)
        leading = points[..., : len(self.mixing)]
        leading @= self.mixing.astype(X.dtype)
        leading += self._compute_hidden_layer(X)[1] @ self.output_weights.astype(X.dtype)
        return points

    def encode_points(self, X: np.ndarray) -> np.ndarray:
        """Return `embed_rows`' smooth point and then its rough one, for `compute_covariances`.

        Four axes replace the bins of a column. Within one bin, the distance is along the first, and
        the second names the bin. Across bins, its square is the gap between two intervals, whose
        ends are the other axes.
        """
        encoded, warped_count = self.bins.transform(X), len(self.mixing)
        linear_scales, bin_scales = np.split(self.rough_scales, [X.shape[1] - warped_count])
        positions, bins, centers = (self._sum_bins(encoded, bin_scales**p) for p in (1, 0, 2))
        lower = self._sum_bins(encoded**2, bin_scales**2)
        binned = np.stack([positions, np.floor(bins), lower, 2 * centers - lower], axis=2)
        smooth, linear = self.embed_smooth(X, encoded), X[:, warped_count:] * linear_scales
        return np.hstack(
            [smooth, linear, binned.reshape(len(X), 4 * warped_count)], dtype=np.float32
        )

    def compute_covariances(
        self,
        points: np.ndarray,
        indices: np.ndarray,
        queries: np.ndarray,
        coefficients: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return those of the `points` at `indices` with each query, or their weighted sum."""
        axis_limits = self._column_count, 2 * self._column_count - len(self.mixing)
        return compute_covariances(
            queries, points, indices, np.exp(self.log_variances), axis_limits, coefficients
        )

    def compute_gradients(
        self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, likelihood_weight: float
    ) -> Parameters:
        """Differentiate the score of blocks of shape (blocks, rows, columns)."""
        (smooth, rough), encoded = self.embed_rows(X), self.bins.transform(X)
        smooth_distances = compute_distances(smooth, smooth)
        rough_distances = compute_distances(rough, rough)
        decay = np.exp(self.log_variances[0] - smooth_distances)
        rough_term = np.exp(self.log_variances[1] - rough_distances)
        gram = (1 + smooth_distances) * decay + rough_term
        view_diagonal(gram)[:] += self.noise / weights
        gram_gradient = compute_gram_gradient(gram, y, likelihood_weight)

        rough_term *= gram_gradient
        rough_gradient = backpropagate_exponential(rough, rough_distances, rough_term) * rough
        point_gradient = backpropagate_distances(smooth, gram_gradient * decay)
        warped_count = len(self.mixing)
        leading = point_gradient[..., :warped_count]
        inputs, activations = self._compute_hidden_layer(X)
        hidden_gradient = leading @ self.output_weights.T * (1 - activations**2)
        matrix_gradients = {
            "mixing": self._warp_columns(X, encoded)[..., :warped_count].mT @ leading,
            "hidden_weights": inputs.mT @ hidden_gradient,
            "output_weights": activations.mT @ leading,
        }
        leading[:] = leading @ self.mixing.T
        products = [point_gradient * X, point_gradient[..., self.bins.columns] * encoded]
        scale_gradients = {
            "smooth": np.concatenate(products, axis=-1).sum(axis=(0, 1)) * self.smooth_scales,
            "rough": np.append(np.zeros(warped_count), rough_gradient.sum(axis=(0, 1))),
        }
        noise_gradient = (
            2 * (self.noise - MIN_NOISE) * np.sum(view_diagonal(gram_gradient) / weights)
        )
        gains = [*map(np.sum, scale_gradients.values()), rough_term.sum(), noise_gradient]
        gradients = {name: gradient.sum(axis=0) for name, gradient in matrix_gradients.items()}
        gradients["gains"] = np.array(gains)
        for term, gradient in scale_gradients.items():
            by_column, by_bin = np.split(gradient, [self._column_count])
            gradients[f"{term}_bins"] = by_bin
            gradients[f"{term}_scales"] = by_column + np.bincount(
                self.bins.columns, by_bin, self._column_count
            )
        return gradients

    @property
    def axis_count(self) -> int:
        """The width of the output of `encode_points`."""
        return 2 * self._column_count + 3 * len(self.mixing)

    @property
    def _column_count(self) -> int:
        return len(self.smooth_scales) - len(self.bins.columns)

    def _compute_hidden_layer(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the layer's inputs and its activations."""
        inputs = np.insert(X[..., : len(self.mixing)], len(self.mixing), 1, axis=-1)
        return inputs, np.tanh(inputs @ self.hidden_weights.astype(X.dtype))

    def _warp_columns(self, X: np.ndarray, encoded: np.ndarray) -> np.ndarray:
        column_scales, bin_scales = np.split(
            self.smooth_scales.astype(X.dtype), [self._column_count]
        )
        warped: np.ndarray = X * column_scales
        warped[..., : len(self.mixing)] += self._sum_bins(encoded, bin_scales)
        return warped

    def _sum_bins(self, encoded: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of each warped column's bins."""
        membership = self.bins.columns[:, None] == np.arange(len(self.mixing))
        return encoded @ (membership * weights[:, None])
