"""The strata, groups and times of rows, from the columns that the split settings name."""

import numpy as np
import pandas as pd

from tabfit.common.errors import TabfitError, require_column
from tabfit.schema.columns import Schema
from tabfit.schema.dates import convert_to_days
from tabfit.schema.keys import hash_columns
from tabfit.splitting.settings import SplitSettings

MISSING_STRATUM = "(blank)"


def assign_strata(frame: pd.DataFrame, settings: SplitSettings) -> pd.Categorical:
    """Return each row's category, or the bin of its number or date. Missing is a stratum too."""
    values = frame[require_column(str(settings.stratify), frame, "split.stratify")]
    if values.dtype.kind == "f" and settings.edges:
        values = pd.cut(values, sorted({-np.inf, *settings.edges, np.inf}))
    elif values.dtype.kind in "fM" and values.nunique() > settings.quantiles:
        values = pd.qcut(values, settings.quantiles, duplicates="drop")
    strata = pd.Categorical(values).remove_unused_categories().rename_categories(str)
    strata = strata.add_categories(MISSING_STRATUM).fillna(MISSING_STRATUM)
    return strata.remove_unused_categories()


def hash_groups(frame: pd.DataFrame, schema: Schema, settings: SplitSettings) -> np.ndarray:
    """Return a hash of each row's group. A row whose group is missing is a group of its own."""
    name = require_column(str(settings.group), frame, "split.group")
    is_missing = frame[name].isna().to_numpy()
    groups = hash_columns(frame, [name])
    groups[is_missing] = hash_columns(frame[is_missing], schema.input_names)
    return groups


def read_times(frame: pd.DataFrame, settings: SplitSettings) -> np.ndarray:
    """Return `settings.time` as numbers. A row without a time counts as one of the earliest."""
    values = frame[require_column(str(settings.time), frame, "split.time")]
    if values.dtype.kind not in "fM":
        raise TabfitError(
            f'params.yaml: split.time is "{settings.time}", but that column holds neither dates '
            "nor numbers. Choose another column."
        )
    values = values.fillna(values.min()).to_numpy()
    return np.nan_to_num(convert_to_days(values) if values.dtype.kind == "M" else values)
