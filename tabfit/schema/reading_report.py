"""The content of reading.json: what was read, set aside or invalid, with examples of each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from tabfit.common.formatting import format_names
from tabfit.io.values import convert_to_text
from tabfit.schema.columns import UNIT_SUFFIX, Schema

MAX_EXAMPLES = 3
# The keys that count rows which are set aside. With the rows kept, they add up to `rows_read`.
SET_ASIDE_REASONS = {
    "rows_of_totals": "of totals",
    "rows_of_notes": "of notes",
    "rows_without_target": "without a target",
    "rows_of_zero_weight": "of weight 0",
    "rows_with_invalid_input": "with an invalid input",
}


def select_examples(texts_by_row: Iterable[tuple[int | None, str]]) -> list[dict[str, Any]]:
    """Return the first occurrences of a few distinct texts. Rows are numbered from 1."""
    examples: dict[str, dict[str, Any]] = {}
    for row, text in texts_by_row:
        examples.setdefault(text, {"row": None if row is None else int(row) + 1, "text": text[:60]})
        if len(examples) == MAX_EXAMPLES:
            break
    return list(examples.values())


def select_raw_examples(raw_values: pd.Series) -> list[dict[str, Any]]:
    return select_examples((row, convert_to_text(value)) for row, value in raw_values.items())


def merge_examples(*example_lists: list[dict[str, Any]]) -> list[dict[str, Any]]:
    examples = sorted((e for examples in example_lists for e in examples), key=lambda e: e["row"])
    return select_examples((example["row"] - 1, example["text"]) for example in examples)


def format_examples(examples: Iterable[Mapping[str, Any]]) -> str:
    return ", ".join(
        f'"{example["text"]}"' + (f" in row {example['row']:,}" if example["row"] else "")
        for example in examples
    )


def describe_reading(counts: Mapping[str, Any], schema: Schema) -> Iterator[str]:
    examples = counts["examples"]
    for key, reason in SET_ASIDE_REASONS.items():
        if count := counts.get(key):
            rows = "row" if count == 1 else "rows"
            listing = f": {format_examples(examples[key])}" if key in examples else ""
            yield f"Set aside {count:,} {rows} {reason}{listing}."
    for name, count in counts["unreadable_cells"].items():
        if name == schema.target:  # These are among the rows without a target.
            continue
        subject = "1 value that is" if count == 1 else f"{count:,} values that are"
        yield (
            f'"{name}" has {subject} not a {schema[name].kind} in its format, read as missing: '
            f"{format_examples(examples['unreadable_cells'][name])}."
        )
    for column in schema.inputs:
        if column.other_units:
            units = format_names([column.unit or "none", *column.other_units])
            yield f'"{column.name}" mixes the units {units}. Added "{column.name}{UNIT_SUFFIX}".'
    for name, role in counts.get("unlisted_columns", {}).items():
        yield (
            f'Ignored the new column "{name}", which params.yaml does not list. To use it, add it '
            f"to data.columns.{role}."
        )
