"""Symbolic scalars and vectors, whose operators emit instructions."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
lazy from llvmlite import ir

type Operand = Value | float

EXP_DEGREE = 7  # This Taylor series is exact to float32's precision.

current_builder: ContextVar[Any] = ContextVar("current_builder")


def _define_operator(on_floats: str, on_integers: str) -> Callable[[Value, Operand], Value]:
    def emit_operator(left: Value, right: Operand) -> Value:
        left, right = _align_operands(left, right)
        builder = current_builder.get()
        if left.dtype.kind == "f":  # "contract" allows fused multiply-adds.
            raw = getattr(builder, on_floats)(left.raw, right.raw, flags=["contract"])
        else:
            raw = getattr(builder, on_integers)(left.raw, right.raw)
        return Value(raw, left.dtype)

    return emit_operator


def _define_comparison(symbol: str) -> Callable[[Value, Operand], Value]:
    def emit_comparison(left: Value, right: Operand) -> Value:
        left, right = _align_operands(left, right)
        method = {"f": "fcmp_ordered", "i": "icmp_signed", "u": "icmp_unsigned"}[left.dtype.kind]
        raw = getattr(current_builder.get(), method)(symbol, left.raw, right.raw)
        return Value(raw, np.dtype(bool))

    return emit_comparison


@dataclass(frozen=True, eq=False)
class Value:
    """A scalar, or a vector of lanes. Operands are promoted and broadcast as in NumPy."""

    raw: Any
    dtype: np.dtype

    __add__ = __radd__ = _define_operator("fadd", "add")
    __sub__ = _define_operator("fsub", "sub")
    __mul__ = __rmul__ = _define_operator("fmul", "mul")
    __truediv__ = _define_operator("fdiv", "")
    __and__ = _define_operator("", "and_")
    __or__ = _define_operator("", "or_")
    __lt__, __le__ = _define_comparison("<"), _define_comparison("<=")
    __gt__, __ge__ = _define_comparison(">"), _define_comparison(">=")
    equals = _define_comparison("==")

    @property
    def lane_count(self) -> int | None:
        return getattr(self.raw.type, "count", None)

    def __bool__(self) -> bool:
        raise TypeError("A symbolic value has no truth value. Use when() or where().")

    def __neg__(self) -> Value:
        return self * -1

    def __rtruediv__(self, left: float) -> Value:
        return make_value(left, self.dtype) / self

    def __getitem__(self, lane: Value | int) -> Value:
        raw = current_builder.get().extract_element(self.raw, make_value(lane).raw)
        return Value(raw, self.dtype)

    def astype(self, dtype: DTypeLike) -> Value:
        source, target = self.dtype, np.dtype(dtype)
        if source == target:
            return self
        if "f" in (source.kind, target.kind) and source.kind != target.kind:
            method = {"f": "fptosi", "i": "sitofp"}.get(source.kind, "uitofp")
        elif target.itemsize < source.itemsize:
            method = "fptrunc" if source.kind == "f" else "trunc"
        else:
            method = {"f": "fpext", "i": "sext"}.get(source.kind, "zext")
        convert = getattr(current_builder.get(), method)
        return Value(convert(self.raw, make_type(target, self.lane_count)), target)

    def view(self, dtype: DTypeLike) -> Value:
        raw = current_builder.get().bitcast(self.raw, make_type(dtype, self.lane_count))
        return Value(raw, np.dtype(dtype))

    def broadcast(self, lane_count: int | None) -> Value:
        if self.lane_count == lane_count or lane_count is None:
            return self
        builder, empty = current_builder.get(), make_type(self.dtype, lane_count)(None)
        first_lane = builder.insert_element(empty, self.raw, make_value(0).raw)
        lanes = make_type(np.int32, lane_count)(None)
        return Value(builder.shuffle_vector(first_lane, empty, lanes), self.dtype)

    def shift_lanes(self, preceding: Operand) -> Value:
        """Move each lane to the next index. Lane 0 takes the last lane of `preceding`."""
        count, (_, preceding) = self.raw.type.count, _align_operands(self, preceding)
        lanes = make_type(np.int32, count)(list(range(count - 1, 2 * count - 1)))
        raw = current_builder.get().shuffle_vector(preceding.raw, self.raw, lanes)
        return Value(raw, self.dtype)


def make_type(dtype: DTypeLike, lane_count: int | None = None) -> Any:
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        element = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        element = ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)
    return element if lane_count is None else ir.VectorType(element, lane_count)


def make_value(operand: Operand, dtype: DTypeLike = np.int64) -> Value:
    """Return a symbolic value as it is, and a number as a constant of `dtype`."""
    if isinstance(operand, Value):
        return operand
    return Value(make_type(dtype)(operand), np.dtype(dtype))


def make_vector(operand: Operand, dtype: DTypeLike, lane_count: int) -> Value:
    return make_value(operand, dtype).astype(dtype).broadcast(lane_count)


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    left, right = (v.broadcast(condition.lane_count) for v in _align_operands(if_true, if_false))
    return Value(current_builder.get().select(condition.raw, left.raw, right.raw), left.dtype)


def minimum(left: Value, right: Operand) -> Value:
    return where(left < right, left, right)


def maximum(left: Value, right: Operand) -> Value:
    return where(left > right, left, right)


def sum_squares(values: list[Value]) -> Value:
    return sum((value * value for value in values[1:]), values[0] * values[0])


def call_intrinsic(name: str, value: Value, *options: Any) -> Value:
    """Apply one of LLVM's elementwise functions, such as sqrt."""
    builder, arguments = current_builder.get(), [value.raw, *options]
    element = make_type(value.dtype).intrinsic_name
    name = f"llvm.{name}.{f'v{value.lane_count}' if value.lane_count else ''}{element}"
    if name not in builder.module.globals:
        ir.Function(
            builder.module, ir.FunctionType(value.raw.type, [a.type for a in arguments]), name
        )
    return Value(builder.call(builder.module.globals[name], arguments), value.dtype)


def exp(exponent: Value) -> Value:
    """For float32 between -87 and 87. LLVM's own function is not vectorized."""
    exponent = exponent * (1 / math.log(2))
    integer = call_intrinsic("rint", exponent)
    fraction = exponent - integer
    coefficients = [math.log(2) ** power / math.factorial(power) for power in range(EXP_DEGREE + 1)]
    series = make_value(coefficients.pop(), np.float32)
    while coefficients:
        series = series * fraction + coefficients.pop()
    return (series.view(np.int32) + integer.astype(np.int32) * 2**23).view(np.float32)


def _align_operands(*operands: Operand) -> tuple[Value, ...]:
    symbolic = [operand for operand in operands if isinstance(operand, Value)]
    dtype = np.result_type(*(value.dtype for value in symbolic))
    lane_count = next(filter(None, (value.lane_count for value in symbolic)), None)
    return tuple(make_value(o, dtype).astype(dtype).broadcast(lane_count) for o in operands)
