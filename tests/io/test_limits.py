"""Input above a limit is refused by a process that could not hold it."""

import gzip
import resource

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tabfit.io import limits
from tests.support.projects import ENVIRONMENT, Project

MEMORY_LIMIT_BYTES = 10**9


def write_long_csv(path):
    with path.open("wb") as file:
        file.write(b"x,y\n")
        file.writelines([b"1,2\n" * 1_000_000] * (limits.MAX_ROWS // 1_000_000 + 1))


def write_long_parquet(path):
    chunk = pa.table(dict.fromkeys("xyz", pa.repeat(1.5, 1_000_000)))
    pq.write_table(pa.concat_tables([chunk] * (limits.MAX_ROWS // 1_000_000 + 1)), path)


def write_wide_csv(path):
    names = ",".join(f"x{number}" for number in range(limits.MAX_COLUMNS))
    path.write_text(f"{names},y\n" + ("1," * limits.MAX_COLUMNS + "1\n") * 50)


def write_long_value(path):
    path.write_text("x,y\n" + "a" * (limits.MAX_VALUE_CHARACTERS + 1) + ",1\n")


def write_decompression_bomb(path):
    path.write_bytes(gzip.compress(b"x,y\n" + b"1" * 10**7) * 110)


@pytest.mark.parametrize(
    ("write_table_file", "cause"),
    [
        (write_long_csv, "number of rows"),
        (write_long_parquet, "number of rows"),
        (write_wide_csv, "number of columns"),
        (write_long_value, "length of the value"),
        (write_decompression_bomb, "unpacked size"),
    ],
)
def test_input_above_a_limit_is_refused_under_a_memory_limit(tmp_path, write_table_file, cause):
    write_table_file(tmp_path / "table")
    output = Project(tmp_path).run(
        *("tabfit", "init", "project", "--data", "table", "--target", "y"),
        status=2,
        env={**ENVIRONMENT, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES)
        ),
    )
    (tmp_path / "table").unlink()
    assert cause in output
    assert "above the limit" in output
