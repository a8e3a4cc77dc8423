"""From a training file's raw values to a typed table and its schema."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.common.formatting import format_exact
from tabfit.common.parallel import map_in_threads
from tabfit.io.readers.header import normalize_name
from tabfit.schema.column_inference import infer_columns, parse_column, require_valid_values
from tabfit.schema.columns import UNIT_SUFFIX, Role, Schema, SentinelValue, get_source_name
from tabfit.schema.reading_report import (
    describe_reading,
    merge_examples,
    select_examples,
    select_raw_examples,
)
from tabfit.schema.role_assignment import add_derived_columns, build_schema
from tabfit.schema.settings import DataSettings
from tabfit.schema.summary_rows import find_summary_rows, get_row_texts


@dataclass(frozen=True)
class TypedTable:
    frame: pd.DataFrame  # Indexed by the row of the file, from 0.
    schema: Schema
    counts: dict[str, Any]  # The content of reading.json.
    listed_names: frozenset[str] = frozenset()  # The columns whose roles the user gave.

    def __str__(self) -> str:
        names = [name for name in self.frame if get_source_name(name) == name]
        summary = f"Read {self.counts['rows_read']:,} rows of {len(names):,} columns."
        return "\n".join([summary, *describe_reading(self.counts, self.schema)])

    def mask_sentinels(self, sentinels: Mapping[SentinelValue, list[str]]) -> Self:
        """Return the table as it would be read with these further sentinels."""
        frame, columns, target = self.frame.copy(deep=False), [], self.schema.target
        for column in self.schema.columns:
            if values := [value for value, names in sentinels.items() if column.name in names]:
                column = replace(column, sentinels=(*column.sentinels, *values))
                is_sentinel = column.find_sentinels(frame[column.name].to_numpy())
                frame[column.name] = frame[column.name].mask(is_sentinel)
            columns.append(column)
        masked_targets = self.frame[target][frame[target].isna()]
        examples = merge_examples(
            self.counts["examples"]["rows_without_target"],
            select_examples((row, format_exact(value)) for row, value in masked_targets.items()),
        )
        counts = self.counts | {
            "rows_without_target": self.counts["rows_without_target"] + len(masked_targets),
            "examples": self.counts["examples"] | {"rows_without_target": examples},
        }
        schema = replace(self.schema, columns=tuple(columns))
        return replace(self, frame=frame.dropna(subset=target), schema=schema, counts=counts)


def parse_table(
    raw_frame: pd.DataFrame, settings: DataSettings, table_name: str = "the table"
) -> TypedTable:
    """Infer the schema, parse every column by it, and set aside the rows that cannot train."""
    raw_frame, target = _rename_as_listed(raw_frame, settings), settings.target
    listed_roles = _get_listed_roles(settings, raw_frame, table_name)
    is_exhaustive = settings.columns.is_exhaustive
    new_names = [name for name in raw_frame if is_exhaustive and name not in listed_roles]
    listed_names = frozenset(listed_roles)
    listed_roles |= dict.fromkeys(new_names, "ignored")

    columns = infer_columns(raw_frame, listed_roles, settings, table_name)
    targets, _ = columns[target].read_series(raw_frame[target])
    total_rows, note_rows = find_summary_rows(raw_frame, targets)
    counts = _count_summary_rows(raw_frame, total_rows, note_rows)
    if total_rows or note_rows:
        raw_frame = raw_frame.drop(index=raw_frame.index[total_rows + note_rows])
        columns = infer_columns(raw_frame, listed_roles, settings, table_name)

    jobs = [(column, raw_frame[name]) for name, column in columns.items()]
    parsed_columns = map_in_threads(lambda job: parse_column(*job), jobs)
    invalid_columns = [parsed for parsed in parsed_columns if len(parsed.invalid_texts)]
    for parsed in invalid_columns:
        if parsed.column.role != "ignored":
            require_valid_values(parsed, raw_frame[parsed.column.name], table_name)
    frame = pd.DataFrame({p.column.name: p.values for p in parsed_columns}, copy=False)
    if (has_no_target := frame[target].isna()).all():
        raise TabfitError(f'The target "{target}" is missing in every row of {table_name}.')
    final_columns = [parsed.column for parsed in parsed_columns]
    schema = build_schema(final_columns, frame, listed_roles, settings, table_name)
    frame, schema = add_derived_columns(frame, schema, raw_frame, listed_roles)

    counts["rows_without_target"] = int(has_no_target.sum())
    counts["unreadable_cells"] = {p.column.name: len(p.invalid_texts) for p in invalid_columns}
    counts["unlisted_columns"] = {name: schema[name].kind for name in new_names}
    counts["examples"] |= {
        "rows_without_target": select_raw_examples(raw_frame[target][has_no_target]),
        "unreadable_cells": {
            parsed.column.name: select_examples(parsed.invalid_texts.items())
            for parsed in invalid_columns
        },
    }
    frame = frame[~has_no_target] if has_no_target.any() else frame
    if schema.weight:
        weighted_frame = drop_unweighted_rows(frame, schema.weight, table_name)
        counts["rows_of_zero_weight"], frame = len(frame) - len(weighted_frame), weighted_frame
        if frame.empty:
            raise TabfitError(f'The weight "{schema.weight}" is zero in every row of {table_name}.')
    return TypedTable(frame, schema, counts, listed_names)


def drop_unweighted_rows(frame: pd.DataFrame, weight: str, table_name: str) -> pd.DataFrame:
    """Return the rows of positive weight. Every other row's weight must be 0."""
    weights = frame[weight]
    if len(invalid := weights[~(weights >= 0)]):
        problem = "missing or no number" if pd.isna(invalid.iloc[0]) else "negative"
        raise TabfitError(
            f'The weight "{weight}" is {problem} in row {invalid.index[0] + 1:,} of {table_name}. '
            "Give every row a weight of 0 or more."
        )
    return frame[weights > 0]


