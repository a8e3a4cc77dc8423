import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tabfit.schema.columns import Column, Schema
from tabfit.schema.new_files import infer_file_schema, parse_test_table
from tabfit.schema.settings import FormatSettings
from tests.support.tables import make_sales, parse_frame

SCHEMA = Schema(
    (
        Column("km", "number", "number"),
        Column("litres", "number", "number"),
        Column("sold", "date", "date", day_first=True),
    )
)


def read_first_row(*rows, delimiter=",", **options):
    """Return the first row's valid values. Each row is a batch of its own."""
    batches = [pd.DataFrame([row], columns=["KM", "litres", "sold"]) for row in rows]
    for batch in batches:
        batch.attrs["delimiter"] = delimiter
    values, _ = infer_file_schema(SCHEMA, batches, FormatSettings(**options)).read(batches[0])
    return values["km"][0], values["litres"][0], str(values["sold"][0])[:10]


def test_a_minority_of_values_changes_no_format():
    first, other = ("150,000", "2", "01/02/2024"), ("20000", "2,5", "01/31/2024")
    assert read_first_row(first, other, other) == (150_000, 2, "2024-02-01")
    assert read_first_row(first, *[(*other[:2], "")] * 9) == (150_000, 2, "2024-02-01")


def test_a_file_that_proves_another_locale_is_read_by_it():
    first, other = ("150.000", "2", "01/02/2024"), ("20000", "2,5", "01/31/2024")
    assert read_first_row(first, other, other, other) == (150_000, 2, "2024-01-02")


def test_semicolons_and_one_decimal_comma_suffice_if_no_value_is_ambiguous():
    assert read_first_row(("9", "2,5", ""), delimiter=";")[1] == 2.5
    assert np.isnan(read_first_row(("9", "2,5", ""), delimiter=",")[1])


def test_an_option_overrides_the_stored_format():
    row = ("150.000", "2,5", "01/02/2024")
    assert read_first_row(row, decimal=",", day_first=False) == (150_000, 2.5, "2024-01-02")


def test_a_currency_that_training_lacked_needs_the_whole_column():
    assert read_first_row(*[("$5", "2", "")] * 3)[0] == 5
    assert np.isnan(read_first_row(("$5", "2", ""), ("¥5", "2", ""), ("$6", "2", ""))[0])


def test_a_test_file_needs_no_target_and_loses_the_rows_that_predict_refuses():
    frame, schema = parse_frame(make_sales())
    raw_frame = make_sales().drop(columns="price").astype(str)
    raw_frame.loc[4, "size"] = "big"
    table = parse_test_table(raw_frame, schema)
    expected = frame.assign(price=np.nan).drop(index=4)
    pd.testing.assert_frame_equal(table.frame, expected)
    assert '1 row with an invalid input: "big" in row 5' in str(table)
    with pytest.raises(TabfitError, match='size: "big" is not a number'):
        parse_test_table(make_sales().assign(size="big"), schema)
