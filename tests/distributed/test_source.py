from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tabfit.distributed import source
from tabfit.distributed.partitions import list_partitions
from tabfit.distributed.splitting import split_partitions
from tabfit.schema.settings import DataSettings
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tests.support.tables import make_sales, parse_frame

DIRECTORY, PARTITIONS = Path("data/raw/sales"), Path("parts")


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DIRECTORY.mkdir(parents=True)


def write_dataset(table, file_count=3):
    for number, indices in enumerate(np.array_split(table.index, file_count)):
        table.loc[indices].to_parquet(DIRECTORY / f"{number}.parquet")


def parse_directory(directory=DIRECTORY):
    return source.parse_dataset(
        directory, DataSettings(source=str(directory), target="price"), PARTITIONS
    )


def concatenate_partitions(sample, directory):
    return pd.concat([sample, *map(pd.read_parquet, list_partitions(directory))]).sort_index()


def test_the_sample_and_the_partitions_make_the_table_that_one_file_gives(monkeypatch):
    monkeypatch.setattr(source, "MAX_SAMPLE_ROWS", 150)
    table = make_sales(1500).astype({"size": "str"})
    table.loc[[3, 700], "price"], table.loc[1200, "size"] = np.nan, "large"
    write_dataset(table)
    sample, (frame, schema) = parse_directory(), parse_frame(table)
    assert sample.schema.input_names == schema.input_names
    assert '"large" in row 1,201' in str(sample)
    pd.testing.assert_frame_equal(
        concatenate_partitions(sample.frame, PARTITIONS), frame, check_index_type=False
    )
    assert 100 < len(sample.frame) == sample.counts["sample_rows"] < 200
    assert (sample.counts["rows_read"], sample.counts["rows_without_target"]) == (1500, 2)
    assert sample.counts["unreadable_cells"] == {"size": 1}


def test_every_row_takes_the_side_that_it_takes_in_one_file():
    write_dataset(table := make_sales(1500))
    sample, settings = parse_directory(), SplitSettings(seed=7)
    counts = split_partitions(
        list_partitions(PARTITIONS), sample.schema, settings, Path("train"), Path("test")
    )
    sampled = split_table(sample.frame, sample.schema, settings)
    single_file = split_table(*parse_frame(table), settings)
    assert list(concatenate_partitions(sampled.train, Path("train")).index) == list(
        single_file.train.index
    )
    assert list(concatenate_partitions(sampled.test, Path("test")).index) == list(
        single_file.test.index
    )
    assert counts["test_rows"] == len(single_file.test) - len(sampled.test)


def test_a_row_and_its_duplicate_never_straddle_the_sample():
    write_dataset(pd.concat([make_sales(500)] * 2, ignore_index=True))
    sampled_rows = set(parse_directory().frame.index)
    assert sampled_rows
    assert sampled_rows == {(row + 500) % 1000 for row in sampled_rows}


def test_values_in_directory_names_make_a_column():
    table = make_sales(600)
    table.loc[:99, "kind"] = None
    table.loc[100:199, "kind"] = "loft/attic"
    table.to_parquet(DIRECTORY, partition_cols=["kind"])
    (DIRECTORY / "_SUCCESS").touch()
    kinds = concatenate_partitions(parse_directory().frame, PARTITIONS)["kind"]
    assert kinds.fillna("").value_counts().equals(table["kind"].fillna("").value_counts())


def test_a_row_counter_is_no_input(monkeypatch):
    monkeypatch.setattr(source, "MAX_SAMPLE_ROWS", 150)
    write_dataset(make_sales(900).rename_axis("line").reset_index())
    assert parse_directory().schema["line"].role == "ignored"


@pytest.mark.parametrize(
    ("corrupt_dataset", "message"),
    [
        (lambda: (DIRECTORY / "notes.csv").write_text("a,b"), r"notes\.csv is no Parquet file"),
        (
            lambda: make_sales(9).drop(columns="rooms").to_parquet(DIRECTORY / "z"),
            'z has .* "rooms"',
        ),
        (lambda: write_dataset(make_sales(900)[["kind", "price"]]), "name it as data.columns.id"),
        (lambda: write_dataset(make_sales(1).head(0)), "no Parquet file with rows"),
        (lambda: (DIRECTORY / "_delta_log").mkdir(), "Delta Lake.*deleted rows"),
        (lambda: (DIRECTORY / ".hoodie").mkdir(), "Apache Hudi"),
    ],
)
def test_a_directory_that_is_not_one_table_says_why(corrupt_dataset, message):
    write_dataset(make_sales(300))
    corrupt_dataset()
    with pytest.raises(TabfitError, match=message):
        parse_directory()


def test_a_directory_that_dvc_does_not_watch_is_refused():
    write_dataset(make_sales(300))
    with pytest.raises(TabfitError, match="DVC would not see it change"):
        parse_directory(DIRECTORY.rename("sales"))