def _rename_as_listed(raw_frame: pd.DataFrame, settings: DataSettings) -> pd.DataFrame:
    """Rename the columns whose letter case or spacing differs from that in `settings`."""
    names = {settings.target, *settings.key, *(name for name, _ in settings.columns.list_roles())}
    names |= {settings.weight or settings.target}
    absent_names = {normalize_name(name): name for name in names if name not in raw_frame}
    if not absent_names:
        return raw_frame
    unlisted_names = [name for name in raw_frame if name not in names]
    return raw_frame.rename(
        columns={name: absent_names.pop(normalize_name(name), name) for name in unlisted_names}
    )


def _get_listed_roles(
    settings: DataSettings, raw_frame: pd.DataFrame, table_name: str
) -> dict[str, Role]:
    require_column(settings.target, raw_frame, "data.target", table_name)
    roles: dict[str, Role] = {}
    for name, role in settings.columns.list_roles():
        if role != "ignored":
            require_column(
                name.removesuffix(UNIT_SUFFIX), raw_frame, f"data.columns.{role}", table_name
            )
        # `id` and `ignored` override another role, so a column need not be moved to them.
        if roles.get(name, role) != role and role not in ("id", "ignored"):
            raise TabfitError(
                f'params.yaml: data.columns lists "{name}" as {roles[name]} and as {role}. '
                "Keep one."
            )
        roles[name] = role
    if settings.weight == settings.target:
        raise TabfitError(f'"{settings.target}" is the target, so it cannot be the weight too.')
    if settings.weight:  # It overrides any listed role, as the target does.
        roles[require_column(settings.weight, raw_frame, "data.weight", table_name)] = "weight"
    return roles | {settings.target: "target"}


def _count_summary_rows(
    raw_frame: pd.DataFrame, total_rows: list[int], note_rows: list[int]
) -> dict[str, Any]:
    def describe_row(position: int) -> tuple[int | None, str]:
        texts = sorted(
            filter(None, get_row_texts(raw_frame, position)), key=lambda t: t[0].isdigit()
        )
        return raw_frame.index[position], " ".join(texts)

    skipped_lines = [(None, line) for line in raw_frame.attrs.get("notes", ())]
    return {
        "rows_read": len(raw_frame) + len(skipped_lines),
        "rows_of_totals": len(total_rows),
        "rows_of_notes": len(note_rows) + len(skipped_lines),
        "examples": {
            "rows_of_totals": select_examples(map(describe_row, total_rows)),
            "rows_of_notes": select_examples([*map(describe_row, note_rows), *skipped_lines]),
        },
    }
