"""The `tune` section of params.yaml, and drawing points from its search spaces."""

import itertools
import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator
lazy import numpy as np

from tabfit.common.errors import TabfitError
from tabfit.common.settings import Settings

MAX_GRID_POINTS = 10_000
TRIAL_COLUMNS = ["trial", "candidate", "settings", "share_of_rows", "error", "spread"]


class Range(Settings):
    """Uniform from `low` to `high`, or log-uniform."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("needs low below high, and above 0 where log is true.")
        return self

    def compute_quantile(self, fraction: float) -> float:
        low, high = self.low - self.integer / 2, self.high + self.integer / 2
        value = low * (high / low) ** fraction if self.log else low + fraction * (high - low)
        value = round(value) if self.integer else float(f"{value:.4g}")
        return min(max(value, self.low), self.high)


type Space = dict[str, Annotated[list[Any], Field(min_length=1)] | Range]
type Point = dict[str, Any]


class TuneSettings(Settings):
    method: Literal["none", "grid", "random", "halving_grid", "halving_random", "tpe"] = "none"
    trials: PositiveInt = 20
    shortlist: PositiveInt = 2
    spaces: dict[str, Space] = {}


def list_grid_points(space: Space, key: str) -> list[Point]:
    choices = {name: values for name, values in space.items() if isinstance(values, list)}
    if ranges := [name for name in space if name not in choices]:
        raise TabfitError(
            f"params.yaml: a grid needs a list of values for {key}.{ranges[0]}. "
            "List them, or set tune.method to random or tpe."
        )
    if math.prod(map(len, choices.values())) > MAX_GRID_POINTS:
        raise TabfitError(
            f"params.yaml: the grid of {key} has over {MAX_GRID_POINTS:,} points. "
            "List fewer values, or set tune.method to random or tpe."
        )
    return [
        dict(zip(choices, point, strict=True)) for point in itertools.product(*choices.values())
    ]


def draw_random_points(space: Space, count: int, seed: int) -> list[Point]:
    """Return up to `count` distinct points."""
    random = np.random.default_rng(seed)
    points: dict[str, Point] = {}
    for _ in range(20 * count):
        point = {
            name: values.compute_quantile(random.random())
            if isinstance(values, Range)
            else values[random.integers(len(values))]
            for name, values in space.items()
        }
        points.setdefault(repr(point), point)
    return list(points.values())[:count]


def suggest_point(space: Space, trial: Any) -> Point:
    """Return the point that an Optuna trial proposes."""
    return {
        name: values.compute_quantile(trial.suggest_float(name, 0, 1))
        if isinstance(values, Range)
        else values[trial.suggest_categorical(name, range(len(values)))]
        for name, values in space.items()
    }
