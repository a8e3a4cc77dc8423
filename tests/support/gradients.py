"""Numerical gradients, to check hand-written ones against."""

import numpy as np


def estimate_gradient(compute_value, parameter, step=1e-6):
    """Return central differences by each element of `parameter`, which is varied in place."""
    gradient = np.zeros(parameter.shape)
    for index in np.ndindex(parameter.shape):
        original = parameter[index]
        parameter[index] = original + step
        upper = compute_value()
        parameter[index] = original - step
        gradient[index] = (upper - compute_value()) / (2 * step)
        parameter[index] = original
    return gradient
