"""A table reads the same however it was saved."""

import csv
import datetime as dt
import gzip
import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from tabfit.io.readers.table import read_table
from tabfit.prediction.batch import WRITERS
from tabfit.schema.columns import Column
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table

LABELS = ["São Paulo", "None", "NA", 'the "old" mill', "a;b", "x, y", "two\nlines"]
NUMBERS = {
    "plain": lambda value: f"{value:.2f}",
    "grouped": lambda value: f"{value:,.2f}",
    "dollars": lambda value: f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})",
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "euros": lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
    "spaced": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\xa0,")),
    "swiss": lambda value: f"{value:,.2f}".replace(",", "'"),
    "percent": lambda value: f"{value:.2f}%",
    "unit": lambda value: f"{value:.2f} m²",
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y%m%d", "%d %b %Y", "%Y/%m/%d 00:00"]

dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "number": st.sampled_from(list(NUMBERS)),
        "date": st.sampled_from(DATES),
        "missing": st.sampled_from(["", "?", "NA", "n/a", "#N/A", "-", "NULL"]),
        "extras": st.sets(st.sampled_from(["title", "gaps", "margin", "padding", "pages"])),
    }
)


def make_expected_table(seed, row_count=24):
    rng = np.random.default_rng(seed)
    size = rng.normal(0, 10.0 ** rng.integers(0, 7), row_count).round(2)
    size[3] = np.nan
    return pd.DataFrame(
        {
            "code": pd.array([f"{n:04}" for n in rng.integers(0, 5, row_count)], "str"),
            "size (m²)": size,
            "sold": pd.date_range("2021-01-01", periods=row_count, freq="9D", unit="us"),
            "town": pd.array(rng.choice(LABELS, row_count), "str"),
            "price": rng.uniform(1, 5000, row_count).round(2),
        }
    )


def encode_table(table, dialect):
    def format_value(value):
        if isinstance(value, float):
            return dialect["missing"] if np.isnan(value) else NUMBERS[dialect["number"]](value)
        return value.strftime(dialect["date"]) if isinstance(value, pd.Timestamp) else value

    extras = dialect["extras"]
    rows = [
        list(table),
        *([format_value(value) for value in row] for row in table.to_numpy(object)),
    ]
    if "padding" in extras:
        rows = [[f" {value}  " for value in row] for row in rows]
    if "pages" in extras:
        rows.insert(12, rows[0])
    if "margin" in extras:
        rows = [["", *row, ""] for row in rows]
    if "gaps" in extras:
        rows[5:5] = [[], [""] * len(rows[0])]
    if "title" in extras:
        rows[:0] = [["Sales, by price"], []]
    buffer = io.StringIO()
    options = {"delimiter": dialect["delimiter"], "quoting": dialect["quoting"]}
    for row in rows:
        csv.writer(buffer, lineterminator="\r\n", **options).writerow(row)
    return buffer.getvalue().replace("\r\n", dialect["line_end"]).encode(dialect["encoding"])


def read_typed_table(path):
    data_settings = DataSettings(source=path.name, target="price")
    return parse_table(read_table(path, data_settings, data_settings.expected_names), data_settings)


@settings(max_examples=80)
@given(st.integers(0, 99), dialects)
def test_any_dialect_reads_back_the_same_values(tmp_path_factory, seed, dialect):
    path = tmp_path_factory.getbasetemp() / "dialect.csv"
    path.write_bytes(encode_table(make_expected_table(seed), dialect))
    pd.testing.assert_frame_equal(read_typed_table(path).frame, make_expected_table(seed))


def write_xls(table, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sales")
    for row, values in enumerate([list(table), *table.to_numpy(object)]):
        for column, cell in enumerate(values):
            if isinstance(cell, dt.datetime):
                sheet.write(row, column, cell, xlwt.easyxf(num_format_str="DD/MM/YYYY"))
            elif not pd.isna(cell):
                sheet.write(row, column, cell)
    book.save(path)


def write_xlsx_after_notes_sheet(table, path):
    with pd.ExcelWriter(path) as book:
        notes = pd.DataFrame({"column": ["price"], "meaning": ["in euros"]})
        notes.to_excel(book, sheet_name="Notes", index=False)
        table.to_excel(book, sheet_name="Sales", index=False, startrow=3, startcol=2)
        book.sheets["Sales"].write(0, 0, "Sales of 2021")


def write_sparse_json_lines(table, path):
    records = [row.dropna().to_dict() for _, row in table.iterrows()]
    path.write_text("\n".join(json.dumps(row, default=str) for row in records), encoding="utf-16")


def write_padded_quotes(table, path):
    text = table.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL)
    path.write_text(text.replace("\t", ", "))


