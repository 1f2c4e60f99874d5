"""Weights that change in each run, packed for the Dense routine by native calls."""

import numpy as np

from circlet.kernels.linear.layer import Scaling
from circlet.kernels.linear.strided import find_offsets, with_contiguous_rows
from circlet.native.codegen.backends import instruction_set
from circlet.native.routine import Call
from circlet.native.routines.dense import Products
from circlet.native.routines.pack_integers import PackIntegers
from circlet.runtime import Recorder


def pack_floats(recorder: Recorder, matrices: np.ndarray, width: int) -> np.ndarray:
    *groups, depth, channels = matrices.shape
    whole, rest = divmod(channels, width)
    packed = recorder.scratch((*groups, whole + (rest > 0), depth, width), np.float32)
    full = matrices[..., : whole * width].reshape(*groups, depth, whole, width)
    recorder.copy(packed[..., :whole, :, :], full.swapaxes(-2, -3))
    if rest:
        recorder.copy(packed[..., whole, :, :], np.zeros(width, np.float32))
        recorder.copy(packed[..., whole, :, :rest], matrices[..., -rest:])
    return packed.reshape(-1, *packed.shape[-3:])


def pack_integers(
    recorder: Recorder,
    matrices: np.ndarray,
    width: int,
    products: Products,
    zero_points: tuple[int, int],
    scaling: Scaling,
    fixed_constants: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and constants. `zero_points` are the weights' and the source's."""
    lanes, (depth, channels) = instruction_set().code.lanes, matrices.shape[-2:]
    source = with_contiguous_rows(recorder, matrices)
    offsets = find_offsets(recorder, [source[..., :1, :]]).rows
    blocks, steps = -(-channels // width), -(-depth // products.group)
    shape = len(offsets), blocks, steps, width, products.group
    packed = recorder.scratch(shape, products.weight_dtype)
    constants = recorder.scratch(fixed_constants.shape, fixed_constants.dtype)
    # For `dot_bytes` the weights keep their zero point, which PixelTerms removes.
    shift = 128 * (source.dtype == np.uint8) if products.group == 4 else zero_points[0]
    vectors = blocks * width // lanes
    record = PackIntegers.Record(
        source=source,
        matrices=offsets,
        stride=source.strides[-2],
        depth=depth,
        channel_count=channels,
        vector_count=vectors,
        columns=width // lanes,
        shift=shift,
        zero_point=zero_points[0],
        source_zero_point=zero_points[1],
        target=packed,
        fixed_constants=fixed_constants,
        constant_bytes=constants[0].nbytes // vectors,
        constants=constants,
    )
    routine = PackIntegers(source.dtype.name, products, scaling.epilogue.bias_dtype)
    items = len(offsets) * vectors
    recorder.launch(Call(routine, record, items, items * (40 + 5 * depth)))
    return packed, constants
