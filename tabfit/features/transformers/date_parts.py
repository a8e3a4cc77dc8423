"""The calendar parts of a date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.features.transformers.base import FitContext, OutputSources, Transformer


def _count_units(days: np.ndarray, unit: str, period: str) -> np.ndarray:
    """Return the 1-based number of the NumPy `unit` within its `period`, such as D within Y."""
    dates = np.floor(np.nan_to_num(days)).astype("datetime64[D]")
    elapsed = dates.astype(f"datetime64[{unit}]") - dates.astype(f"datetime64[{period}]")
    return np.where(np.isnan(days), np.nan, elapsed.astype(float) + 1)


DATE_PARTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "year": lambda days: np.floor(1970 + (days - _count_units(days, "D", "Y") + 183) / 365.25),
    "month": lambda days: _count_units(days, "M", "Y"),
    "day": lambda days: _count_units(days, "D", "M"),
    "day_of_year": lambda days: _count_units(days, "D", "Y"),
    "weekday": lambda days: (np.floor(days) + 3) % 7,  # Monday is 0; 1970 began on a Thursday.
    "hour": lambda days: np.round(days % 1 * 24, 6),
}
DEFAULT_PARTS = ("day_of_year", "weekday", "hour")


@dataclass(eq=False, repr=False)
class DateParts(Transformer):
    """Parts of dates that are given as days since 1970. By default, those that vary."""

    parts: Sequence[str] | None = None
    column_parts_: list[tuple[int, str]] = field(init=False)

    def fit_array(self, X: np.ndarray, context: FitContext) -> None:
        for part in self.parts or ():
            if part not in DATE_PARTS:
                raise TabfitError(
                    f'a date has no part "{part}". {suggest_choice(part, DATE_PARTS)}'
                )
        self.column_parts_ = [
            (column, part)
            for column in range(X.shape[1])
            for part in self.parts or DEFAULT_PARTS
            if self.parts or len(np.unique(DATE_PARTS[part](X[:, column]))) > 1
        ]

    def transform_array(self, X: np.ndarray) -> np.ndarray:
        outputs = [DATE_PARTS[part](X[:, column]) for column, part in self.column_parts_]
        return np.array(outputs).reshape(len(outputs), len(X)).T

    def get_output_sources(self, inputs: Sequence[str]) -> OutputSources:
        return {
            f"{inputs[column]}: {part}": [inputs[column]] for column, part in self.column_parts_
        }