FORMATS = {
    "a.parquet": lambda table, path: table.to_parquet(path),
    "categorical.parquet": lambda table, path: table.astype({"town": "category"}).to_parquet(path),
    "a.xls": write_xls,
    "a.xlsx": write_xlsx_after_notes_sheet,
    "a.jsonl": write_sparse_json_lines,
    "spaces.csv": write_padded_quotes,
    "a.csv.gz": lambda t, path: path.write_bytes(gzip.compress(t.to_csv(index=False).encode())),
    "a.zip": lambda table, path: table.to_csv(path, index=False),
    "sep.csv": lambda table, path: path.write_text("sep=;\n" + table.to_csv(index=False, sep=";")),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_reads_back_the_same_values(tmp_path, name):
    FORMATS[name](make_expected_table(1), tmp_path / name)
    pd.testing.assert_frame_equal(read_typed_table(tmp_path / name).frame, make_expected_table(1))


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["total", "unlabeled", "average"]), max_size=2, unique=True),
    st.lists(
        st.sampled_from(["Source: registry,,,,", "Source: registry, 2024", "End"]), max_size=2
    ),
    st.sets(st.integers(0, 23), max_size=3),
    st.sampled_from(["", "on request", "$ -"]),
)
def test_the_rows_kept_and_set_aside_add_up_to_the_records(
    tmp_path_factory, summaries, notes, missing_rows, missing_text
):
    table = make_expected_table(1)
    expected = table.drop(index=list(missing_rows))
    table["price"] = table["price"].astype(str).mask(table.index.isin(missing_rows), missing_text)
    lines = {
        "total": f"Total,,,,{expected['price'].sum():.2f}",
        "unlabeled": f",,,,{expected['price'].sum():.2f}",
        "average": f"Average,,,,{expected['price'].mean():.2f}",
    }
    footer = [lines[name] for name in summaries] + notes
    path = tmp_path_factory.getbasetemp() / "footer.csv"
    path.write_text(table.to_csv(index=False) + "\n".join(footer))
    typed = read_typed_table(path)
    pd.testing.assert_frame_equal(typed.frame, expected, check_index_type=False)
    set_aside = [typed.counts[f"rows_{key}"] for key in ("of_totals", "of_notes", "without_target")]
    assert set_aside == [len(summaries), len(notes), len(missing_rows)]
    assert len(typed.frame) + sum(set_aside) == typed.counts["rows_read"] == 24 + len(footer)
    assert all('"' in line for line in str(typed).splitlines()[1:])


@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_percent_cell_keeps_its_meaning(tmp_path, suffix):
    path, rates = tmp_path / f"a.{suffix}", [(0.08, "0%"), (1.5, "0.0%"), (7, '0"%"'), (9, "0")]
    if suffix == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("Sales")
    else:
        sheet = (book := xlsxwriter.Workbook(path)).add_worksheet()
    sheet.write(2, 1, "rate")
    for row, (value, code) in enumerate(rates, 3):
        is_xls = suffix == "xls"
        style = (
            xlwt.easyxf(num_format_str=code) if is_xls else book.add_format({"num_format": code})
        )
        sheet.write(row, 1, value, style)
    book.save(path) if suffix == "xls" else book.close()
    percent_column = Column("rate", "number", "number", unit="%")
    assert percent_column.read_series(read_table(path)["rate"])[0].tolist() == [8, 150, 7, 9]


def test_parquet_types_of_other_tools_are_read_and_written_back(tmp_path):
    table = make_expected_table(1)
    far_date = dt.datetime(9999, 12, 31)
    columns = {
        "geometry": [b"\x01\x00\xff%d" % index for index in range(24)],
        "view": pa.array(["a", "b"] * 12, pa.string_view()),
        "unannotated": pa.array([b"a", "é".encode()] * 12, pa.binary_view()),
        "half": np.arange(24, dtype=np.float16) / 4,
        "end": pa.array([far_date] * 24, pa.timestamp("us")),
        "nested": pa.array([["a"]] * 24, pa.list_(pa.string_view())),
        "__null_dask_index__": np.arange(24) % 8,
        "price": table["price"],
    }
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
    typed = read_typed_table(path)
    assert typed.schema.input_names == ["view", "unannotated", "half", "end", "nested"]
    assert typed.frame.iloc[1, 1:5].tolist() == ["b", "é", 0.25, far_date]
    for write_batches in WRITERS.values():
        write_batches([read_table(path)], buffer := io.BytesIO())
        assert buffer.getvalue()


@pytest.mark.parametrize(
    "last_line", ["", '0001,,2021-01-01,"a\nb",1.5', "0001,big,2021-01-01,NA,1.5"]
)
def test_a_large_file_reads_the_same_by_the_fast_path(tmp_path, monkeypatch, last_line):
    path = tmp_path / "a.csv"
    table = make_expected_table(1, row_count=300).replace({"town": {"two\nlines": None}})
    path.write_text(table.to_csv(index=False, na_rep="NA").replace(",NA,1", ",,1") + last_line)
    in_batches = read_typed_table(path)
    monkeypatch.setattr("tabfit.io.readers.csv_fast_path.FILE_SIZES", range(1 << 30))
    assert (read_table(path)["size (m²)"].dtype == float) == ("big" not in last_line)
    by_fast_path = read_typed_table(path)
    pd.testing.assert_frame_equal(by_fast_path.frame, in_batches.frame)
    assert (by_fast_path.schema, by_fast_path.counts) == (in_batches.schema, in_batches.counts)
