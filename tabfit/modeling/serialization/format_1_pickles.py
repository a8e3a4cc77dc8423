"""Reading a format-1 pickle as plain data, without importing or calling anything that it names."""

import io
import pickle
from typing import Any

import numpy as np

from tabfit.modeling.serialization.codec import ManifestError, UntrustedCodeError

# Models of built-in steps and learners name no other packages.
DATA_PACKAGES = ("tabfit", "numpy", "sklearn")


class Stub:
    """Stands for a pickled class or function, and records what it was given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _StubUnpickler(pickle.Unpickler):
    def __init__(self, content: bytes, run_code: bool) -> None:
        super().__init__(io.BytesIO(content))
        self.run_code = run_code

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if self.run_code and package != "tabfit":
            return super().find_class(module, name)
        if package not in DATA_PACKAGES:
            raise UntrustedCodeError
        return type(name, (Stub,), {})


def read_pickle(content: bytes, run_code: bool) -> Any:
    """Unpickle with stubs. `run_code` builds everything but tabfit's own classes for real."""
    return _StubUnpickler(content, run_code).load()


def get_state(instance: Any) -> dict[str, Any]:
    """Return the attributes of a stub or of a real object."""
    return dict(instance.state or {}) if isinstance(instance, Stub) else dict(vars(instance))


def restore_array(stub: Stub) -> Any:
    """Rebuild what NumPy pickled. An array of objects becomes a list, and a scalar its value."""
    match type(stub).__name__:
        case "_frombuffer":
            content, dtype, shape, order, *axis_order = stub.arguments
            values = np.frombuffer(content, _restore_dtype(dtype))
            if axis_order:  # Order "K": the buffer's axes are a permutation of the array's.
                return values.reshape(shape).transpose(axis_order[0])
            return values.reshape(shape, order=order)
        case "_reconstruct":
            _, shape, dtype, is_fortran, content = stub.state
            if isinstance(content, list):
                return content
            values = np.frombuffer(content, _restore_dtype(dtype))
            return values.reshape(shape, order="F" if is_fortran else "C")
        case "scalar":
            dtype, content = stub.arguments
            return np.frombuffer(content, _restore_dtype(dtype)).item()
    raise ManifestError(f'it has the unknown type "{type(stub).__name__}"')


def _restore_dtype(stub: Stub) -> np.dtype[Any]:
    type_code, byte_order = stub.arguments[0], stub.state[1]
    return np.dtype(byte_order + type_code)
