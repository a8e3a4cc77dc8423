import datetime as dt
import json
import pickle
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pydantic_core
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabfit.common.errors import TabfitError
from tabfit.schema.columns import MAX_SCALAR_ROWS, Column, Schema
from tests.support.tables import make_sales, parse_frame

NUMBER, DATE = Column("a", "number", "number"), Column("a", "date", "date")
GERMAN = replace(NUMBER, decimal=",", sentinels=(-200,), unit="€")
DOLLARS, AREA = replace(NUMBER, unit="$"), replace(NUMBER, unit="m²")
HOURS, MINUTES = replace(NUMBER, unit="h"), replace(NUMBER, unit="min")
LEGACY = replace(NUMBER, unit="k", is_legacy=True)
DAY_FIRST = replace(DATE, day_first=True, sentinels=("9999-12-31",))
CATEGORY = Column("a", "category", "category", labels=("020", "NA", "Villa"))


def read_column(column, raw_values, dtype=object):
    raw_frame = pd.DataFrame({"a": pd.Series(raw_values, dtype=dtype)})
    values, failures = Schema((column,)).read(raw_frame)
    return values["a"], failures


@pytest.mark.parametrize(
    ("column", "raw_value", "expected"),
    [
        (NUMBER, "1,234", 1234),
        (NUMBER, "1.234", 1.234),
        (NUMBER, "12,34,567", 1234567),
        (NUMBER, "−1e3", -1000),
        (NUMBER, "300-", -300),
        (NUMBER, "6:30 pm", 18.5),
        (NUMBER, "１２", 12),
        (NUMBER, Decimal("1.234"), 1.234),
        (NUMBER, "TRUE", 1),
        (NUMBER, pd.NA, np.nan),
        (NUMBER, "12%", 12),
        (NUMBER, "1.11M", 1_110_000),
        (NUMBER, "1.2 Lakh", 120_000),
        (NUMBER, "1,160 – 1,260", 1210),
        (NUMBER, "01 TO 03", 2),
        (replace(NUMBER, percent=0.01), "12%", 0.12),
        (replace(NUMBER, missing_words=("on request",)), "On Request", np.nan),
        (DOLLARS, "($1,200.50)", -1200.5),
        (DOLLARS, "-US$ 3", -3),
        (DOLLARS, "$1.2m", 1_200_000),
        (DOLLARS, "$300-350k", 325_000),
        (DOLLARS, "400¢", 4),
        (DOLLARS, " $ -  ", 0),
        (replace(NUMBER, unit="₹"), "Rs. 1,86,202/-", 186_202),
        (AREA, "85 m2", 85),
        (AREA, "1000 sq. ft.", 92.90304),
        (AREA, "null m²", np.nan),
        (HOURS, "2h 30m", 2.5),
        (HOURS, "2h30", 2.5),
        (DATE, "1 Mar 68", np.datetime64("1968-03-01")),
        (HOURS, "45m", 0.75),
        (HOURS, "PT1H30M", 1.5),
        (HOURS, "1 days 02:30:00", 26.5),
        (MINUTES, "38:30", 38.5),
        (MINUTES, "1:08:30", 68.5),
        (MINUTES, dt.timedelta(hours=1), 60),
        (replace(NUMBER, unit="years"), "61 years 03 months", 61.25),
        (replace(NUMBER, unit="ft"), "5'6\"", 5.5),
        (GERMAN, "1.234", 1234),
        (GERMAN, "1.200,- €", 1200),
        (GERMAN, "1,2 Mio. EUR", 1_200_000),
        (GERMAN, 1.234, 1.234),
        (GERMAN, "-200,0", np.nan),
        (LEGACY, "350k", 350),
        (LEGACY, "2,5 €", 2.5),
        (DAY_FIRST, "01/02/2024", np.datetime64("2024-02-01")),
        (DAY_FIRST, "2024-01-02", np.datetime64("2024-01-02")),
        (DAY_FIRST, "28/05/68", np.datetime64("1968-05-28")),
        (DAY_FIRST, "31/12/9999 23:59", np.datetime64("NaT", "us")),
        (DATE, "10-Mar-68", np.datetime64("1968-03-10")),
        (DATE, 45292.5, np.datetime64("2024-01-01T12:00")),
        (DATE, "31/01/2024 8:00", np.datetime64("2024-01-31T08:00")),
        (DATE, "01.02.2024", np.datetime64("2024-02-01")),
        (DATE, "2024-01-02T01:00+02:00", np.datetime64("2024-01-01T23:00")),
        (DATE, dt.date(2024, 1, 2), np.datetime64("2024-01-02")),
        (CATEGORY, 20.0, "020"),
        (CATEGORY, " VILLA", "Villa"),
        (CATEGORY, None, "NA"),
        (CATEGORY, "castle", "castle"),
    ],
    ids=lambda value: "" if isinstance(value, Column) else str(value),
)
def test_a_value_is_read_by_the_stored_format(column, raw_value, expected):
    for row_count in (1, MAX_SCALAR_ROWS + 1):
        values, failures = read_column(column, [raw_value] * row_count, dtype=None)
        np.testing.assert_equal(values[0], expected)
        assert not failures


