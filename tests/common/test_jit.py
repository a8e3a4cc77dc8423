import numpy as np
import pytest

from tabfit.common.jit.compiler import compile_lazily
from tabfit.common.jit.control import loop, loop_true_lanes
from tabfit.common.jit.memory import Lanes, Variable
from tabfit.common.jit.values import exp, make_value


def test_exp_is_accurate_to_float32():
    @compile_lazily
    def apply_exp(inputs, outputs):
        for start in loop(inputs.shape[0], step=8):
            outputs[Lanes(8, start)] = exp(inputs[Lanes(8, start)])

    inputs, outputs = np.linspace(-60, 0, 4000, dtype=np.float32), np.zeros(4000)
    apply_exp(inputs, outputs)
    np.testing.assert_allclose(outputs, np.exp(inputs.astype(float)), rtol=5e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64])
def test_each_dtype_and_constant_gets_its_own_code(dtype):
    @compile_lazily
    def sum_large_values(matrix, sums, *, limit):
        for row in loop(matrix.shape[0]):
            total = Variable(make_value(0, dtype))
            for lane in loop_true_lanes(matrix[row, Lanes(8)] > limit):
                total.value += matrix[row, lane]
            sums[row] = total.value

    matrix, sums = np.random.default_rng(0).integers(30, size=(8, 5)).astype(dtype).T, np.zeros(5)
    for limit in (10, 20):
        sum_large_values(matrix, sums, limit=limit)
        assert sums.tolist() == matrix.sum(axis=1, where=matrix > limit).tolist()


def test_a_python_branch_on_a_symbolic_value_is_an_error():
    @compile_lazily
    def keep_larger(values):
        values[0] = max(values[0], values[1])

    with pytest.raises(TypeError, match="no truth value"):
        keep_larger(np.zeros(2))
