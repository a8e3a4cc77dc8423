import pandas as pd
import pytest

from tabfit.splitting.holdout import split_table
from tabfit.splitting.row_order import sort_training_rows
from tabfit.splitting.settings import SplitSettings
from tests.support.tables import make_sales, parse_frame

SALES = make_sales(200).assign(parcel=[f"P{index % 120}" for index in range(200)])


def select_training_rows(raw_frame, settings):
    frame, schema = parse_frame(raw_frame.reset_index(drop=True), columns={"id": "parcel"})
    train = split_table(frame, schema, settings).train
    return train, sort_training_rows(train, schema, settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "hash"},
        {"method": "group", "group": "parcel"},
        {"method": "time", "time": "sold"},
    ],
)
def test_training_rows_have_one_order_whatever_the_table_has(settings):
    train, expected = select_training_rows(SALES, SplitSettings(**settings))
    shuffled = SALES.sample(frac=1, random_state=0)
    _, actual = select_training_rows(shuffled, SplitSettings(**settings))
    pd.testing.assert_frame_equal(actual.reset_index(drop=True), expected.reset_index(drop=True))
    pd.testing.assert_frame_equal(expected.sort_index(), train)


def test_systematic_folds_keep_the_order_of_the_table():
    _, train = select_training_rows(SALES, SplitSettings(method="systematic"))
    assert train.index.is_monotonic_increasing
