import csv
import datetime as dt
import io
import json
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabfit import TabfitError
from tabfit.io.writers import workbook
from tabfit.prediction.batch import WRITERS

FORMULAS = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "-2+3", "＝1", "{=1}"]


def write_batches(output_format, *batches):
    file = io.BytesIO()
    WRITERS[output_format](batches, file)
    return io.BytesIO(file.getvalue())


def write_csv_rows(*batches):
    return list(csv.reader(io.StringIO(write_batches("csv", *batches).read().decode(), newline="")))


def make_object_frame(**columns):
    return pd.DataFrame(columns, dtype=object)


@given(st.lists(st.text(st.sampled_from("a0é ,;\"'\n\r\t=+-@."), max_size=6), min_size=1))
def test_csv_changes_a_value_by_a_leading_apostrophe_at_most(texts):
    rows = write_csv_rows(pd.DataFrame({"text": texts, "n": 1}))[1:]
    for text, (cell, _) in zip(texts, rows, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(("=", "@"))
        assert cell == text or text.lstrip(" ")[0] in "=+-@\t\r\n"


@pytest.mark.parametrize("formula", FORMULAS[:-1])
def test_csv_escapes_a_formula_in_a_value_or_a_name(formula):
    assert write_csv_rows(pd.DataFrame({formula: [formula]})) == [[f"'{formula}"]] * 2


@pytest.mark.parametrize("text", ["-5", "-0.25", "-1e-05", "-1,234.5", "-3,5", "+7", "-12%", "-"])
def test_csv_does_not_escape_signed_numbers_or_dashes(text):
    assert write_csv_rows(pd.DataFrame({"n": [text]}))[1] == [text]


def test_csv_formats_typed_values_in_full():
    table = pa.table(
        {
            "id": [2**62 + 1, None],
            "parcel": [12345678901.0, -0.1],
            "at": [dt.datetime(2024, 3, 1, 18, 30), None],
            "tags": [["a"], None],
            "kind": pa.array(["=x", None]).dictionary_encode(),
        }
    )
    assert write_csv_rows(table.to_pandas(types_mapper=pd.ArrowDtype))[1:] == [
        [str(2**62 + 1), "12345678901", "2024-03-01 18:30:00", '["a"]', "'=x"],
        ["", "-0.1", "", "", ""],
    ]


def test_a_workbook_holds_text_as_text_and_numbers_as_numbers():
    texts = [text for text in FORMULAS if "\r" not in text] + ["https://localhost/", "<r>x</r>"]
    others = [-5, -0.25, True, dt.datetime(2024, 3, 1, 18, 30)]
    frame = make_object_frame(**{"=name": [*texts, *others, 2**62 + 1, dt.date(1850, 1, 2)]})
    sheet = openpyxl.load_workbook(write_batches("xlsx", frame)).active
    expected = ["=name", *texts, *others, str(2**62 + 1), "1850-01-02"]
    assert [cell.value for cell in sheet["A"]] == expected
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in sheet["A"])


def test_a_workbook_refuses_what_it_would_truncate(monkeypatch):
    with pytest.raises(TabfitError, match="row 1, column 1 is longer than 32,767"):
        write_batches("xlsx", make_object_frame(note=["x" * 40_000]))
    monkeypatch.setattr(workbook, "MAX_ROWS", 3)
    with pytest.raises(TabfitError, match="Write CSV or Parquet"):
        write_batches("xlsx", make_object_frame(n=[1, 2]), make_object_frame(n=[3, 4]))


def test_parquet_widens_a_column_to_hold_its_last_batch():
    day, timestamp = dt.date(2024, 3, 1), dt.datetime(2024, 3, 1, 18, 30)
    first = make_object_frame(
        late=[None], size=[1], code=[7], id=[2**62 + 1], at=[day], more=[{"a": 1}]
    )
    second = make_object_frame(
        late=[2], size=[1.5], code=["07"], id=[0.5], at=[timestamp], more=[None]
    )
    assert pq.read_table(write_batches("parquet", first, second)).to_pydict() == {
        "late": [None, 2],
        "size": [1, 1.5],
        "code": ["7", "07"],
        "id": [str(2**62 + 1), "0.5"],
        "at": [dt.datetime(2024, 3, 1), timestamp],
        "more": ['{"a": 1}', None],
    }


def test_json_lines_keep_types_and_write_null_for_a_missing_value():
    frame = make_object_frame(n=[2**62 + 1, float("nan")], more=[{"a": [1]}, Decimal("1.10")])
    assert [json.loads(line) for line in write_batches("jsonl", frame)] == [
        {"n": 2**62 + 1, "more": {"a": [1]}},
        {"n": None, "more": "1.10"},
    ]
