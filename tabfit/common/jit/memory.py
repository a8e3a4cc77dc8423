"""Symbolic arrays and variables."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
lazy from llvmlite import ir

from tabfit.common.jit.values import Operand, Value, current_builder, make_type, make_value

type Index = Value | int
type Key = Index | Lanes | tuple[Index | Lanes, ...]


@dataclass(frozen=True)
class Lanes:
    """As the last index of an array, it selects a vector of `count` elements from `start`."""

    count: int
    start: Index = 0


def split_lanes(length: int, count: int = 8) -> list[Lanes]:
    """Cover `length` elements. LLVM keeps only vectors of a power of two lanes in registers."""
    return [Lanes(count, start) for start in range(0, length, count)]


@dataclass(frozen=True)
class Array:
    """A C-contiguous array, which takes one index for each axis."""

    pointer: Any
    dtype: np.dtype
    shape: tuple[Index, ...]

    def __getitem__(self, key: Key) -> Value:
        address, lane_count = self._locate(key)
        element = make_type(self.dtype, lane_count)
        return Value(current_builder.get().load(address, typ=element, align=1), self.dtype)

    def __setitem__(self, key: Key, operand: Operand) -> None:
        address, lane_count = self._locate(key)
        value = make_value(operand, self.dtype).astype(self.dtype).broadcast(lane_count)
        current_builder.get().store(value.raw, address, align=1)

    def _locate(self, key: Key) -> tuple[Any, int | None]:
        indices: list[Any] = list(key) if isinstance(key, tuple) else [key]
        lane_count = None
        if isinstance(lanes := indices[-1], Lanes):
            indices[-1], lane_count = lanes.start, lanes.count
        offset = indices[0]
        for index, size in zip(indices[1:], self.shape[1:], strict=True):
            offset = offset * size + index
        element = make_type(self.dtype)
        address = current_builder.get().gep(
            self.pointer, [make_value(offset).astype(np.int64).raw], source_etype=element
        )
        return address, lane_count


class Variable:
    """A value that can change from one iteration of a loop to the next."""

    def __init__(self, initial: Operand) -> None:
        initial = make_value(initial)
        self._pointer, self._dtype = _allocate_on_stack(initial.raw.type), initial.dtype
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(current_builder.get().load(self._pointer), self._dtype)

    @value.setter
    def value(self, value: Value) -> None:
        current_builder.get().store(value.astype(self._dtype).raw, self._pointer)


def allocate_array(dtype: DTypeLike, *shape: int) -> Array:
    """Return an uninitialized array on the stack."""
    pointer = _allocate_on_stack(make_type(dtype), math.prod(shape))
    pointer.type, pointer.align = ir.PointerType(), 64  # It is read as scalars and as vectors.
    return Array(pointer, np.dtype(dtype), shape)


def _allocate_on_stack(element: Any, count: int = 1) -> Any:
    builder = current_builder.get()
    with builder.goto_entry_block():
        return builder.alloca(element, count)
