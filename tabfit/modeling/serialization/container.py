"""The container of a manifest: a zlib-compressed pickle of built-in values only."""

import io
import pickle
import zlib
from pathlib import Path
from typing import Any, NoReturn

from tabfit.common.errors import TabfitError
from tabfit.common.files import dump_pickle, replace_atomically


def write_container(content: Any, path: Path) -> None:
    buffer = io.BytesIO()
    dump_pickle(content, buffer)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(zlib.compress(buffer.getbuffer(), level=1))


def read_container(path: Path) -> Any:
    """Return the content, or None if the file is damaged."""
    content = path.read_bytes()
    try:
        if not content.startswith(pickle.PROTO):  # joblib.dump does not compress by default.
            content = zlib.decompress(content)
        return _DataUnpickler(io.BytesIO(content)).load()
    except _PickledObjectError as error:
        raise TabfitError(
            f"{path} is a pickle of a Python object ({error}), as joblib.dump writes one, and no "
            "model file. If it holds an AutoRegressor or a Model, call its save method: "
            f'joblib.load("{path.name}").save("model.joblib").'
        ) from None
    except Exception:  # A damaged pickle can raise anything.
        return None


class _PickledObjectError(Exception):
    """The pickle names a class."""


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise _PickledObjectError(f"{module}.{name}")
