"""The `data` section of params.yaml."""

import datetime as dt
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from tabfit.common.settings import Settings
from tabfit.io.readers.table import FileSettings
from tabfit.schema.columns import INPUT_ROLES, Role, SentinelValue
from tabfit.schema.quantities import DecimalMark

# `dvc exp run -S` takes "${" for the start of a variable, so params.yaml spells it with a space.
VARIABLE, NO_VARIABLE = "${", "$ {"


class RoleSettings(Settings):
    """Columns by role."""

    number: list[str] = []
    category: list[str] = []
    date: list[str] = []
    text: list[str] = []
    coordinates: Annotated[list[str], Field(max_length=2)] = []
    id: str | None = None
    ignored: list[str] = []

    def list_roles(self) -> list[tuple[str, Role]]:
        """Return each listed column with its role. `id` and `ignored` come last."""
        roles: list[tuple[str, Role]] = [
            (name, role) for role in INPUT_ROLES for name in getattr(self, role)
        ]
        roles += [(self.id, "id")] if self.id else []
        return roles + [(name, "ignored") for name in self.ignored]

    @property
    def is_exhaustive(self) -> bool:
        """Whether the lists of all roles are there, as `init` writes them, and name an input."""
        has_all_lists = self.model_fields_set >= {*INPUT_ROLES, "ignored"}
        return has_all_lists and any(getattr(self, role) for role in INPUT_ROLES)


class Sentinel(Settings):
    value: SentinelValue
    columns: list[str]

    @field_validator("value", mode="before")
    @classmethod
    def _parse_value(cls, value: Any) -> SentinelValue:
        try:
            return float(value)
        except TypeError, ValueError:
            try:
                return dt.date.fromisoformat(str(value)).isoformat()
            except ValueError:
                raise ValueError(f'is "{value}". Give a number, or a date as 9999-12-31.') from None


class FormatSettings(FileSettings):
    """How to read a file whose values leave their format open."""

    decimal: DecimalMark | None = None
    day_first: bool | None = None


class DataSettings(FormatSettings):
    source: str
    query: str | None = None
    target: str
    weight: str | None = None
    sha256: str | None = None
    test_source: str | None = None
    columns: RoleSettings = RoleSettings()
    sentinels: list[Sentinel] = []
    key: list[str] = []
    number_repeats: bool = False
    transaction_date: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _unescape_settings(cls, raw_settings: Any) -> Any:
        return _unescape_variables(raw_settings)

    @model_validator(mode="after")
    def _refuse_query_checksum(self) -> Self:
        if self.query and self.sha256:
            raise ValueError("has a query, and sha256 is for files only. Leave sha256 empty.")
        return self

    @property
    def expected_names(self) -> list[str]:
        """The names that the header should have."""
        return [self.target, *self.columns.number, *self.columns.category]

    @property
    def text_names(self) -> list[str]:
        return [*self.columns.category, *self.columns.text, *filter(None, [self.columns.id])]

    @property
    def test_file_settings(self) -> FileSettings:
        """The settings of the test file. `member` and `sheet` apply to the source only."""
        return FileSettings(encoding=self.encoding, header=self.header)


def _unescape_variables(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unescape_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unescape_variables(item) for item in value]
    return value.replace(NO_VARIABLE, VARIABLE) if isinstance(value, str) else value
