"""The six comparisons."""

import numpy as np

from circlet.kernels.checks import broadcast_shape, require_same_type, require_type
from circlet.kernels.element_types import ANY, NUMBERS
from circlet.kernels.elementwise.mapping import is_quantized, launch_or_compute, plain_formula
from circlet.kernels.elementwise.real_values import exact_values
from circlet.native.rounding import rescale
from circlet.runtime import Context, Node, Recorder, Tensor, register

_EQUALITIES = {"EQUAL": np.equal, "NOT_EQUAL": np.not_equal}
_COMPARISONS = {
    **_EQUALITIES,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}


def configure_kernel_comparison(op: Node, context: Context) -> None:
    left, right = op.inputs
    require_same_type(left, right)
    require_type(op.output, ("bool",))
    op.output.shape = broadcast_shape(left.shape, right.shape)
    if not is_quantized(op) and left.type != "bool":
        op.prepared = plain_formula(op, _COMPARISONS[op.name].__name__)


def execute_kernel_comparison(op: Node, recorder: Recorder) -> None:
    compare = _COMPARISONS[op.name]
    if not is_quantized(op):
        launch_or_compute(op, recorder, compare)
        return
    # The peers have no rule for a scale of 1 or more, nor for the order of int16.
    has_rule = op.inputs[0].type != "int16" or op.name in _EQUALITIES
    is_coarse = max(tensor.scale for tensor in op.inputs) < 1 and has_rule
    measure = _in_256ths if is_coarse else exact_values
    recorder.compute(op, lambda *arrays: compare(*map(measure, op.inputs, arrays)))


def _in_256ths(tensor: Tensor, stored: np.ndarray) -> np.ndarray:
    return rescale((stored - np.int64(tensor.zero_point)) << 8, tensor.scale)


for _name in _COMPARISONS:
    register(
        _name,
        configure_kernel_comparison,
        execute_kernel_comparison,
        types=ANY if _name in _EQUALITIES else NUMBERS,
        inputs=2,
    )
