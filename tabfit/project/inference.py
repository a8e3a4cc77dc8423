"""What `init` infers for a table: the row key, the split, and the audit's automatic fixes."""

from dataclasses import dataclass, field, replace

import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_exact, format_names
from tabfit.evaluation.audit import AuditFinding, run_audit
from tabfit.evaluation.audit.distributions import find_constant_columns
from tabfit.evaluation.audit.leaks import find_leaks
from tabfit.evaluation.audit.overlap import has_chance_duplicates
from tabfit.evaluation.audit.sentinels import find_sentinels
from tabfit.evaluation.audit.transactions import find_transaction_date
from tabfit.project.split_choice import (
    NO_REQUEST,
    SplitRequest,
    choose_group_column,
    choose_split,
    convert_panel_id,
)
from tabfit.schema.columns import UNIT_SUFFIX, Schema, SentinelValue
from tabfit.schema.keys import hash_columns
from tabfit.schema.settings import DataSettings, RoleSettings, Sentinel
from tabfit.schema.table import TypedTable
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings


@dataclass(frozen=True)
class Choices:
    table: TypedTable
    split: SplitSettings
    findings: list[AuditFinding]

    def complete_settings(self, settings: DataSettings) -> DataSettings:
        """Return the settings from which the download stage infers exactly this schema."""
        schema = self.table.schema
        columns = get_roles(schema)
        sentinels = [Sentinel(value=v, columns=names) for v, names in schema.sentinels.items()]
        return settings.model_copy(
            update={
                "columns": columns,
                "sentinels": sentinels,
                "key": [] if columns.id else list(schema.key),
                "number_repeats": schema.number_repeats,
                "transaction_date": schema.transaction_date,
            }
        )


@dataclass(frozen=True)
class _Fixes:
    sentinels: dict[SentinelValue, list[str]] = field(default_factory=dict)
    leaking_columns: list[str] = field(default_factory=list)
    constant_columns: list[str] = field(default_factory=list)
    transaction_date: str | None = None


def get_roles(schema: Schema) -> RoleSettings:
    roles = {role: schema.get_names(role) for role in ("number", "category", "date", "text")}
    return RoleSettings(
        **roles,
        coordinates=list(schema.coordinates),
        id=next(iter(schema.get_names("id")), None),
        ignored=schema.get_names("ignored"),
    )


def infer_choices(
    table: TypedTable,
    external_test: pd.DataFrame | None,
    *,
    partitioned: bool,
    request: SplitRequest = NO_REQUEST,
    metric: str = "rmse",
) -> Choices:
    """Infer the fixes, the key and the split, and audit the result.

    Only training rows decide a fix, but a fix can change the key and so the training rows. The
    first iteration therefore determines the key, and the second finds the fixes under its split.
    """
    if external_test is not None:
        return _audit_choices(
            *infer_training_choices(table, request, external_test), external_test, metric
        )
    time = None if partitioned else request.choose_time(table)
    table = convert_panel_id(table, time)
    fixes, audited_index = _Fixes(), None
    for _ in range(2):
        key = _choose_key(table, fixes)
        fixed_table = _set_key(_apply_fixes(table, fixes), key, partitioned)
        split = choose_split(fixed_table, request, time, partitioned)
        test_index = split_table(fixed_table.frame, fixed_table.schema, split).test.index
        train = table.frame.drop(index=test_index)
        if audited_index is None or not audited_index.equals(train.index):
            fixes, audited_index = _find_automatic_fixes(replace(table, frame=train)), train.index
            fixes = replace(fixes, transaction_date=None) if partitioned else fixes
    return _audit_choices(
        _set_key(_apply_fixes(table, fixes), key, partitioned), split, None, metric
    )


def infer_training_choices(
    table: TypedTable,
    request: SplitRequest = NO_REQUEST,
    external_test: pd.DataFrame | None = None,
) -> tuple[TypedTable, SplitSettings]:
    """Infer the same choices for a table that has training rows only."""
    time = request.choose_time(table, external_test)
    table = convert_panel_id(table, time)
    fixes = _find_automatic_fixes(table)
    key = _choose_key(table, fixes)
    fixed_table = _set_key(_apply_fixes(table, fixes), key, partitioned=False)
    group = choose_group_column(fixed_table.frame, fixed_table.schema)
    return fixed_table, SplitSettings(method="file", group=group, time=time)


