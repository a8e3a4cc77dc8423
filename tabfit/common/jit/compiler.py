"""From a function of symbolic values to machine code for this processor."""

import ctypes
from collections.abc import Callable
from functools import cache, wraps
from threading import Lock
from typing import Any

import numpy as np
lazy from llvmlite import binding, ir

from tabfit.common.jit.memory import Array
from tabfit.common.jit.values import Value, current_builder, make_type

type Signature = tuple[tuple[np.dtype, int], ...]  # Each array's dtype and number of axes.

_compile_lock = Lock()


def compile_lazily(emit_body: Callable[..., None]) -> Callable[..., None]:
    """Make a function of `Array`s callable on NumPy arrays. It runs with the GIL released.

    Keyword arguments are integer constants. The first call with each set of them, and of dtypes,
    compiles the function. An array that it writes must be contiguous.
    """

    @wraps(emit_body)
    def run_compiled(*arguments: np.ndarray, **constants: int) -> None:
        arrays = [np.ascontiguousarray(argument) for argument in arguments]
        signature = tuple((array.dtype, array.ndim) for array in arrays)
        with _compile_lock:
            function, _ = _compile_function(emit_body, signature, **constants)
        function(*(number for array in arrays for number in (array.ctypes.data, *array.shape)))

    return run_compiled


@cache
def _compile_function(
    emit_body: Callable[..., None], signature: Signature, **constants: int
) -> tuple[Callable[..., None], object]:
    """Return the function, and the engine that owns its machine code."""
    module = binding.parse_assembly(str(_emit_module(emit_body, signature, constants)))
    module.verify()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), jit=True
    )
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()  # Variables become registers.
    passes.add_instruction_combine_pass()
    passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    types = [t for _, ndim in signature for t in (ctypes.c_void_p, *[ctypes.c_int64] * ndim)]
    return ctypes.CFUNCTYPE(None, *types)(engine.get_function_address("body")), engine


def _emit_module(
    emit_body: Callable[..., None], signature: Signature, constants: dict[str, int]
) -> Any:
    """The function takes each array as its address and then its sizes."""
    module, size_dtype = ir.Module(), np.dtype(np.int64)
    types = [
        t for _, ndim in signature for t in (ir.PointerType(), *[make_type(size_dtype)] * ndim)
    ]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), types), "body")
    arguments, arrays = iter(function.args), []
    for dtype, ndim in signature:
        (pointer := next(arguments)).add_attribute("noalias")
        shape = tuple(Value(next(arguments), size_dtype) for _ in range(ndim))
        arrays.append(Array(pointer, dtype, shape))
    builder, body = ir.IRBuilder(function.append_basic_block()), function.append_basic_block()
    builder.branch(body)  # The entry block only allocates.
    builder.position_at_end(body)
    with current_builder.set(builder):
        emit_body(*arrays, **constants)
    builder.ret_void()
    return module
