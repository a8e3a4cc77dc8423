"""Time the reader against `pandas.read_csv`, on generated files in the same run."""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tabfit.common.terminal import print_table
from tabfit.io.readers.table import read_table
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import TypedTable, parse_table

CALIBRATION_ROWS = 10_000


def make_numeric_table(row_count: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(100, 30, (row_count, 20)).round(4)
    return pd.DataFrame(values).add_prefix("x").rename(columns={"x0": "price"})


def make_mixed_table(row_count: int) -> pd.DataFrame:
    """An id, a date, categories, integers and floats, some of them missing."""
    rng = np.random.default_rng(0)
    return (
        make_numeric_table(row_count)
        .iloc[:, :6]
        .assign(
            sale_id=np.char.add("S", rng.permutation(row_count).astype(str)),
            sold=(
                np.datetime64("2015-01-01") + rng.integers(0, 3000, row_count).astype("m8[D]")
            ).astype(str),
            town=rng.choice([f"Town {n}" for n in range(300)], row_count),
            kind=rng.choice(["flat", "terrace", "villa"], row_count),
            rooms=rng.integers(1, 9, row_count),
            built=rng.integers(1900, 2020, row_count),
            x1=lambda table: table["x1"].mask(rng.random(row_count) < 0.05),
        )
    )


def make_marked_table(row_count: int) -> pd.DataFrame:
    """As `make_mixed_table`, with NA for a missing value, as R writes it."""
    table = make_mixed_table(row_count)
    return table.assign(x1=table["x1"].astype("str").fillna("NA"))


TABLES = {"numbers": make_numeric_table, "mixed": make_mixed_table, "marked": make_marked_table}


def write_csv(make_table: Callable[[int], pd.DataFrame], megabytes: int, path: Path) -> None:
    row_count = CALIBRATION_ROWS
    for _ in range(2):
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(make_table(row_count)), path, options)
        row_count = int(row_count * megabytes * 1e6 / path.stat().st_size)


def read_typed_table(path: Path) -> TypedTable:
    settings = DataSettings(source=path.name, target="price")
    return parse_table(read_table(path, settings, settings.expected_names), settings)


def main(megabytes: int = 200, repeats: int = 3) -> None:
    """Print the best of `repeats` times. tabfit's includes all inference and parsing."""
    results = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for name, make_table in TABLES.items():
            write_csv(make_table, megabytes, path)
            readers = (lambda: read_typed_table(path), lambda: pd.read_csv(path))
            timings = [[timeit.timeit(job, number=1) for job in readers] for _ in range(repeats)]
            tabfit_seconds, pandas_seconds = np.min(timings, axis=0)
            results.append(
                (
                    name,
                    path.stat().st_size / 1e6,
                    tabfit_seconds,
                    pandas_seconds,
                    tabfit_seconds / pandas_seconds,
                )
            )
    print_table(["table", "MB", "tabfit, s", "pandas, s", "ratio"], results)


if __name__ == "__main__":
    cyclopts.run(main)
