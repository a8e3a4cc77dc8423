"""Valuing rows at one date, whatever dates they have."""

from typing import Any

import numpy as np

from tabfit.common.errors import TabfitError
from tabfit.common.formatting import format_names
from tabfit.schema.columns import Schema
from tabfit.schema.labels import parse_label


def make_time_values(schema: Schema, time_columns: list[str], as_of: object) -> dict[str, Any]:
    """Return a value for the event time, and a missing one for each input that restates it."""
    dates = schema.get_names("date")
    if not time_columns and len(dates) != 1:
        problem = f"several dates, {format_names(dates)}," if dates else "no date"
        raise TabfitError(
            f"--as-of needs a model with an event time, but this one has {problem} among its "
            "inputs. Leave it out, or train with the event time as split.time."
        )
    name, *restating_names = time_columns or dates
    (value,), _ = schema[name].read_scalars([as_of])
    if np.isnan(value):
        text = parse_label(as_of)
        raise TabfitError(f'--as-of is "{text}", which {schema[name].describe_failure(text)}.')
    return {name: value, **dict.fromkeys(restating_names)}
