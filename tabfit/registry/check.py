"""The result of one promotion check, and the thresholds that all checks share."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

MIN_ROWS = 30
MIN_GROUPS = 5
SIGNIFICANCE_LEVEL = 0.05
STRICT_SIGNIFICANCE_LEVEL = 0.01


@dataclass(frozen=True)
class Check:
    """Its fields are the keys in the JSON output and in the tags' messages."""

    code: str
    passed: bool
    message: str
    figures: dict[str, Any] = field(default_factory=dict)


def has_enough_rows(row_count: int, groups: np.ndarray | None) -> bool:
    return row_count >= MIN_ROWS and (groups is None or len(np.unique(groups)) >= MIN_GROUPS)
