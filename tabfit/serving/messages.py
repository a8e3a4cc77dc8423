"""The server's requests and responses, and their limits."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tabfit.modeling.explanations import ExplanationMethod

MAX_BODY_BYTES = 10_000_000
MAX_ROWS = 100_000
MAX_VALUES = 5_000_000  # A row may omit its missing values, so the bytes do not bound these.
MAX_DETAILED_ROWS = 1_000
RETRY_AFTER_SECONDS = 2
JSON_TYPE = "application/json"


class PredictRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    rows: list[dict[str, Any]] = Field(fail_fast=True)
    explain: bool = Field(default=False, description="Add each input's effect on each prediction.")
    comparables: bool = Field(default=False, description="Add the most comparable training rows.")
    echo: bool = Field(default=False, description="Add each input's value as it was read.")

    @property
    def is_detailed(self) -> bool:
        return self.explain or self.comparables


class ComparableDistance(BaseModel):
    distance: float = Field(description="Of the inputs, in standard deviations of the target.")
    map_distance: float | None = Field(description="Between the coordinates, in `map_unit`.")


class Prediction(BaseModel):
    prediction: float
    lower: float
    upper: float
    warnings: str = Field(description="Joined by semicolons. Empty if there are none.")
    base: float | None = Field(
        default=None, description="With the effects, it adds up to the prediction."
    )
    effects: dict[str, float] | None = None
    comparables: list[dict[str, Any]] | None = None
    comparable_distances: list[ComparableDistance] | None = None
    inputs: dict[str, float | str | None] | None = None


class PredictResponse(BaseModel):
    model: str = Field(description="The version, or the file, that made these predictions.")
    predictions: list[Prediction] = Field(description="In the order of the rows.")


class Health(BaseModel):
    status: str = "ok"


class InputDescription(BaseModel):
    name: str
    kind: str = Field(description="number, category, date or text.")
    typical: float | str | None
    importance: float = Field(description="Its fraction of all influence on the predictions.")
    labels: list[str] | None = Field(description="A category's labels, unless they are many.")
    decimal: str = Field(description="The decimal mark of a number that is sent as text.")
    unit: str
    day_first: bool | None = Field(description="The order of day and month, if it is known.")
    range: list[float] | None = Field(
        description="A number's 1st and 99th percentiles in training, if the model has them."
    )


class ModelDescription(BaseModel):
    model: str
    target: str
    inputs: list[InputDescription]
    coordinates: list[str] = Field(description="The inputs whose effects add up to the location's.")
    level: float = Field(description="The fraction of targets that the intervals should cover.")
    explanation_method: ExplanationMethod = Field(description="How `effects` are computed.")
    training_rows: int | None
    refit: bool = Field(description="If true, the metrics are those of the version's first model.")
    metrics: dict[str, dict[str, float | None]] = Field(
        description="cv is out of fold. test is on held-out rows, and known for a version."
    )
    comparables: bool = Field(description="Whether this server gives comparable training rows.")
    comparable_inputs: list[str] = Field(description="The inputs that count most for comparables.")
    map_unit: str | None = Field(description="km, or null for the unit of projected coordinates.")


class Problem(BaseModel):
    message: str
    row: int | None = Field(default=None, description="The index in `rows`, from 0.")
    field: str | None = None


class ErrorResponse(BaseModel):
    detail: list[Problem]


@dataclass(eq=False)
class RequestError(Exception):
    """A request that gets an error status and no prediction."""

    status: int
    problems: list[Problem]

    @classmethod
    def from_message(cls, status: int, message: str) -> RequestError:
        return cls(status, [Problem(message=message)])

    @classmethod
    def make_overload_error(cls) -> RequestError:
        return cls.from_message(503, f"The server is busy. Try again in {RETRY_AFTER_SECONDS} s.")