@pytest.mark.parametrize(
    ("column", "raw_value", "message"),
    [
        (NUMBER, "big", 'a: "big" is not a number'),
        (NUMBER, float("inf"), "not a number"),
        (NUMBER, 10**400, "not a number"),
        (NUMBER, [1], "not a number"),
        (NUMBER, "10²", "not a number"),
        (NUMBER, "555-9234", "not a number"),
        (NUMBER, "2,5", 'not a number with the decimal mark "."'),
        (NUMBER, "1.8m", "not a number without unit"),
        (GERMAN, "2.5", 'not a number with the decimal mark ","'),
        (DOLLARS, "¥400", "not a number in $"),
        (DOLLARS, "12%", "not a number in $"),
        (AREA, "85 kg", "not a number in m²"),
        (DATE, "01/02/2024", "known order of day and month"),
        (DAY_FIRST, "01/31/2024", "the order of day and month"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_invalid_value_is_missing_and_reported(column, raw_value, message):
    values, (failure,) = read_column(column, [None, raw_value])
    assert pd.isna(values).all()
    assert failure.row == 1
    assert message in str(failure)


TEXTS = st.text("0123456789.,-+eE %$/:Tkmh()", max_size=11) | st.sampled_from(
    ["nan", "inf", "NA", "0x1", "2,5", "1,234", "1.234", "13/01/2024", "01/02/2024"]
)
RAW_VALUES = TEXTS | st.floats() | st.integers() | st.none() | st.booleans() | st.dates().map(str)
COLUMNS = [NUMBER, GERMAN, DOLLARS, MINUTES, LEGACY, DATE, DAY_FIRST, CATEGORY]


@settings(max_examples=300)
@given(st.sampled_from(COLUMNS), RAW_VALUES, TEXTS)
def test_a_value_reads_the_same_alone_and_among_any_others(column, raw_value, other_text):
    alone, failures = read_column(column, [raw_value])
    for other, dtype in ((other_text, object), (raw_value, None), (other_text, None)):
        values, all_failures = read_column(column, [raw_value] + [other] * MAX_SCALAR_ROWS, dtype)
        np.testing.assert_equal(values[:1], alone)
        assert [failure for failure in all_failures if failure.row == 0] == failures


def test_columns_are_found_in_any_order_and_case_among_others():
    frame, schema = parse_frame(make_sales(50))
    shuffled = make_sales(50).iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    np.testing.assert_equal(schema.read(shuffled)[0], schema.read(frame)[0])
    with pytest.raises(TabfitError, match='lack the column "size"'):
        schema.read(frame.drop(columns="size"))
    with pytest.raises(TabfitError, match='"size" twice'):
        schema.read(frame[[*frame, "size"]])


def test_a_schema_survives_json_and_pickles_the_same_after_use():
    frame, schema = parse_frame(make_sales(50))
    before = pickle.dumps(schema)
    schema.read(frame)
    assert pickle.dumps(schema) == before
    assert Schema.from_json(json.loads(pydantic_core.to_json(schema))) == schema
