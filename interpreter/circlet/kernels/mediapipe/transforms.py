"""The attention of MediaPipe's face mesh: a crop is fitted to landmarks, the features are sampled
in it, and the landmarks found there are mapped back.

Each has two versions. Version 1 keeps landmarks in the last axis of a tensor of rank 4.
"""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.landmarks import FitCrop, MovePoints
from circlet.native.routines.warp import Warp, warp_call
from circlet.runtime import Context, Node, Recorder, Tensor, register

_POINT_COST = 16


def configure_kernel_landmarks_to_transform_matrix(op: Node, context: Context) -> None:
    source, options = op.inputs[0], OptionMap(op.operator)
    require_same_type(source, op.output)
    require_rank(source, 3, 4)
    is_first = source.rank == 4
    _require_points(source, 3, is_first)
    subset = options.integers("subset" if is_first else "subset_idxs")
    ends = [options.integer(f"{side}_rotation_idx") for side in ("left", "right")]
    count = math.prod(source.shape[1:]) // 3
    require(subset, "the subset of landmarks is empty")
    last = max(*subset, *ends)
    require(last < count, f"it needs landmark {last}, but {source} has {count}")
    angle = 0 if is_first else options.real("target_rotation_radians", 0)
    require(math.isfinite(angle), f"target_rotation_radians is {angle}")
    factors = np.array((_first_factors if is_first else _second_factors)(options), np.float64)
    op.output.shape = source.shape[0], 4, 4
    sizes = np.array(subset, np.int64), len(subset), count, *ends
    op.prepared = FitCrop(is_first), (*sizes, math.cos(angle), math.sin(angle), factors)


def execute_kernel_landmarks_to_transform_matrix(op: Node, recorder: Recorder) -> None:
    routine, fields = op.prepared
    record = FitCrop.Record(op.inputs[0].array, op.output.array, *fields)
    batch = op.output.shape[0]
    recorder.launch(Call(routine, record, batch, batch * record.subset_size * _POINT_COST))


def _first_factors(options: OptionMap) -> list[tuple[float, ...]]:
    """Here the corners of the crop and of the image are centres of pixels."""
    options.integer("dimensions", 3, 3)
    growth, reach = options.real("bbox_size_multiplier"), options.integer("landmarks_range", 1)
    image, crop = (options.integers(name, 2, least=1)[::-1] for name in ("input_hw", "output_hw"))
    return [(growth, growth), tuple(n - 1 for n in crop), tuple((n - 1) / reach for n in image)]


def _second_factors(options: OptionMap) -> list[tuple[float, ...]]:
    growth = options.real("scale_x"), options.real("scale_y")
    if min(growth) <= 0:
        raise DeclarationError(f"scale_x and scale_y are {list(growth)}, expected above 0")
    return [growth, _crop_size(options)[::-1], (1, 1)]


def _crop_size(options: OptionMap) -> tuple[int, ...]:
    return options.integer("output_height", 1), options.integer("output_width", 1)


def configure_kernel_transform_landmarks(op: Node, context: Context) -> None:
    source, matrices = op.inputs
    require_same_type(source, matrices, op.output)
    require_rank(source, 3, 4)
    _require_matrices(matrices, source)
    dimensions, scale = 2 if source.shape[-1] == 2 else 3, 1.0
    if source.rank == 4:
        options = OptionMap(op.operator)
        dimensions, scale = options.integer("dimensions", 2, 3, 3), options.real("scale", 1)
    _require_points(source, dimensions, source.rank == 4)
    op.output.shape = source.shape
    op.prepared = dimensions, scale


def execute_kernel_transform_landmarks(op: Node, recorder: Recorder) -> None:
    (dimensions, scale), (source, matrices) = op.prepared, (tensor.array for tensor in op.inputs)
    points = source.size // dimensions
    record = MovePoints.Record(source, matrices, op.output.array, points // len(source), scale)
    recorder.launch(Call(MovePoints(dimensions), record, points, points * _POINT_COST))


def configure_kernel_transform_tensor(op: Node, context: Context) -> None:
    (source, matrices), options = op.inputs, OptionMap(op.operator)
    require_same_type(source, matrices, op.output)
    require_rank(source, 4)
    _require_matrices(matrices, source)
    options.choice("mode", ("bilinear",), "bilinear")
    is_first = "output_size" in options
    size = options.integers("output_size", 2, least=1) if is_first else _crop_size(options)
    op.output.shape = source.shape[0], *size, source.shape[3]
    op.prepared = Warp("float32", "matrix" if is_first else "centred", False)


def execute_kernel_transform_tensor(op: Node, recorder: Recorder) -> None:
    source, matrices = (tensor.array for tensor in op.inputs)
    images = np.arange(len(source), dtype=np.int32)
    recorder.launch(warp_call(op.prepared, op.output.array, source, matrices, images))


def _require_points(source: Tensor, dimensions: int, is_flat: bool) -> None:
    fits = source.shape[-1] % dimensions == 0 if is_flat else source.shape[-1] == dimensions
    require(fits, f"{source} has shape {list(source.shape)}, expected points of {dimensions}")


def _require_matrices(matrices: Tensor, source: Tensor) -> None:
    batch = source.shape[0]
    require(
        matrices.shape[-2:] == (4, 4) and matrices.size == 16 * batch,
        f"{matrices} has shape {list(matrices.shape)}, expected [{batch}, 4, 4]",
    )


register(
    "Landmarks2TransformMatrix",
    configure_kernel_landmarks_to_transform_matrix,
    execute_kernel_landmarks_to_transform_matrix,
    types=FLOAT32,
)
register(
    "TransformLandmarks",
    configure_kernel_transform_landmarks,
    execute_kernel_transform_landmarks,
    types=FLOAT32,
    inputs=2,
)
for _name in ("TransformTensor", "TransformTensorBilinear"):
    register(
        _name,
        configure_kernel_transform_tensor,
        execute_kernel_transform_tensor,
        types=FLOAT32,
        inputs=2,
    )
