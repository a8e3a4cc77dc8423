"""Log, root and power transforms."""

from dataclasses import dataclass, field

import numpy as np

from tabfit.features.transformers.base import FitContext, Transformer


@dataclass(eq=False, repr=False)
class PowerTransformer(Transformer):
    """Raise to `exponent`, keeping the sign. An exponent of 0 takes the log.

    A column that was not all positive in training gets the signed log of 1 + |x|.
    """

    exponent: float = 0.5
    minima_: np.ndarray = field(init=False)

    @property
    def is_monotonic(self) -> bool:  # type: ignore[override]
        return self.exponent >= 0

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        self.minima_ = np.fmin.reduce(X, axis=0)
        # A value of 0 or less gets the log of the minimum, which must keep a constrained order.
        is_constrained = np.array([context.get_sign(column) != 0 for column in range(X.shape[1])])
        self.minima_[is_constrained & (self.minima_ > 0)] = np.nextafter(0, 1)

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self.exponent:
                return np.asarray(np.sign(X) * np.abs(X) ** self.exponent)
            logs = np.log(np.where(X <= 0, self.minima_, X))
            return np.where(self.minima_ > 0, logs, np.sign(X) * np.log1p(np.abs(X)))
