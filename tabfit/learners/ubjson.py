"""The part of Universal Binary JSON that XGBoost's models use. It loads far faster than text."""

import re
from typing import Any

import numpy as np

TYPE_MARKERS = {"float32": b"d", "int32": b"l", "int64": b"L", "uint8": b"U"}
DTYPES = {marker: np.dtype(name).newbyteorder(">") for name, marker in TYPE_MARKERS.items()}


def encode_ubjson(value: Any) -> bytes:
    match value:
        case int():
            return b"L" + value.to_bytes(8, signed=True)
        case str():
            return b"S" + encode_ubjson(len(value)) + value.encode()
        case list():
            return b"[#" + encode_ubjson(len(value)) + b"".join(map(encode_ubjson, value))
        case dict():
            return (
                b"{"
                + b"".join(encode_ubjson(k)[1:] + encode_ubjson(v) for k, v in value.items())
                + b"}"
            )
    big_endian = value.astype(value.dtype.newbyteorder(">")).tobytes()
    return (
        b"[$"
        + TYPE_MARKERS[value.dtype.name]
        + b"#"
        + encode_ubjson(len(value))
        + bytes(big_endian)
    )


def find_typed_arrays(document: bytes, key: str) -> list[np.ndarray]:
    """Return every typed array that is stored under `key`, at any depth and in order."""
    pattern = re.escape(key.encode()) + rb"\[\$(.)#L(.{8})"
    return [
        np.frombuffer(document, DTYPES[match[1]], int.from_bytes(match[2]), match.end())
        for match in re.finditer(pattern, document, re.DOTALL)
    ]


def find_string(document: bytes, *keys: str) -> str:
    """Return the first string that is stored under `keys`, each the first key inside the last."""
    path = rb"\{L.{8}".join(re.escape(key.encode()) for key in keys)
    if not (match := re.search(path + rb"SL(.{8})", document, re.DOTALL)):
        raise ValueError(f"a tree ensemble has no {keys[0]}")
    return document[match.end() : match.end() + int.from_bytes(match[1])].decode()
