"""Reading params.yaml into settings classes, each of which is defined beside its code."""

import copy
import inspect
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PositiveInt, ValidationError, model_validator
lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import YAMLError

from tabfit.common import paths
from tabfit.common.errors import TabfitError, suggest_choice

# For these, scikit-learn reads 1 as a count and 1.0 as a fraction. Here both mean "all".
FRACTION_KEYS = ("max_features", "max_samples")


class Settings(BaseModel):
    """A section of params.yaml. Unknown keys are refused, so a typo cannot pass as a default."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw_settings: Any) -> Any:
        if isinstance(raw_settings, Mapping) and cls.model_config["extra"] == "forbid":
            for key in raw_settings:
                if key not in cls.model_fields:
                    suggestion = suggest_choice(key, cls.model_fields)
                    raise ValueError(f'has no setting "{key}". {suggestion}')
        return raw_settings


class OpenSettings(Settings):
    """Settings whose extra keys are the arguments of an estimator."""

    model_config = ConfigDict(extra="allow")

    @property
    def arguments(self) -> dict[str, Any]:
        """The extra keys. DVC sees no change from 1.0 to 1, so both must mean the same."""
        extras = self.model_extra or {}
        return {key: _normalize_number(key, value) for key, value in extras.items()}

    def apply_changes(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate({**self.model_dump(), **changes})


class ComputeSettings(Settings):
    threads: PositiveInt | None = None
    scheduler: str | None = None  # A Dask scheduler's address, or `local`.


def _normalize_number(key: str, value: Any) -> Any:
    if key in FRACTION_KEYS and value == 1:
        return 1.0
    return int(value) if isinstance(value, float) and value.is_integer() else value


def call_with_settings[T](factory: Callable[..., T], arguments: Mapping[str, Any], key: str) -> T:
    """Call `factory` with the `arguments` of the setting `key`, naming any unknown or missing."""
    signature = inspect.signature(factory)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        parameters = signature.parameters
        for name in arguments:
            if name not in parameters:
                remedy = suggest_choice(name, parameters) if parameters else "Remove it."
                raise TabfitError(f'params.yaml: {key} has no setting "{name}". {remedy}') from None
        raise TabfitError(f"params.yaml: {key} is {error}. Add it.") from None
    return factory(**arguments)


def load_params(path: Path = paths.PARAMS) -> dict[str, Any]:
    """Read the whole file as YAML 1.2, as DVC does. PyYAML would read `1e-05` as text."""
    if not path.is_file():
        raise TabfitError(
            f"There is no {path} here. Go to a project's directory, or make one with `tabfit init`."
        )
    try:
        params = copy.deepcopy(parse_yaml(path.read_text()))
    except YAMLError as error:
        raise TabfitError(f"{path} is not valid YAML. Fix it here:\n{error}") from None
    if not isinstance(params, dict):
        raise TabfitError(f"{path} must hold sections such as `data:` and `split:`.")
    return params


@lru_cache(maxsize=1)
def parse_yaml(text: str) -> Any:
    """It is cached, since a stage reads several sections and a parse takes 25 ms."""
    return YAML(typ="safe", pure=True).load(text)


def parse_settings[S: Settings](section: str, raw_settings: Any, settings_class: type[S]) -> S:
    try:
        return settings_class.model_validate(raw_settings or {})
    except ValidationError as error:
        messages = [_describe_problem(section, problem) for problem in error.errors()]
        raise TabfitError("\n".join(messages)) from None


def read_settings[S: Settings](section: str, settings_class: type[S]) -> S:
    return parse_settings(section, load_params().get(section), settings_class)


def _describe_problem(section: str, problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, (section, *problem["loc"])))
    if problem["type"] == "value_error":
        return f"params.yaml: {key} {problem['ctx']['error']}"
    if problem["type"] == "missing":
        return f"params.yaml: {key} is missing. Add it."
    return f"params.yaml: {key} is {problem['input']!r}. {problem['msg']}."
