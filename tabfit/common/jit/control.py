"""Loops and branches. Python runs the body of each once, to emit it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

import numpy as np
lazy from llvmlite import ir

from tabfit.common.jit.memory import Index, Variable
from tabfit.common.jit.values import Value, call_intrinsic, current_builder, make_value


def when(condition: Value) -> AbstractContextManager[object]:
    return current_builder.get().if_then(condition.raw)


def loop_while(get_condition: Callable[[], Value]) -> Iterator[None]:
    builder = current_builder.get()
    head, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    builder.cbranch(get_condition().raw, body, end)
    builder.position_at_end(body)
    yield
    builder.branch(head)
    builder.position_at_end(end)


def loop(stop: Index, start: Index = 0, step: int = 1) -> Iterator[Value]:
    index = Variable(make_value(start).astype(np.int64))
    for _ in loop_while(lambda: index.value < stop):
        yield index.value
        index.value += step


def loop_true_lanes(mask: Value) -> Iterator[Value]:
    """Loop over the indices of the true lanes of `mask`, which has 8, 16, 32 or 64."""
    dtype = np.dtype(f"uint{mask.lane_count}")
    packed = current_builder.get().bitcast(mask.raw, ir.IntType(mask.lane_count))
    bits = Variable(Value(packed, dtype))
    for _ in loop_while(lambda: bits.value > 0):
        yield call_intrinsic("cttz", bits.value, ir.IntType(1)(1)).astype(np.int64)
        bits.value &= bits.value - 1
