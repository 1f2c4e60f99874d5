"""TensorFlow's MaxPool3D and AvgPool3D. Both pool each plane, and then across the planes."""

from circlet.kernels.activation import float_limits
from circlet.kernels.checks import require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.option_map import OptionMap
from circlet.kernels.pooling.pool_2d import pool
from circlet.kernels.window import pointwise, slide_by_attributes
from circlet.runtime import Context, Node, Recorder, register

_BUILTINS = {"FlexAvgPool3D": "AVERAGE_POOL_2D", "FlexMaxPool3D": "MAX_POOL_2D"}


def configure_kernel_pool_3d(op: Node, context: Context) -> None:
    source, attributes = op.inputs[0], OptionMap(op.operator)
    require_same_type(source, op.output)
    require_rank(source, 5)
    attributes.choice("data_format", ("NDHWC",), "NDHWC")
    op.prepared = windows = slide_by_attributes(source.shape, attributes)
    op.output.shape = source.shape[0], *(window.outputs for window in windows), source.shape[4]


def execute_kernel_pool_3d(op: Node, recorder: Recorder) -> None:
    (deep, down, across), name = op.prepared, _BUILTINS[op.name]
    source, target, limits = op.inputs[0].array, op.output.array, float_limits()
    planes = recorder.scratch((len(source), deep.size, *target.shape[2:]), source.dtype)
    pool(recorder, name, source.reshape(-1, *source.shape[2:]), planes, down, across, limits)
    stacks = planes.reshape(len(source), deep.size, 1, -1)
    pool(recorder, name, stacks, target, deep, pointwise(1), limits)


for _name in _BUILTINS:
    register(_name, configure_kernel_pool_3d, execute_kernel_pool_3d, types=FLOAT32)
