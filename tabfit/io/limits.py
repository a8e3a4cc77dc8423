"""Size limits. Input above a limit is refused before it fills the memory."""

from pathlib import Path

from tabfit.common.errors import TabfitError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_VALUE_CHARACTERS = 100_000
MAX_ROW_BYTES = 1 << 20
MAX_UNPACKED_BYTES = 20 * 10**9
# No real table compresses better, so a decompression bomb is refused early.
MAX_COMPRESSION_RATIO = 200
RATIO_EXEMPT_BYTES = 10**9
BLOCK_BYTES = 1 << 20


def check_limit(size: int, limit: int, subject: str, remedy: str) -> None:
    if size > limit:
        raise TabfitError(f"{subject} is above the limit of {limit:,}. {remedy}")


def check_column_count(column_count: int, file_name: str) -> None:
    subject = f"The number of columns in {file_name}"
    check_limit(column_count, MAX_COLUMNS, subject, "Remove the columns that are not needed.")


def check_row_count(row_count: int, file_name: str) -> None:
    subject = f"The number of rows in {file_name}"
    check_limit(row_count, MAX_ROWS, subject, "Use a directory of Parquet files.")


def check_line_count(path: Path) -> None:
    """Count the lines of a text file before parsing it, if its first block suggests too many."""
    with path.open("rb") as file:
        line_count = file.read(BLOCK_BYTES).count(b"\n")
        if 2 * line_count * path.stat().st_size > MAX_ROWS * BLOCK_BYTES:
            while block := file.read(BLOCK_BYTES):
                line_count += block.count(b"\n")
                check_row_count(line_count - 1, path.name)


def check_unpacked_size(size: int, archive: Path) -> None:
    ratio_limit = max(MAX_COMPRESSION_RATIO * archive.stat().st_size, RATIO_EXEMPT_BYTES)
    check_limit(
        size,
        min(ratio_limit, MAX_UNPACKED_BYTES),
        f"The unpacked size of {archive.name} in bytes",
        "Extract it first, or use a sample of the rows.",
    )
