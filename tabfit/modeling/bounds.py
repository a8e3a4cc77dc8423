"""The range that the target cannot leave."""

import numpy as np

from tabfit.metrics.objectives import Objective

MIN_POSITIVE_FRACTION = 0.001  # Of the mean target.
MIN_POINT_MASS_FRACTION = 0.01
MIN_POINT_MASS_ROWS = 10


def find_target_bounds(y: np.ndarray, objective: Objective) -> tuple[float, float]:
    """An extreme value with a point mass is a bound. So is zero, for a non-negative target."""

    def is_point_mass(value: float) -> bool:
        min_count = max(MIN_POINT_MASS_FRACTION * len(y), MIN_POINT_MASS_ROWS)
        return bool(np.sum(y == value) >= min_count)

    minimum, maximum = float(y.min()), float(y.max())
    default_lower = 0.0 if minimum >= 0 else -np.inf
    lower = minimum if is_point_mass(minimum) else default_lower
    if objective.needs_positive_predictions:
        lower = max(lower, MIN_POSITIVE_FRACTION * float(y.mean()))
    return lower, maximum if is_point_mass(maximum) else np.inf
