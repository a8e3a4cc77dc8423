"""Atomic file writes, and the matching reads."""

import hashlib
import json
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

lazy import pandas as pd
lazy import pydantic_core


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to. It replaces `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(text: str, path: Path) -> None:
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, newline="\n")


def format_json(content: Any) -> str:
    """Encode dataclasses, settings and NumPy values too. NaN becomes null, which DVC can read."""
    return pydantic_core.to_json(
        content, indent=2, inf_nan_mode="null", fallback=lambda value: value.tolist()
    ).decode()


def write_json(content: Any, path: Path) -> None:
    write_text(format_json(content) + "\n", path)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    with replace_atomically(path) as temporary_path:
        frame.to_parquet(temporary_path)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replace_atomically(path) as temporary_path:
        frame.to_csv(temporary_path, index=False, lineterminator="\n")


def dump_pickle(content: object, file: BinaryIO) -> None:
    pickler = pickle.Pickler(file, protocol=5)
    pickler.fast = True  # Without the memo, equal content gives equal bytes.
    pickler.dump(content)


def write_object(content: object, path: Path) -> None:
    """Write an intermediate result for the next stage. Models have a format of their own."""
    with replace_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        dump_pickle(content, file)


def read_object(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
