"""The `split` section of params.yaml."""

import itertools
from typing import Annotated, Self

from pydantic import Field, model_validator

from tabfit.common.errors import suggest_choice
from tabfit.common.settings import Settings

# Each method, with the key that must name a column for it.
METHOD_COLUMN_KEYS = {
    "stratified": "stratify",
    "random": None,
    "hash": None,
    "group": "group",
    "systematic": None,
    "time": "time",
    "file": None,
}


class SplitSettings(Settings):
    method: str = "hash"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.2
    folds: Annotated[int, Field(ge=2)] | None = None
    stratify: str | None = None
    edges: list[float] | None = None
    quantiles: Annotated[int, Field(ge=2)] = 5
    group: str | None = None
    within_groups: Annotated[float, Field(gt=0, le=1)] = 1
    time: str | None = None

    @property
    def is_forward(self) -> bool:
        return self.method in ("time", "file") and self.time is not None

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.method not in METHOD_COLUMN_KEYS:
            suggestion = suggest_choice(self.method, METHOD_COLUMN_KEYS)
            raise ValueError(f'has no method "{self.method}". {suggestion}')
        if (key := METHOD_COLUMN_KEYS[self.method]) and getattr(self, key) is None:
            raise ValueError(f"has the method {self.method}, so split.{key} must name a column.")
        if self.edges and any(low >= high for low, high in itertools.pairwise(self.edges)):
            raise ValueError(f"has the edges {self.edges}. Put them in ascending order.")
        return self
