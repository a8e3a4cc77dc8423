"""The networks' optimizer: Muon for the hidden layers' matrices, and Adam for the rest."""

import numpy as np

WARMUP_STEPS = 25
# Three steep polynomials train about as well as Muon's usual five, which dominate a small batch.
NEWTON_SCHULZ_COEFFICIENTS = ((4.57, -11.1, 7.9), (3.6, -3.0, 0.7), (2.6, -1.9, 0.43))
AVERAGING = 6  # The running average spans about the last 1 / AVERAGING of the steps.


class MuonOptimizer:
    """Updates `parameters` in place. Their `averages` do the work of a decaying learning rate."""

    def __init__(
        self, parameters: list[np.ndarray], hidden_layer_count: int, learning_rate: float
    ) -> None:
        """The hidden layers' matrices come first in `parameters`."""
        self.parameters, self.hidden_layer_count = parameters, hidden_layer_count
        self.averages = [parameter.copy() for parameter in parameters]
        self.learning_rate = learning_rate
        self.first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self.second_moments = [np.zeros_like(parameter) for parameter in parameters]
        self.step_index = 0

    def step(self, gradients: list[np.ndarray], weight_decay: float) -> None:
        self.step_index += 1
        rate = self.learning_rate * min(self.step_index / WARMUP_STEPS, 1)
        for index, (parameter, gradient) in enumerate(zip(self.parameters, gradients, strict=True)):
            first_moment, second_moment = self.first_moments[index], self.second_moments[index]
            gradient += 1e-12  # Dead units would decay into subnormal numbers, which are slow.
            first_moment += 0.1 * (gradient - first_moment)
            parameter *= 1 - rate * weight_decay
            if index < self.hidden_layer_count and min(parameter.shape) > 1:
                direction = orthogonalize_matrix(9 * first_moment + gradient)  # Nesterov momentum.
                parameter -= 0.2 * rate * max(parameter.shape) ** 0.5 * direction
            else:
                second_moment += 0.02 * (gradient * gradient - second_moment)
                corrected_rate = rate * (1 - 0.98**self.step_index) ** 0.5
                parameter -= corrected_rate * first_moment / (np.sqrt(second_moment) + 1e-8)

    def update_averages(self) -> None:
        fraction = AVERAGING / (self.step_index + AVERAGING - 1)
        for average, parameter in zip(self.averages, self.parameters, strict=True):
            average += fraction * (parameter - average)


def orthogonalize_matrix(matrix: np.ndarray) -> np.ndarray:
    """Bring all but the smallest singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for linear, cubic, quintic in NEWTON_SCHULZ_COEFFICIENTS:
        gram = matrix @ matrix.T
        matrix = linear * matrix + (quintic * gram @ gram + cubic * gram) @ matrix
    return matrix
