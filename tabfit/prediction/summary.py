"""What a batch prediction reports on standard error."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from tabfit.common.formatting import format_names
from tabfit.schema.columns import Column, Schema
from tabfit.schema.reading_report import MAX_EXAMPLES


@dataclass(frozen=True)
class BatchSummary:
    row_count: int = 0
    invalid_count: int = 0  # Rows without a prediction.
    warned_count: int = 0  # Rows with a prediction and a warning.
    invalid_examples: tuple[str, ...] = ()
    format_changes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # Lines of the file that are no rows.

    @classmethod
    def from_details(cls, details: pd.DataFrame) -> Self:
        failures = details["warnings"][details["prediction"].isna()]
        examples = [f"row {row + 1:,}, {text}" for row, text in failures.head(MAX_EXAMPLES).items()]
        warned_count = int((details["warnings"] != "").sum()) - len(failures)
        return cls(len(details), len(failures), warned_count, tuple(examples))

    @classmethod
    def from_schemas(cls, stored: Schema, proven: Schema) -> Self:
        """Return an empty summary that says which formats differ from those in training."""
        pairs = zip(stored.inputs, proven.inputs, strict=True)
        return cls(format_changes=tuple(_describe_change(a, b) for a, b in pairs if a != b))

    def __add__(self, other: BatchSummary) -> BatchSummary:
        return BatchSummary(
            self.row_count + other.row_count,
            self.invalid_count + other.invalid_count,
            self.warned_count + other.warned_count,
            (*self.invalid_examples, *other.invalid_examples)[:MAX_EXAMPLES],
            tuple(dict.fromkeys((*self.format_changes, *other.format_changes))),
            (*self.notes, *other.notes),
        )

    def __str__(self) -> str:
        prefix = "Unlike the training table, the file has"
        lines = [f"{prefix} {change}." for change in dict.fromkeys(self.format_changes)]
        if self.notes:
            examples = format_names([note[:60] for note in self.notes], MAX_EXAMPLES)
            lines.append(f"Skipped the lines that are no rows: {examples}.")
        text = f"Predicted {self.row_count - self.invalid_count:,} of {self.row_count:,} rows"
        lines.append(
            text + (f", {self.warned_count:,} with a warning." if self.warned_count else ".")
        )
        if self.invalid_count:
            lines.append(f"Left {self.invalid_count:,} without a prediction, for an invalid value:")
            lines += [f"  {example}" for example in self.invalid_examples]
        return "\n".join(lines)


def _describe_change(stored: Column, proven: Column) -> str:
    if proven.unit != stored.unit:
        return f'the currency {proven.unit} in "{proven.name}"'
    if proven.decimal != stored.decimal:
        return f'the decimal mark "{proven.decimal}"'
    return f"dates with the {'day' if proven.day_first else 'month'} first"
