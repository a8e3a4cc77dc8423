import numpy as np
import pandas as pd
import pytest

from tabfit.io.writers.values import convert_to_text_array
from tabfit.modeling.comparables import Comparables
from tests.support.fitting import fit_test_model
from tests.support.tables import make_sales, parse_frame


def make_table(row_count, seed):
    """One row in 40 is on the waterfront, which is decisive there and of little importance."""
    table = make_sales(row_count, seed)
    table["waterfront"] = (np.arange(row_count) % 40 == 0).astype(int)
    return table.assign(price=table["price"] + 150 * table["waterfront"])


@pytest.fixture(scope="module")
def comparables():
    table = make_table(2000, 0)
    return Comparables(fit_test_model(table, "xgboost"), parse_frame(table)[0])


@pytest.mark.parametrize("waterfront", [0, 1])
def test_a_rare_but_decisive_input_is_respected(comparables, waterfront):
    assert comparables.model.importance["waterfront"] < 0.1
    assert "waterfront" in comparables.key_names
    matches = pd.concat(comparables.find(make_table(100, 1).assign(waterfront=waterfront)))
    assert (matches["waterfront"] == waterfront).mean() > 0.9


def test_a_row_gets_the_same_comparables_alone_and_in_a_batch(comparables):
    frame = make_table(60, 1)
    frame.loc[1, ["size", "latitude"]], frame.loc[2, "kind"] = np.nan, "castle"
    matches = comparables.find_matches(frame, 7)
    assert (np.diff(matches.distances) >= 0).all()
    assert all(len(set(indices)) == 7 for indices in matches.indices)
    for index in range(4):
        alone = comparables.find_matches(frame.iloc[[index]], 7)
        assert alone.indices.tolist() == [matches.indices[index].tolist()]


def test_the_columns_of_a_batch_hold_targets_distances_and_key_inputs(comparables):
    frame = make_table(2000, 0)[:3].astype(object).set_axis(["b", "a", "a"])
    frame["latitude"] += 0.001
    frame.iloc[2, frame.columns.get_loc("size")] = "big"
    columns = comparables.build_columns(frame, 2)
    names = ["price", "distance", "map_distance", *comparables.key_names]
    assert list(columns) == [f"comparable_{rank}_{name}" for rank in (1, 2) for name in names]
    assert columns.index.equals(frame.index)
    assert columns["comparable_1_price"][:2].tolist() == frame["price"][:2].tolist()
    assert columns["comparable_1_map_distance"][:2].tolist() == [0.111] * 2  # Kilometres.
    assert columns.iloc[2].isna().all()
    assert list(comparables.build_columns(frame[:0], 2)) == list(columns)


def test_a_count_above_the_training_rows_gives_them_all():
    table = make_sales(40)[["size", "kind", "price"]]
    comparables = Comparables(fit_test_model(table, "xgboost"), parse_frame(table)[0])
    assert sorted(comparables.find(table[:1], 100)[0].index) == list(range(40))


@pytest.mark.parametrize("time", ["", " 08:30:00"])
def test_a_date_is_written_with_a_time_of_day_only_if_it_has_one(time):
    table = make_sales(60)[["size", "sold", "price"]]
    table["sold"] = table["sold"].astype(str) + time
    comparables = Comparables(fit_test_model(table, "xgboost"), parse_frame(table)[0])
    dates = comparables.build_columns(table[:5], 1)["comparable_1_sold"]
    assert set(convert_to_text_array(dates).to_pylist()) <= set(table["sold"])
