"""Reading JSON Lines: one object per row."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from tabfit.common.errors import TabfitError
from tabfit.io import limits
from tabfit.io.readers.header import make_empty_file_error

BATCH_ROWS = 65_536
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json_lines(path: Path, encoding: str) -> Iterator[pd.DataFrame]:
    # A record may omit its missing values, so finding the columns takes a pass of its own.
    keys = list(dict.fromkeys(key for record in _read_records(path, encoding) for key in record))
    if not keys:
        raise make_empty_file_error(path.name)
    limits.check_column_count(len(keys), path.name)
    for batch in itertools.batched(_read_records(path, encoding), BATCH_ROWS, strict=False):
        rows = [[record.get(key) for key in keys] for record in batch]
        yield pd.DataFrame(rows, columns=keys, dtype=object)


def _read_records(path: Path, encoding: str) -> Iterator[dict[str, object]]:
    with path.open(encoding=encoding) as file:
        line_number = 1
        try:
            for line_number, line in enumerate(file, 1):  # noqa: B007
                if line := line.removeprefix("\ufeff").strip():
                    yield _parse_record(line)
        except ValueError, TypeError, RecursionError:
            raise TabfitError(
                f"{path.name}, line {line_number}, is not a JSON object. "
                'JSON Lines holds one row per line, such as {"size": 3}.'
            ) from None


def _parse_record(line: str) -> dict[str, object]:
    """Parse one object. A lone surrogate, which no output can encode, becomes U+FFFD."""
    record = {**json.loads(line)}
    if not SURROGATE_ESCAPE.search(line):
        return record
    encoded = json.dumps(record, ensure_ascii=False).encode("utf-16", errors="surrogatepass")
    return json.loads(encoded.decode("utf-16", errors="replace"))
