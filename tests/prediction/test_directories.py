import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tabfit.prediction.batch import BatchOptions
from tabfit.prediction.directories import predict_directory
from tests.support.tables import make_sales

NAMES = ["a.parquet", "later/b.parquet"]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in/later").mkdir(parents=True)
    (tmp_path / "in/_SUCCESS").touch()
    for seed, name in enumerate(NAMES):
        make_sales(40, seed).to_parquet(tmp_path / "in" / name)
    return tmp_path / "in"


def read_files(directory):
    return {
        str(p.relative_to(directory)): p.read_bytes() for p in directory.rglob("*") if p.is_file()
    }


def test_each_file_gets_its_own_predictions(model, source, tmp_path):
    assert predict_directory(model, source, tmp_path / "out", BatchOptions()).row_count == 80
    assert sorted(read_files(tmp_path / "out")) == NAMES
    for seed, name in enumerate(NAMES):
        predicted = pd.read_parquet(tmp_path / "out" / name)
        np.testing.assert_array_equal(predicted["prediction"], model.predict(make_sales(40, seed)))


def test_one_bad_file_is_named_and_leaves_the_earlier_output_intact(model, source, tmp_path):
    predict_directory(model, source, tmp_path / "out", BatchOptions())
    before = read_files(tmp_path / "out")
    make_sales(5).to_parquet(source / NAMES[0])
    make_sales(5).drop(columns="size").to_parquet(source / NAMES[1])
    with pytest.raises(TabfitError, match=r'b\.parquet: .*lack the column "size"'):
        predict_directory(model, source, tmp_path / "out", BatchOptions())
    assert read_files(tmp_path / "out") == before


def test_a_file_left_from_other_input_is_refused(model, source, tmp_path):
    predict_directory(model, source, tmp_path / "out", BatchOptions())
    (source / NAMES[0]).unlink()
    with pytest.raises(TabfitError, match=r"holds a\.parquet"):
        predict_directory(model, source, tmp_path / "out", BatchOptions())


@pytest.mark.parametrize("output", ["in", "in/predicted", "in/a.parquet"])
def test_the_input_is_never_written_to(model, source, tmp_path, output):
    before = read_files(source)
    with pytest.raises(TabfitError):
        predict_directory(model, source, tmp_path / output, BatchOptions())
    assert read_files(source) == before
