"""Reading the rows that the split stage wrote."""

import pandas as pd

from tabfit.common import paths


def read_train() -> pd.DataFrame:
    return pd.read_parquet(paths.TRAIN)


def read_test() -> pd.DataFrame:
    return pd.read_parquet(paths.TEST)


def read_unused() -> pd.DataFrame:
    """Return the rows of the table that are on neither side."""
    keys = pd.read_parquet(paths.KEYS)
    return pd.read_parquet(paths.TABLE).loc[keys["row"][keys["side"] == "unused"]]