def _audit_choices(
    table: TypedTable, settings: SplitSettings, external_test: pd.DataFrame | None, metric: str
) -> Choices:
    split = split_table(table.frame, table.schema, settings, external_test)
    _require_regression_target(split.train[table.schema.target])
    findings = run_audit(split.train, split.test, table.schema, settings, metric=metric)
    return Choices(table, settings, findings)


def _find_automatic_fixes(train: TypedTable) -> _Fixes:
    """Return the fixes that are certain. None overrides a role that the user gave."""
    sentinels = find_sentinels(train.frame, train.schema, certain=True)
    train = _apply_fixes(train, _Fixes(sentinels))
    inputs = train.schema.input_names
    constant_columns = find_constant_columns(train.frame, inputs)
    if not (varying_inputs := {*inputs} - {*constant_columns}):
        raise TabfitError(f"There is nothing to predict from: {format_names(inputs)} never varies.")
    exact_leaks = [leak for leak in find_leaks(train.frame, train.schema) if leak.is_exact]
    leaking_columns = [
        name for leak in exact_leaks for name in leak.leaking_columns if name in varying_inputs
    ]
    if varying_inputs <= {*leaking_columns}:  # The formula is then the function to be learned.
        leaking_columns = []
    return _Fixes(
        sentinels,
        [name for name in leaking_columns if name not in train.listed_names],
        [name for name in constant_columns if name not in train.listed_names],
        find_transaction_date(train.frame, train.schema),
    )


def _apply_fixes(table: TypedTable, fixes: _Fixes) -> TypedTable:
    table = table.mask_sentinels(fixes.sentinels)
    ignored_names = {*fixes.leaking_columns, *fixes.constant_columns}
    ignored_names |= {name + UNIT_SUFFIX for name in ignored_names}
    columns = [
        replace(column, role="ignored") if column.name in ignored_names else column
        for column in table.schema.columns
    ]
    schema = replace(table.schema, columns=tuple(columns), transaction_date=fixes.transaction_date)
    if len(schema.get_names("coordinates")) == 1:
        columns = [replace(c, role="number") if c.role == "coordinates" else c for c in columns]
        schema = replace(schema, columns=tuple(columns))
    if not schema.get_names("coordinates"):
        schema = replace(schema, coordinates=())
    return replace(table, schema=schema)


def _choose_key(table: TypedTable, fixes: _Fixes) -> list[str]:
    """Return the id, or else the inputs that depend neither on the target nor on a fix."""
    frame, inputs = table.frame, table.schema.input_names
    if ids := table.schema.get_names("id"):
        return ids
    excluded = {*fixes.leaking_columns, *find_constant_columns(frame, inputs)}
    key = [name for name in inputs if name not in excluded] or inputs
    sentinel_columns = {name for names in fixes.sentinels.values() for name in names}
    stable_key = [name for name in key if name not in sentinel_columns]
    if stable_key in ([], key):
        return key
    is_selective = _count_distinct(frame, stable_key) >= 0.99 * _count_distinct(frame, key)
    return stable_key if is_selective else key


def _count_distinct(frame: pd.DataFrame, names: list[str]) -> int:
    return len(pd.unique(hash_columns(frame, names)))


def _set_key(table: TypedTable, key: list[str], partitioned: bool) -> TypedTable:
    key = table.schema.get_key_names(key)
    can_number = not (table.schema.get_names("id") or partitioned)
    number_repeats = can_number and has_chance_duplicates(hash_columns(table.frame, key))
    schema = replace(table.schema, key=tuple(key), number_repeats=number_repeats)
    return replace(table, schema=schema)


def _require_regression_target(target: pd.Series) -> None:
    if len(values := sorted(target.unique())) <= 2:
        description = "a class label" if len(values) == 2 else "constant"
        raise TabfitError(
            f'The target "{target.name}" holds only {" and ".join(map(format_exact, values))}, so '
            f"it is {description}. tabfit does regression: choose another column as the target."
        )
