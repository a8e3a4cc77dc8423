"""Resolving the options of `init` against the table, and printing what was inferred."""

from collections.abc import Collection, Iterator

import pandas as pd

from tabfit.common.errors import TabfitError, suggest_choice
from tabfit.common.formatting import format_names
from tabfit.common.terminal import print_table
from tabfit.evaluation.audit import print_findings
from tabfit.evaluation.audit.finding import format_setting
from tabfit.io.readers.header import normalize_name
from tabfit.project.inference import Choices, infer_choices
from tabfit.project.options import ModelOptions
from tabfit.project.split_choice import SplitRequest
from tabfit.schema.columns import INPUT_ROLES, Role, find_columns
from tabfit.schema.new_files import name_columns, parse_test_table
from tabfit.schema.reading_report import describe_reading
from tabfit.schema.settings import DataSettings, RoleSettings
from tabfit.schema.table import TypedTable

SPLIT_DESCRIPTIONS = {
    "hash": "by a hash of {key}, so a refreshed table keeps its old test rows",
    "group": 'by group, since "{group}" repeats',
    "file": "the test rows are those of the test file",
    "time": 'the latest rows by "{time}" are held out, and validation runs forward in time. If new '
    "rows will lie among the old dates instead, use --split hash",
    "stratified": "at random, within bins of the target",
    "random": "at random",
    "systematic": "at even steps through the table",
}


def infer_project_choices(
    table: TypedTable, raw_test: pd.DataFrame | None, partitioned: bool, options: ModelOptions
) -> Choices:
    request = SplitRequest(options.split, options.time)
    if raw_test is None:
        return infer_choices(
            table, None, partitioned=partitioned, request=request, metric=options.metric
        )
    # A test file seldom has a leaking column, so only the inputs after the fixes are required.
    external_test = parse_test_table(raw_test, table.schema, required=()).frame
    choices = infer_choices(
        table, external_test, partitioned=False, request=request, metric=options.metric
    )
    find_columns(name_columns(raw_test, table.schema).columns, choices.table.schema.input_names)
    return choices


def resolve_column_options(
    raw_frame: pd.DataFrame, settings: DataSettings, table_name: str
) -> DataSettings:
    """Return `settings` with each column name spelled as in the table's header."""

    def resolve_name(name: str, option: str) -> str:
        return resolve_column_name(name, option, raw_frame.columns, table_name)

    target = resolve_name(settings.target, "--target")
    id_column = settings.columns.id and resolve_name(settings.columns.id, "--id")
    ignored = [resolve_name(name, "--drop") for name in settings.columns.ignored]
    if target in (id_column, *ignored):
        raise TabfitError(f'"{target}" is the target, so it can be neither the id nor dropped.')
    roles = RoleSettings(id=id_column, ignored=ignored)
    weight = settings.weight and resolve_name(settings.weight, "--weight")
    return settings.model_copy(update={"target": target, "weight": weight, "columns": roles})


def resolve_column_name(name: str, option: str, columns: Collection[str], table_name: str) -> str:
    """Return the column that `name`, the value of `option`, matches up to case and spacing."""
    if name in columns:
        return name
    for column in columns:
        if normalize_name(column) == normalize_name(name):
            return column
    raise TabfitError(
        f'{option} is "{name}", but {table_name} has no such column. '
        + suggest_choice(name, columns)
    )


def describe_exclusions(table: TypedTable) -> Iterator[str]:
    """Yield what `AutoRegressor` did not use of its input, without being told to."""
    yield from describe_reading(table.counts | {"unlisted_columns": {}}, table.schema)
    for value, names in table.schema.sentinels.items():
        yield f"{format_setting(value)} is read as a missing value in {format_names(names)}."
    unused_names = [
        n for n in table.schema.get_names("id", "ignored") if n not in table.listed_names
    ]
    if unused_names:
        yield (
            f"The model does not use {format_names(unused_names)}: each is an id, a row counter, a "
            "constant, an exact function of the target, or not listed in a complete `roles`. To "
            'use one, list it, as in roles={"number": [...]}.'
        )


def print_choices(choices: Choices) -> None:
    schema = choices.table.schema
    print(choices.table, end="\n\n")
    roles: tuple[Role, ...] = ("target", "weight", *INPUT_ROLES, "id", "ignored")
    names_by_role = {role: schema.get_names(role) for role in roles}
    print_table(
        ["role", "columns"],
        [(role, format_names(names, 30)) for role, names in names_by_role.items() if names],
    )
    key = format_names(schema.key) if len(schema.key) <= 3 else "the inputs"
    description = SPLIT_DESCRIPTIONS[choices.split.method]
    if choices.split.method == "file" and choices.split.is_forward:
        description += ', and validation runs forward along "{time}", as they do'
    print(f"\nSplit: {description.format(key=key, **choices.split.model_dump())}.\n")
    print_findings(choices.findings)
