"""An average of small multilayer perceptrons, stored as plain arrays."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from tabfit.common.parallel import map_in_threads
from tabfit.common.sampling import sample_indices
from tabfit.common.settings import Settings
from tabfit.learners.binning import QuantileBins
from tabfit.learners.checkpoints import stop_early
from tabfit.learners.costs import COLUMN_COST, estimate_network_cost
from tabfit.learners.optimizers import MuonOptimizer
from tabfit.learners.preprocessing import NumericPreprocessor, PreprocessedPredictor
from tabfit.learners.proxy import compute_importances
from tabfit.learners.task import FitResult, Predictor, Task

BIN_COUNT = 20
IMPORTANCE_EXPONENT = 0.15
TARGET_BIN_COUNT = 8
MAX_EPOCHS = 64
MAX_STEPS = 2500
MAX_ENCODER_ROWS = 20_000
BLOCK_ROWS = 96  # A multiple of every BLAS kernel's tile, so a row's position has no effect.
BLOCKS_PER_CHUNK = 5  # The activations stay in the processor's cache.


@dataclass(frozen=True)
class InputEncoder:
    """Scales columns by their importance, and appends quantile bins of the strongest.

    With the bins, a network can follow sharp changes as easily as a tree does.
    """

    feature_scales: np.ndarray
    bins: QuantileBins

    @classmethod
    def fit(
        cls, X: np.ndarray, y: np.ndarray, preprocessor: NumericPreprocessor, encoded_count: int
    ) -> Self:
        importances = compute_importances(X, y)
        if len(sources := preprocessor.source_columns):  # One-hot columns pool their importance.
            importances = np.bincount(sources, importances)[sources]
        scales = (importances + 1e-4) ** IMPORTANCE_EXPONENT
        strongest = np.argsort(-importances[: len(preprocessor.numeric_columns)])[:encoded_count]
        return cls(scales / np.sqrt(np.mean(scales**2)), QuantileBins.fit(X, strongest, BIN_COUNT))

    @cached_property
    def source_columns(self) -> np.ndarray:
        return np.append(np.arange(len(self.feature_scales)), self.bins.columns)

    def transform(self, X: np.ndarray) -> np.ndarray:
        outputs = np.hstack([X, self.bins.transform(X)])
        outputs *= self.feature_scales[self.source_columns].astype(X.dtype)
        return outputs


@dataclass(frozen=True)
class MLP:
    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def compute_activations(self, X: np.ndarray) -> list[np.ndarray]:
        """Return each layer's input, and then the output."""
        activations = [X]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if len(activations) > 1:
                np.maximum(activations[-1], 0, out=activations[-1])
            activations.append(activations[-1] @ weight)
            activations[-1] += bias
        return activations

    def copy_first_output(self) -> MLP:
        """Return a copy of the network that has only its first output."""
        weights, biases = (
            [array.copy() for array in (*arrays[:-1], arrays[-1][..., :1])]
            for arrays in (self.weights, self.biases)
        )
        return MLP(weights, biases)

    def compute_gradients(
        self, layer_inputs: list[np.ndarray], output_gradient: np.ndarray
    ) -> list[np.ndarray]:
        """Backpropagate, and return the gradients of the weights and then of the biases."""
        weight_gradients, bias_gradients, gradient = [], [], output_gradient
        for layer in reversed(range(len(layer_inputs))):
            weight_gradients.append(layer_inputs[layer].T @ gradient)
            bias_gradients.append(gradient.sum(axis=0))
            if layer:
                gradient = np.dot(gradient, self.weights[layer].T)
                gradient *= layer_inputs[layer] > 0
        return [*reversed(weight_gradients), *reversed(bias_gradients)]


@dataclass(frozen=True)
class MLPEnsemble:
    encoder: InputEncoder
    input_mean: np.ndarray  # Its dtype is that of the arithmetic.
    networks: list[MLP]

    def predict(self, X: np.ndarray) -> np.ndarray:
        # BLAS rounds by a matrix's shape, so all blocks have one shape, also for a single row.
        blocks = np.zeros(
            (math.ceil(len(X) / BLOCK_ROWS), BLOCK_ROWS, len(self.input_mean)),
            self.input_mean.dtype,
        )
        blocks.reshape(-1, blocks.shape[2])[: len(X)] = self.encode_rows(X)
        totals = np.zeros((len(blocks), BLOCK_ROWS, 1))
        for start in range(0, len(blocks), BLOCKS_PER_CHUNK):
            chunk = slice(start, start + BLOCKS_PER_CHUNK)
            for network in self.networks:
                totals[chunk] += network.compute_activations(blocks[chunk])[-1]
        return totals.ravel()[: len(X)] / len(self.networks)

    def encode_rows(self, X: np.ndarray) -> np.ndarray:
        encoded = self.encoder.transform(X.astype(self.input_mean.dtype, copy=False))
        encoded -= self.input_mean
        return encoded


