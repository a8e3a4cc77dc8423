import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabfit import TabfitError
from tabfit.common.settings import load_params, parse_settings
from tabfit.splitting.holdout import split_table
from tabfit.splitting.settings import SplitSettings
from tabfit.splitting.validation import make_splitter
from tests.support.projects import ROOT
from tests.support.tables import make_sales, parse_frame

METHODS = {
    "stratified": {"stratify": "kind"},
    "random": {},
    "hash": {},
    "group": {"group": "sold"},
    "systematic": {},
    "time": {"time": "sold"},
}
ROWS, SCHEMA = parse_frame(make_sales(1000))


def run_split(rows=ROWS, schema=SCHEMA, **settings):
    return split_table(rows, schema, parse_settings("split", settings, SplitSettings))


def test_the_census_test_rows_are_the_books():
    rows, schema = parse_frame(pd.read_csv(ROOT / "data/raw/housing.csv.gz"), "median_house_value")
    result = run_split(rows, schema, **load_params(ROOT / "params.yaml")["split"])
    assert list(result.test.index[:5]) == [5241, 17352, 3505, 7777, 14155]
    assert result.test["median_house_value"].sum() == 851_432_178
    fractions = pd.DataFrame(result.summary["strata"])
    assert (fractions["test"] * 100).round(2).tolist() == [4.00, 31.88, 35.05, 17.64, 11.43]
    off = fractions[["test", "random"]].sub(fractions["table"], axis=0).abs().max()
    assert off["test"] < off["random"] / 10


@pytest.mark.parametrize("method", METHODS)
def test_each_row_lands_on_one_side_in_the_right_proportion(method):
    result = run_split(method=method, **METHODS[method])
    assert sorted([*result.train.index, *result.test.index]) == list(ROWS.index)
    assert len(result.test) == pytest.approx(200, abs=45)


@pytest.mark.parametrize("method", METHODS)
def test_targets_do_not_decide_the_sides(method):
    other = ROWS.assign(price=ROWS["price"].to_numpy()[::-1])
    sides = [run_split(rows, method=method, **METHODS[method]).test.index for rows in (ROWS, other)]
    assert sides[0].equals(sides[1])


@given(st.integers(0, 2**32 - 1), st.integers(100, 900))
def test_appending_rows_keeps_old_test_rows_held_out(seed, old):
    before = run_split(ROWS.iloc[:old], method="hash", seed=seed).test.index
    after = run_split(ROWS.sample(frac=1, random_state=0), method="hash", seed=seed).test.index
    assert set(before) == set(after[after < old])


def test_a_group_straddles_neither_the_split_nor_any_fold():
    settings = SplitSettings(method="group", group="sold")
    result = split_table(ROWS, SCHEMA, settings)
    assert not set(result.train["sold"]) & set(result.test["sold"])
    splitter, days = make_splitter(result.train, SCHEMA, settings), result.train["sold"].to_numpy()
    for train, valid in splitter.make_cv_splits():
        assert not set(days[train]) & set(days[valid])
        for inner_train, inner_valid in splitter.take_rows(train).make_inner_splits(3):
            assert not set(days[train][inner_train]) & set(days[train][inner_valid])


def test_time_only_runs_forward():
    settings = SplitSettings(method="time", time="sold")
    result = split_table(ROWS.sample(frac=1, random_state=0), SCHEMA, settings)
    assert result.train["sold"].max() < result.test["sold"].min()
    splitter, days = make_splitter(result.train, SCHEMA, settings), result.train["sold"].to_numpy()
    for train, valid in splitter.make_cv_splits():
        assert days[train].max() < days[valid].min()
        for inner_train, inner_valid in splitter.take_rows(train).make_inner_splits(3):
            assert days[train][inner_train].max() < days[train][inner_valid].min()


def test_multistage_sampling_tests_a_part_of_each_drawn_group_and_trains_on_none_of_it():
    rows = ROWS.assign(rooms=np.arange(len(ROWS)) // 20.0)
    result = run_split(rows, method="group", group="rooms", within_groups=0.5)
    assert set(result.test["rooms"].value_counts()) == {10}
    assert not set(result.train["rooms"]) & set(result.test["rooms"])
    assert result.summary["unused_rows"] == len(result.test) == 200


def test_systematic_sampling_takes_every_fifth_row():
    assert set(np.diff(run_split(method="systematic").test.index)) == {5}


def test_stratifying_on_the_target_gives_each_fifth_its_proportion():
    test = run_split(method="stratified", stratify="price").test
    fifths = pd.qcut(ROWS["price"], 5, labels=False)
    assert set(fifths[test.index].value_counts()) == {40}


def test_a_stratum_of_one_row_trains():
    rows = ROWS.copy()
    rows.loc[7, "kind"] = "castle"
    assert 7 in run_split(rows, method="stratified", stratify="kind").train.index


def test_a_given_test_file_is_the_test_side_even_without_targets():
    external_test = ROWS.iloc[900:].assign(price=np.nan)
    result = split_table(ROWS.iloc[:900], SCHEMA, SplitSettings(method="file"), external_test)
    assert len(result.train) == 900
    pd.testing.assert_frame_equal(result.test, external_test)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metod": "hash"}, 'no setting "metod". Did you mean "method"'),
        ({"method": "stratifed"}, 'Did you mean "stratified"'),
        ({"method": "group"}, "split.group must name a column"),
        ({"method": "group", "group": "knd"}, 'no such column. Did you mean "kind"'),
        ({"method": "time", "time": "kind"}, "neither dates nor numbers"),
        ({"method": "file"}, "data.test_source"),
        ({"test_size": 20}, "split.test_size is 20"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(settings, message):
    with pytest.raises(TabfitError, match=message):
        run_split(**settings)
