"""TensorFlow's CropAndResize."""

import numpy as np

from circlet.kernels.checks import integers_of, require, require_rank, require_shape, require_type
from circlet.kernels.element_types import FLOAT32, INDICES, QUANTIZED
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.warp import Warp, warp_call
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_crop_and_resize(op: Node, context: Context) -> None:
    (source, boxes, images, size), attributes = op.inputs, OptionMap(op.operator)
    for tensor in (boxes, op.output):
        require_type(tensor, FLOAT32)
    require_type(images, ("int32",))
    require_rank(source, 4)
    require_rank(images, 1)
    require_shape(boxes, (images.size, 4))
    require_shape(size, (2,))
    sizes = integers_of(context, size)
    require(min(sizes) > 0, f"the crop size is {sizes}, expected at least 1")
    require(min(source.shape[1:3]) > 0, f"{source} has shape {list(source.shape)}, and no pixel")
    op.output.shape = images.size, *sizes, source.shape[3]
    is_nearest = attributes.choice("method", ("bilinear", "nearest"), "bilinear") == "nearest"
    op.prepared = Warp(source.type, "box", is_nearest), attributes.real("extrapolation_value", 0)


def execute_kernel_crop_and_resize(op: Node, recorder: Recorder) -> None:
    (routine, filler), (source, boxes, images) = op.prepared, (t.array for t in op.inputs[:3])

    def explain() -> str:
        if len(faulty := images[(images < 0) | (images >= len(source))]):
            return f"the box index {faulty[0]} is out of range for a batch of {len(source)}"
        return f"the box {boxes[~np.isfinite(boxes).all(1)][0].tolist()} is not finite"

    recorder.launch(warp_call(routine, op.output.array, source, boxes, images, filler), explain)


register(
    "FlexCropAndResize",
    configure_kernel_crop_and_resize,
    execute_kernel_crop_and_resize,
    types=(*FLOAT32, "float64", *QUANTIZED, "uint16", *INDICES),
    inputs=4,
)
