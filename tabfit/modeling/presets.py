"""How much effort the defaults spend."""

from dataclasses import dataclass
from typing import Any, Literal

type PresetName = Literal["fast", "default", "best"]
type Candidates = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Preset:
    effort: float
    folds: int | None
    candidates: Candidates


# Beyond these row counts, the candidates that have them cost more time than they gain.
SMALL_TABLE_ROWS, MEDIUM_TABLE_ROWS, LARGE_TABLE_ROWS = 3000, 10_000, 25_000
MAX_KERNEL_ROWS = 400_000

CORE: Candidates = {
    "xgboost": {"learner": "xgboost", "max_depth": 6},
    "network": {"learner": "network"},
    "kernel": {"learner": "kernel", "up_to_rows": MAX_KERNEL_ROWS},
}
PORTFOLIO: Candidates = CORE | {
    "deep_kernel": {
        "learner": "kernel",
        "bins": 24,
        "hidden_units": 48,
        "up_to_rows": SMALL_TABLE_ROWS,
    },
    "lightgbm": {"learner": "lightgbm", "up_to_rows": LARGE_TABLE_ROWS},
    "smooth_network": {
        "learner": "network",
        "weight_decay": 0.8,
        "ramped_columns": 0,
        "up_to_rows": LARGE_TABLE_ROWS,
    },
    "extra_trees": {"learner": "extra_trees", "up_to_rows": MEDIUM_TABLE_ROWS},
    "shallow_xgboost": {"learner": "xgboost", "max_depth": 3, "up_to_rows": MEDIUM_TABLE_ROWS},
}
EXTENDED: Candidates = PORTFOLIO | {
    "deep_kernel": PORTFOLIO["deep_kernel"] | {"up_to_rows": MAX_KERNEL_ROWS},
    "deep_network": {
        "learner": "network",
        "hidden_layer_sizes": [256, 256, 128],
        "members": 1,
        "weight_decay": 0.1,
        "ramped_columns": 0,
    },
}

PRESETS = {
    "fast": Preset(0.5, 2, CORE),
    "default": Preset(1, None, PORTFOLIO),
    "best": Preset(2, None, EXTENDED),
}