class MLPLearner(Settings):
    hidden_layer_sizes: list[PositiveInt] = [128, 64]
    members: PositiveInt | None = None  # By default these three follow the rows and the preset.
    epochs: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat = 0.01
    weight_decay: NonNegativeFloat = 0.15
    ramped_columns: NonNegativeInt = 3

    def fit(self, task: Task) -> FitResult:
        train = task.train
        preprocessor = NumericPreprocessor.fit(task, compress_tails=True)
        indices = sample_indices(len(train.y), MAX_ENCODER_ROWS)
        sample = preprocessor.transform(train.X[indices])
        encoder = InputEncoder.fit(sample, train.y[indices], preprocessor, self.ramped_columns)
        input_mean = encoder.transform(sample).mean(axis=0).astype(np.float32)
        untrained = MLPEnsemble(encoder, input_mean, [])
        X = np.empty((len(train.y), sample.shape[1]), np.float32)
        for start in range(0, len(X), MAX_ENCODER_ROWS):
            chunk = slice(start, start + MAX_ENCODER_ROWS)
            X[chunk] = preprocessor.transform(train.X[chunk])
        signs = preprocessor.transform_signs(task.monotone_signs)[encoder.source_columns]

        batch_size = self.batch_size or min(max(len(X) // 8, 32), 512)
        batch_count = math.ceil(len(X) / batch_size)
        limit = max(int(min(MAX_EPOCHS, MAX_STEPS / batch_count) * task.effort), 2)
        epoch_count = self.epochs or task.iteration_count or limit

        def combine_networks(networks: Iterable[MLP]) -> Predictor:
            return PreprocessedPredictor(preprocessor, replace(untrained, networks=[*networks]))

        # One network is enough to score a fold. The average of several is a little better.
        final_count = self.members or int(3 * task.effort)
        network_count = final_count if task.is_final or self.members else 1
        runs = [
            itertools.islice(
                self._train_network(X, untrained.encode_rows, signs, task, batch_count, random),
                epoch_count,
            )
            for random in np.random.default_rng(task.seed).spawn(network_count)
        ]
        if task.valid is None or self.epochs or task.iteration_count:
            result = FitResult(combine_networks(map_in_threads(lambda run: [*run][-1], runs)))
        else:
            result = stop_early(map(combine_networks, zip(*runs, strict=True)), task.valid)
        cost = estimate_network_cost(itertools.pairwise([len(signs), *self.hidden_layer_sizes]))
        return replace(result, prediction_cost=COLUMN_COST * X.shape[1] + final_count * cost)

    def _train_network(
        self,
        X: np.ndarray,
        encode_rows: Callable[[np.ndarray], np.ndarray],
        input_signs: np.ndarray,
        task: Task,
        batch_count: int,
        random: np.random.Generator,
    ) -> Iterator[MLP]:
        """Yield the running average of the weights after each epoch.

        Further outputs learn the target's quantile bins, which regularizes the hidden layers.
        """
        y = task.train.y.astype(np.float32)[:, None]
        target_bins = QuantileBins.fit(y, [0], TARGET_BIN_COUNT)
        sizes = [len(input_signs), *self.hidden_layer_sizes, 1 + len(target_bins.columns)]
        shapes = list(itertools.pairwise(sizes))
        network = MLP(
            [random.normal(0, shape[0] ** -0.5, shape).astype(np.float32) for shape in shapes],
            [np.zeros(shape[1], np.float32) for shape in shapes],
        )
        weight_bounds = make_weight_bounds(input_signs, self.hidden_layer_sizes)
        encoded_y = 2 * target_bins.transform(y)
        encoded_y -= encoded_y.mean(axis=0)
        weights = np.ones_like(y)
        if task.train.weights is not None:
            weights[:, 0] = task.train.weights
        optimizer = MuonOptimizer(
            [*network.weights, *network.biases], len(self.hidden_layer_sizes), self.learning_rate
        )
        while True:
            for batch in np.array_split(random.permutation(len(y)), batch_count):
                *layer_inputs, output = network.compute_activations(encode_rows(X[batch]))
                gradient, _ = task.loss.compute_gradients(y[batch], output[:, :1])
                bin_gradient = (output[:, 1:] - encoded_y[batch]) / TARGET_BIN_COUNT
                gradient = np.hstack([gradient, bin_gradient]) * weights[batch] / len(batch)
                optimizer.step(network.compute_gradients(layer_inputs, gradient), self.weight_decay)
                for weight, (lower, upper) in zip(network.weights, weight_bounds, strict=False):
                    weight.clip(lower, upper, out=weight)
                optimizer.update_averages()
            averages = optimizer.averages
            yield MLP(averages[: len(shapes)], averages[len(shapes) :]).copy_first_output()


def make_weight_bounds(
    input_signs: np.ndarray, hidden_layer_sizes: list[int]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each layer's lower and upper bounds, under which the output follows `input_signs`.

    Every other unit is increasing in the constrained inputs, and the rest do not depend on them.
    """
    if not input_signs.any():
        return []
    unit_signs = [input_signs, *(1 - np.arange(size) % 2 for size in [*hidden_layer_sizes, 1])]
    bounds = []
    for sources, targets in itertools.pairwise(unit_signs):
        is_free, direction = sources[:, None] == 0, np.outer(sources, targets)
        lower = np.where(is_free | (direction < 0), -np.inf, 0).astype(np.float32)
        bounds.append((lower, np.where(is_free | (direction > 0), np.inf, 0).astype(np.float32)))
    return bounds
