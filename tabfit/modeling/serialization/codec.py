"""Fitted objects to a manifest of built-in values, and back.

In a manifest, None, booleans, numbers, text, bytes, lists and tuples stand for themselves. Every
dictionary is a node with a `type` and a `value`: a mapping, an array as .npy bytes, embedded code
as a pickle, or the fields of one of the classes in `TYPES`.
"""

import io
import pickle
import pkgutil
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tabfit.common.formatting import format_names
from tabfit.common.pickling import EmbeddedCode, pickle_by_value
from tabfit.modeling.serialization.type_tags import TYPES

TAGS = {import_path: tag for tag, import_path in TYPES.items()}
SCALARS = (type(None), bool, int, float, str, bytes)


class ManifestError(ValueError):
    """A manifest that does not match the classes of this release."""


class UntrustedCodeError(Exception):
    """Code in a file that was not trusted to run any."""


@dataclass(frozen=True)
class Record:
    """The tag and fields of an object, for a migration to build without the object's class."""

    tag: str
    fields: dict[str, Any]


def encode_value(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if type(value) in SCALARS:
        return value
    match value:
        case list():
            return [encode_value(item) for item in value]
        case tuple():
            return tuple(encode_value(item) for item in value)
        case dict():
            return {"type": "mapping", "value": _encode_items(value)}
        case np.ndarray():
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            return {"type": "array", "value": buffer.getvalue()}
        case EmbeddedCode():
            return {"type": "code", "value": pickle_by_value(value.instance)}
        case Record():
            return {"type": value.tag, "value": _encode_items(value.fields)}
    tag = TAGS[f"{type(value).__module__}:{type(value).__name__}"]
    return encode_value(Record(tag, {f.name: getattr(value, f.name) for f in fields(value)}))


def decode_value(node: Any, trust_code: bool) -> Any:
    if isinstance(node, list | tuple):
        return type(node)(decode_value(item, trust_code) for item in node)
    if not isinstance(node, dict):
        return node
    require_fields("a node", node, {"type", "value"})
    tag, value = node["type"], node["value"]
    if tag == "array":
        return np.load(io.BytesIO(value), allow_pickle=False)
    if tag == "code":
        if not trust_code:
            raise UntrustedCodeError
        return EmbeddedCode(pickle.loads(value))
    items = {key: decode_value(item, trust_code) for key, item in value.items()}
    return items if tag == "mapping" else _build_object(tag, items)


def require_fields(subject: str, present: dict[str, Any], expected: set[str]) -> None:
    if unknown := present.keys() - expected:
        raise ManifestError(f"{subject} has the unknown field {format_names(sorted(unknown))}")
    if missing := expected - present.keys():
        raise ManifestError(f"{subject} is missing the field {format_names(sorted(missing))}")


def _encode_items(items: dict[Any, Any]) -> dict[Any, Any]:
    return {encode_value(key): encode_value(value) for key, value in items.items()}


def _build_object(tag: str, values: dict[str, Any]) -> Any:
    if tag not in TYPES:
        raise ManifestError(f'it has the unknown type "{tag}"')
    cls = pkgutil.resolve_name(TYPES[tag])
    require_fields(f'the type "{tag}"', values, {field.name for field in fields(cls)})
    instance = cls(**{field.name: values.pop(field.name) for field in fields(cls) if field.init})
    vars(instance).update(values)
    return instance
