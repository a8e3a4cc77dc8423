"""The target transform: the scale on which a learner sees the target."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

type TargetMethod = Literal["none", "log", "log1p", "root", "standardised"]

# The inverse transform's derivative grows with this power of the target.
EXPONENTS = {"root": 0.5, "log": 1.0}
MIN_SKEWNESS = 0.5


@dataclass(frozen=True)
class TargetTransformer:
    """Under `log_link` the target is only divided by its mean, and a learner outputs its log."""

    method: Literal["none", "log", "root", "standardised", "log_link"] = "none"
    shift: float = 0.0
    mean: float = 0.0
    std: float = 1.0

    @classmethod
    def fit(
        cls,
        y: np.ndarray,
        method: TargetMethod | Literal["log_link"],
        standardize: bool = True,
        weights: np.ndarray | None = None,
    ) -> Self:
        """A log or a root first shifts the targets, if some are outside its domain."""
        if method == "log_link":
            return cls(method, std=float(np.average(y, weights=weights)) or 1.0)
        shift = 0.0
        if method == "log1p":
            method, shift = "log", 1 - min(y.min(), 0)
        elif method == "root":
            shift = max(0.0, -y.min())
        elif method == "log" and y.min() <= 0:
            excesses = y[y > y.min()] - y.min()
            shift = (np.quantile(excesses, 0.05) if len(excesses) else 1) - y.min()
        if not standardize and method != "standardised":
            return cls(method, float(shift))
        transformed = cls(method, shift).transform(y)
        mean = np.average(transformed, weights=weights)
        std = np.sqrt(np.average((transformed - mean) ** 2, weights=weights))
        return cls(method, float(shift), float(mean), float(std) or 1.0)

    @property
    def exponent(self) -> float:
        return EXPONENTS.get(self.method, 0.0)

    def transform(self, y: np.ndarray) -> np.ndarray:
        if self.method == "log":
            y = np.log(np.maximum(y + self.shift, 1e-12))
        elif self.method == "root":
            y = np.sqrt(np.maximum(y + self.shift, 0))
        return (y - self.mean) / self.std

    def inverse_transform(self, outputs: np.ndarray) -> np.ndarray:
        if self.method == "log_link":
            return np.asarray(np.exp(np.minimum(outputs, 200)) * self.std)
        y = outputs * self.std + self.mean
        if self.method == "log":
            return np.exp(np.minimum(y, 200)) - self.shift
        return np.maximum(y, 0) ** 2 - self.shift if self.method == "root" else y


def find_symmetric_method(y: np.ndarray) -> TargetMethod:
    """Return the transform that leaves a non-negative, right-skewed target least skewed."""
    if y.min() < 0 or _compute_skewness(y) <= MIN_SKEWNESS:
        return "none"
    methods: list[TargetMethod] = ["root", "log"]
    transformed = {method: TargetTransformer.fit(y, method).transform(y) for method in methods}
    return min(methods, key=lambda method: abs(_compute_skewness(transformed[method])))


def _compute_skewness(y: np.ndarray) -> float:
    return float(np.mean((y - y.mean()) ** 3) / (y.std() ** 3 + 1e-300))
