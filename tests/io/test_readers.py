import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.table import FileSettings, read_batches, read_table

CSV = b"size,price\n1,10\n2,20\n"


@pytest.fixture
def read_bytes(tmp_path):
    def read_content(content, name="sales.csv", **settings):
        (tmp_path / name).write_bytes(content)
        return read_table(tmp_path / name, FileSettings(**settings), ["price"])

    return read_content


def make_tgz(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            item = tarfile.TarInfo(name)
            item.size = len(content)
            archive.addfile(item, io.BytesIO(content))
    return buffer.getvalue()


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


BAD_FILES = {
    "empty": (b"", "is empty"),
    "empty lines": (b"\n \n,,\n", "is empty"),
    "header only": (b"size,price\n", "no rows under it"),
    "header without line end": (b"size,price", "no rows under it"),
    "binary": (np.random.default_rng(0).bytes(5000), "is binary"),
    "image": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is binary"),
    "web page": (b"<!DOCTYPE html>\n<p>price</p>", "is a web page"),
    "long row": (CSV + b"3,3,0\n", "line 4 has 3 fields where the header has 2"),
    "short row": (CSV + b"3\n4,40\n", "line 4 has 1 fields"),
    "short first row": (b"size,price,age\n1,2\n3,4,5\n", "line 2 has 2 fields"),
    "open quote": (CSV + b'"3,30\n4,40\n', "never closed"),
    "open quote in the last column": (CSV + b'3,"30\n4,40\n', "never closed"),
    "long value": (CSV + b"3," + b"x" * 100_001 + b"\n", 'row 3, column "price".*100,000'),
    "long row of one value": (CSV + b"3," + b"x" * 3_000_000 + b"\n", "above the limit"),
    "ditto marks": (
        b'size,street,price\n1,",10\n2,Oak,20\n3,",30\n',
        "line 2.*3 rows would be merged",
    ),
    "ditto marks in adjacent rows": (
        b'size,price,street\n1,10,"\n2,20,"\n',
        "line 2.*never closed",
    ),
    "inch marks": (b'note\tprice\n"new\t1\nold\t2\n15"\t3\n', "line 2.*never closed"),
    "another code page": ("town,price\nМосква,1\n".encode("cp1251"), "line 2.*--encoding"),
    "no header": (b"A,0.2,3\nB,0.4,9\nA,0.1,4\n", '"A", "0.2", "3".*--no-header.*column_3'),
    "too wide": (b"a," * 20_001 + b"price\n", "number of columns.*20,000"),
    "truncated parquet": (b"PAR1abc", "corrupt or truncated"),
    "truncated tgz": (make_tgz({"a.csv": np.random.default_rng(0).bytes(9000)})[:4000], "corrupt"),
    "truncated zip": (make_zip({"a.csv": CSV})[:-9], "corrupt"),
    "broken workbook": (b"\xd0\xcf\x11\xe0 and no more", "no readable workbook"),
    "broken JSON": (b'{"price": 1}\n[2]\n', "line 2, is not a JSON object"),
    "two tables": (make_zip({"a.csv": CSV, "b.csv": CSV}), '"a.csv", "b.csv".*data.member'),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_gets_a_message_that_names_the_cause(read_bytes, case):
    content, message = BAD_FILES[case]
    with pytest.raises(TabfitError, match=message):
        read_bytes(content)


def test_rows_and_unpacked_size_are_limited(read_bytes, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10)
    for packed in (make_tgz({"a.csv": CSV}), make_zip({"a.csv": CSV})):
        with pytest.raises(TabfitError, match="unpacked size"):
            read_bytes(packed)
    monkeypatch.setattr(limits, "MAX_ROWS", 1)
    with pytest.raises(TabfitError, match="number of rows"):
        read_bytes(CSV)


@pytest.mark.parametrize("pack", [make_tgz, make_zip])
def test_an_archive_gives_its_only_table_or_the_named_one(read_bytes, pack):
    members = {"README.txt": b"Sales", "__MACOSX/._a.csv": b"\0", "x/a.csv": CSV}
    assert read_bytes(pack(members), "download")["price"].tolist() == ["10", "20"]
    both = pack({"a.csv": CSV, "b.csv": b"size,price\n5,50\n"})
    assert read_bytes(both, member="b.csv")["price"].tolist() == ["50"]
    with pytest.raises(TabfitError, match=r'Did you mean "b\.csv"'):
        read_bytes(both, member="b.cs")


@pytest.mark.parametrize("pack", [make_tgz, make_zip])
def test_a_member_that_points_outside_is_read_and_nothing_is_written_there(
    read_bytes, pack, tmp_path, monkeypatch
):
    (temporary_directory := tmp_path / "a/b").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(temporary_directory))
    for name in ("../../escaped.csv", f"{tmp_path}/escaped.csv"):
        assert read_bytes(pack({name: CSV}))["price"].tolist() == ["10", "20"]
    assert not list(tmp_path.rglob("escaped.csv"))


def test_repeated_and_missing_names_become_usable(read_bytes):
    raw_frame = read_bytes(b",a,a,a_2, price \n1,2,3,4,5\n")
    assert list(raw_frame) == ["column_1", "a", "a_3", "a_2", "price"]


def test_one_column_keeps_its_decimal_commas(read_bytes):
    assert read_bytes(b"price\n1,5\n2,5\n")["price"].tolist() == ["1,5", "2,5"]


@pytest.mark.parametrize("text", [b"size,price,\n1,10\n2,20\n", b"size,price\n1,10,\n2,20,\n"])
def test_a_trailing_delimiter_on_the_header_or_the_rows_is_harmless(read_bytes, text):
    pd.testing.assert_frame_equal(read_bytes(text), read_bytes(CSV))


def test_a_named_encoding_is_used(read_bytes):
    assert list(read_bytes("город,price\nа,1\n".encode("cp1251"), encoding="cp1251")) == [
        "город",
        "price",
    ]


def test_a_long_file_comes_in_batches_and_a_late_accent_still_determines_its_encoding(tmp_path):
    path = tmp_path / "long.csv"
    path.write_bytes(b"town,price\n" + (b"x" * 200 + b",1\n") * 50_000 + b"S\xe3o,2\n")
    batches = list(read_batches(path))
    assert len(batches) > 1
    assert batches[-1].loc[50_000, "town"] == "São"


def test_empty_rows_and_the_files_own_names_can_be_kept(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,a,\n1,2,3\n,,\n4,5,6\n")
    (raw_frame,) = read_batches(path, keep_empty_rows=True)
    assert len(raw_frame) == 3
    assert raw_frame.attrs["header"] == ["a", "a", ""]


def test_sheets_with_the_same_columns_need_the_sheet_option(read_bytes):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as book:
        for year in (2023, 2024):
            pd.DataFrame({"size": [1], "price": [year]}).to_excel(book, sheet_name=str(year))
    with pytest.raises(TabfitError, match=r'"2023", "2024".*--sheet'):
        read_bytes(buffer.getvalue())
    assert read_bytes(buffer.getvalue(), sheet="2024")["price"].tolist() == [2024]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["€1630", "£12", "85 m²", "Café", "à vendre", "½"])
def test_a_symbol_in_a_table_of_numbers_is_decoded(read_bytes, encoding, text):
    content = "rent,price\n" + "".join(f"{text},{price}\n" for price in range(60))
    assert set(read_bytes(content.encode(encoding))["rent"]) == {text}


def test_a_multiline_value_with_delimiters_is_one_value(read_bytes):
    address = "12 Main St\nSpringfield, IL, 62701"
    raw_frame = read_bytes(f'price,rooms,address\n1,2,"{address}"\n3,4,x\n'.encode())
    assert raw_frame["address"].tolist() == [address, "x"]


@pytest.mark.parametrize(
    "content",
    [
        b"size price\n   1   10\n   2 \t 20\n",
        b"# size price\n1 10\n# a comment\n2 20\n",
        b'"size" "price"\n"7" 1 10\n"9" 2 20\n',
        b'"size","price"\n"1",1,10\n"2",2,20\n',
        b"size\tprice\nMazda\t1\t10\nFiat\t2\t20\n",
        CSV + b"\nSource: land registry\n",
    ],
)
def test_whitespace_row_names_and_notes_leave_the_same_table(read_bytes, content):
    pd.testing.assert_frame_equal(read_bytes(content), read_bytes(CSV))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_file_without_a_header_keeps_its_first_row(tmp_path, suffix):
    path, frame = tmp_path / f"a.{suffix}", pd.DataFrame({"a": [*"xyz"], "b": [5, 2, 9], "c": 0.5})
    getattr(frame, "to_csv" if suffix == "csv" else "to_excel")(path, index=False, header=False)
    with pytest.raises(TabfitError, match="--no-header"):
        read_table(path)
    raw_frame = read_table(path, FileSettings(header=False))
    assert raw_frame["column_2"].astype(int).tolist() == [5, 2, 9]
    assert len(read_table(path, FileSettings(header=True))) == 2


@pytest.mark.parametrize("header", [b"town,2019,2021", b"0,1,2"])
def test_years_and_positions_are_a_header(read_bytes, header):
    assert len(read_bytes(header + b"\n4,5,6\n7,8,9\n")) == 2


def test_a_lone_surrogate_becomes_a_replacement_character(read_bytes):
    content = rb'{"note": "a\ud83d", "emoji": "\ud83d\ude00", "price": 1}'
    assert read_bytes(content).iloc[0].tolist() == ["a\ufffd", "\U0001f600", 1]
