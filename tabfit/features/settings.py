"""The `preprocess` section of params.yaml."""

from typing import Literal, Self

from pydantic import PositiveFloat, model_validator

from tabfit.common.settings import OpenSettings, Settings
from tabfit.features.target import TargetMethod


class StepSettings(OpenSettings):
    use: str  # A name in the catalog, `auto`, `screen`, or a transformer's import path.
    name: str | None = None
    columns: list[str] | None = None
    keep: bool | None = None

    @property
    def label(self) -> str:
        return self.name or self.use


class RowRule(Settings):
    """A training row is dropped if its value in `column` meets any of the conditions."""

    column: str
    blank: bool = False
    equals: float | str | None = None
    below: float | None = None
    above: float | None = None
    outliers: PositiveFloat | None = None  # Interquartile ranges beyond the quartiles.


class PreprocessSettings(Settings):
    target: TargetMethod | Literal["auto"] = "auto"
    drop_rows: list[RowRule] = []
    outliers: Literal["auto", "keep"] = "auto"
    steps: list[StepSettings] = [StepSettings(use="auto")]
    trend: Literal["auto", "none", "additive", "multiplicative"] = "auto"
    half_life: PositiveFloat | Literal["auto"] | None = "auto"
    increasing: list[str] = []
    decreasing: list[str] = []

    @model_validator(mode="after")
    def _check_constraints(self) -> Self:
        if both := sorted({*self.increasing} & {*self.decreasing}):
            raise ValueError(f'lists "{both[0]}" as increasing and as decreasing. Keep one.')
        return self
