"""JSON Lines: one object a row."""

from collections.abc import Iterable, Mapping
from typing import BinaryIO

import pandas as pd
from pydantic_core import to_json

from tabfit.io.writers.values import convert_to_python


def write_json_lines(batches: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    for frame in batches:
        file.write(encode_json_lines(convert_to_records(frame)))


def convert_to_records(frame: pd.DataFrame) -> list[dict[str, object]]:
    names, columns = list(frame), [convert_to_python(column) for _, column in frame.items()]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def encode_json_lines(records: Iterable[Mapping[str, object]]) -> bytes:
    return b"".join(
        to_json(record, inf_nan_mode="null", bytes_mode="hex", fallback=str) + b"\n"
        for record in records
    )
