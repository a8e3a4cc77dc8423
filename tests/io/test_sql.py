import datetime as dt
import socket
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tabfit import TabfitError
from tabfit.io import limits
from tabfit.io.readers.table import read_table
from tabfit.io.sql import connection
from tabfit.io.sql.results import SNAPSHOT, export_query, require_snapshot, update_snapshot
from tabfit.io.sql.spooling import BatchSpool
from tabfit.io.sql.urls import check_query, make_url_absolute
from tests.support.databases import PASSWORD, USER, execute_statements, write_table

QUERY = "SELECT * FROM sales"
SALES = pd.DataFrame({"parcel": range(100), "price": [1.5 * index for index in range(100)]})


@pytest.fixture(autouse=True)
def small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(connection, "BATCH_VALUES", 20)


@pytest.fixture
def closed_address():
    """A loopback port that this test holds, and that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def read_result(url, query):
    with export_query(url, query) as path:
        return pq.ParquetFile(path).read()


def take_snapshot(url):
    write_table(url, "sales", SALES)
    return update_snapshot(url, QUERY).read_bytes()


def assert_only_snapshot(content):
    assert list(SNAPSHOT.parent.iterdir()) == [SNAPSHOT]
    assert SNAPSHOT.read_bytes() == content


def test_the_snapshot_changes_with_the_rows_and_not_with_their_order(database_url):
    content = take_snapshot(database_url)
    pd.testing.assert_frame_equal(pd.read_parquet(SNAPSHOT), SALES)
    write_table(database_url, "sales", SALES.sample(frac=1, random_state=0))
    assert update_snapshot(database_url, QUERY).read_bytes() == content

    swapped_prices = SALES.assign(price=SALES["price"].to_numpy()[::-1])
    repeated_rows = pd.concat([SALES, SALES[:1], SALES[:1]], ignore_index=True)
    for changed in (swapped_prices, repeated_rows, SALES.rename(columns={"price": "value"})):
        take_snapshot(database_url)
        write_table(database_url, "sales", changed)
        update_snapshot(database_url, QUERY)
        pd.testing.assert_frame_equal(pd.read_parquet(SNAPSHOT), changed)


def test_a_stage_refuses_the_snapshot_of_another_query(sqlite_url):
    take_snapshot(sqlite_url)
    assert require_snapshot(sqlite_url, QUERY) == SNAPSHOT
    with pytest.raises(TabfitError, match="Run `tabfit run`"):
        require_snapshot(sqlite_url, f"{QUERY} WHERE price > 3")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM sales",
        "DELETE FROM sales RETURNING *",
        "DROP TABLE sales",
        "SELECT 1; COMMIT; DELETE FROM sales; COMMIT",
        "WITH deleted AS (DELETE FROM sales RETURNING *) SELECT * FROM deleted",
        "VACUUM INTO 'copy.db'",
        "BEGIN",
    ],
)
def test_a_query_that_writes_is_refused(database_url, query):
    content = take_snapshot(database_url)
    with pytest.raises(TabfitError, match="one SELECT statement, since the connection is read-"):
        update_snapshot(database_url, query)
    assert_only_snapshot(content)
    assert len(read_result(database_url, QUERY)) == len(SALES)
    assert not Path("copy.db").exists()


def test_postgresql_refuses_a_write_inside_a_select(postgresql_url):
    execute_statements(postgresql_url, "CREATE SEQUENCE counter")
    with pytest.raises(TabfitError, match=r"cannot execute nextval\(\) in a read-only transaction"):
        read_result(postgresql_url, "SELECT nextval('counter')")


@pytest.mark.parametrize(
    ("query", "message"),
    [(f"{QUERY} WHERE price < 0", "returned no rows"), ("SELECT pirce FROM sales", "pirce")],
)
def test_a_wrong_query_leaves_the_snapshot(database_url, query, message):
    content = take_snapshot(database_url)
    with pytest.raises(TabfitError, match=message):
        update_snapshot(database_url, query)
    assert_only_snapshot(content)


def test_a_wrong_password_is_named_and_not_quoted(postgresql_url):
    content = take_snapshot(postgresql_url)
    with pytest.raises(TabfitError, match="password authentication failed") as error:
        update_snapshot(postgresql_url.replace(PASSWORD, "letmein"), QUERY)
    assert "TABFIT_SOURCE_URLS" in str(error.value)
    assert "letmein" not in str(error.value)
    assert USER not in str(error.value)
    assert_only_snapshot(content)


def test_a_connection_lost_between_batches_leaves_the_snapshot(postgresql_url, monkeypatch):
    content, append_rows = take_snapshot(postgresql_url), BatchSpool.append_rows
    execute_statements(postgresql_url, "UPDATE sales SET price = 0")

    def append_and_disconnect(spool, rows):
        append_rows(spool, rows)
        execute_statements(
            postgresql_url,
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
        )

    monkeypatch.setattr(BatchSpool, "append_rows", append_and_disconnect)
    with pytest.raises(TabfitError, match="was lost before all rows were read"):
        update_snapshot(postgresql_url, QUERY)
    assert_only_snapshot(content)


def test_a_missing_sqlite_file_is_not_created(sqlite_url, tmp_path):
    with pytest.raises(TabfitError, match="There is no SQLite database"):
        update_snapshot(sqlite_url, QUERY)
    assert list(tmp_path.iterdir()) == []


def test_a_file_that_is_no_database_is_named():
    Path("sales.csv").write_text("parcel,price\n" * 100)
    with pytest.raises(TabfitError, match="file is not a database"):
        read_result("sqlite:///sales.csv", QUERY)


def test_a_sqlite_url_works_from_another_directory(tmp_path, monkeypatch):
    directory = tmp_path / "50% of #1?"
    directory.mkdir()
    monkeypatch.chdir(directory)
    write_table("sqlite:///county.db", "sales", SALES)
    url = make_url_absolute("sqlite:///county.db")
    monkeypatch.chdir(tmp_path)
    assert len(read_result(url, QUERY)) == len(SALES)


def test_a_missing_driver_says_what_to_install(closed_address, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(TabfitError, match=r'pip install "\.\[postgresql\]"'):
        read_result(f"postgresql://{closed_address}/county", QUERY)


@pytest.mark.parametrize("password", ["top@secret", "top secret", "top@x/secret", "12/secret"])
def test_a_password_that_cannot_be_masked_is_never_printed(
    password, closed_address, capsys, monkeypatch
):
    monkeypatch.setitem(sys.modules, "psycopg", None)  # No connection can be attempted.
    with pytest.raises(TabfitError, match="percent-encode") as error:
        read_result(f"postgresql://analyst:{password}@{closed_address}/county", QUERY)
    assert "secret" not in str(error.value) + capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "query", "message"),
    [
        ("sqlite:///county.db", None, "needs a query"),
        ("county.db", QUERY, "needs a SQLite or PostgreSQL URL"),
        ("mysql://analyst:hunter2@127.0.0.1/county", QUERY, r"is mysql://\*\*\*@127"),
    ],
)
def test_a_query_and_a_database_go_together(source, query, message):
    with pytest.raises(TabfitError, match=message):
        check_query(source, query)


def test_an_endless_query_stops_at_the_row_limit(sqlite_url, monkeypatch):
    write_table(sqlite_url, "sales", SALES)
    monkeypatch.setattr(limits, "MAX_ROWS", 50)
    query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n"
    with pytest.raises(TabfitError, match="above the limit of 50"):
        read_result(sqlite_url, query)


def test_the_query_reaches_the_database_unchanged(database_url):
    write_table(database_url, "sales", SALES)
    query = "SELECT '5% :a %s ?' AS text, * FROM sales a JOIN sales b ON a.parcel = b.parcel; "
    with export_query(database_url, query) as path:
        raw_frame = read_table(path)
    assert list(raw_frame) == ["text", "parcel", "price", "parcel_2", "price_2"]
    assert set(raw_frame["text"]) == {"5% :a %s ?"}


def test_postgresql_types_are_kept(postgresql_url):
    uuid = "00000000-0000-0000-0000-000000000007"
    expected = {
        "9007199254740993": 9007199254740993,
        "12.30::numeric(9, 2)": Decimal("12.30"),
        "'NaN'::numeric": "",
        "0.1::real": 0.1,
        "'007'::text": "007",
        "true": True,
        "date '2024-03-10'": dt.date(2024, 3, 10),
        "timestamp '2024-03-10 18:00'": dt.datetime(2024, 3, 10, 18),
        "timestamptz '2024-03-10 18:00+05'": dt.datetime(2024, 3, 10, 13, tzinfo=dt.UTC),
        "interval '90 minutes'": dt.timedelta(minutes=90),
        f"'{uuid}'::uuid": uuid,
        "'{\"a\": {}}'::jsonb": '{"a": {}}',
        "ARRAY[1, 2]": "[1, 2]",
    }
    # The first batches hold only nulls.
    columns = ", ".join(f"CASE WHEN i = 5 THEN {value} END" for value in expected)
    result = read_result(postgresql_url, f"SELECT {columns} FROM generate_series(1, 5) i")
    for column, value in zip(result.columns, expected.values(), strict=True):
        assert column.to_pylist() == [None] * 4 + [value]
        assert type(column[4].as_py()) is type(value)


def test_decimals_of_different_scales_stay_exact(postgresql_url):
    query = "SELECT round(10.0 ^ i / 3, 30 - i) AS x FROM generate_series(0, 29) i"
    with connection.open_query(postgresql_url, query) as (_, batches):
        expected = [row[0] for rows in batches for row in rows]
    assert read_result(postgresql_url, query)["x"].to_pylist() == expected


SQLITE_VALUES = st.one_of(
    st.none(), st.integers(-(2**63), 2**63 - 1), st.floats(-1e9, 1e9), st.sampled_from(["n/a", ""])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(SQLITE_VALUES, min_size=1, max_size=3), min_size=1, max_size=4))
def test_a_column_of_mixed_types_loses_no_value(tmp_path, batches):
    spool = BatchSpool(["x"], tmp_path)
    for values in batches:
        spool.append_rows([(value,) for value in values])
    spool.write_parquet(tmp_path / "result.parquet")
    stored_values = pq.read_table(tmp_path / "result.parquet")["x"].to_pylist()
    original_values = [value for values in batches for value in values]
    for stored, original in zip(stored_values, original_values, strict=True):
        assert (stored if original is None else type(original)(stored)) == original
