"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR. Both work on stored values and never rescale."""

from typing import NamedTuple

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import integers_of, require, require_rank, require_same_type
from circlet.kernels.element_types import FIXED_SIZE, QUANTIZED
from circlet.native.rounding import round_away
from circlet.native.routines.bilinear import (
    NARROW_PIXEL,
    Bilinear,
    OrderedBilinear,
    Taps,
    bilinear_call,
)
from circlet.native.routines.nearest import nearest_call
from circlet.runtime import Context, Node, Recorder, register

_FRACTION_BITS = 10  # of the device's positions
# With no more fraction bits than this in both weights together, uint8's float32 sums are exact.
_EXACT_BITS = 14


class Axis(NamedTuple):
    """Where the outputs lie among the inputs."""

    size: int
    outputs: int
    aligns_corners: bool
    centres_pixels: bool

    @property
    def spans(self) -> tuple[int, int]:
        """The lengths of input and of output that are laid on each other."""
        ends = int(self.aligns_corners and self.outputs > 1)
        return self.size - ends, self.outputs - ends

    def positions(self) -> np.ndarray:
        """Computed in float32, as the peers do: an index can depend on that rounding."""
        places = np.arange(self.outputs).astype(np.float32) + 0.5 * self.centres_pixels
        return places * (np.float32(self.spans[0]) / np.float32(self.spans[1]))

    def nearest(self) -> np.ndarray:
        whole = round_away if self.aligns_corners else np.floor
        return self._inside(whole(self.positions()))

    def float_taps(self) -> Taps:
        return self._taps(self.positions() - 0.5 * self.centres_pixels)

    def fixed_point_taps(self) -> Taps:
        one, (span, output_span) = 1 << _FRACTION_BITS, self.spans
        step = (one * span + output_span // 2) // output_span
        start = (step // 2 - one // 2) * self.centres_pixels
        return self._taps(np.clip((start + np.arange(self.outputs) * step) / one, 0, self.size - 1))

    def _taps(self, positions: np.ndarray) -> Taps:
        low, high = self._inside(np.floor(positions)), self._inside(np.ceil(positions))
        fractions = positions - low.astype(positions.dtype)
        return Taps(low, high, 1 - fractions, fractions)

    def _inside(self, indices: np.ndarray) -> np.ndarray:
        return np.clip(indices.astype(np.int64), 0, self.size - 1)


def configure_kernel_resize_nearest_neighbor(op: Node, context: Context) -> None:
    (source, size), options = op.inputs, op.options
    require_same_type(source, op.output)
    require_rank(source, 4)
    require(size.size == 2, f"{size} has shape {list(size.shape)}, expected a height and a width")
    old, new = list(source.shape[1:3]), integers_of(context, size)
    require(min(new) > 0, f"the new size is {new}, expected at least 1 each way")
    require(min(old) > 0, f"the image's size is {old}, expected at least 1 each way")
    op.output.shape = source.shape[0], *new, source.shape[3]
    lines = source.shape[0] * new[0] + new[1]
    context.budget.check_temporary("the table of rows and columns", (lines, 8), np.int64)
    modes = options.align_corners, options.half_pixel_centers
    op.prepared = Axis(old[0], new[0], *modes), Axis(old[1], new[1], *modes)


def execute_kernel_resize_nearest_neighbor(op: Node, recorder: Recorder) -> None:
    rows, columns = (axis.nearest() for axis in op.prepared)
    recorder.launch(
        nearest_call(recorder.budget, op.output.array, op.inputs[0].array, rows, columns)
    )


def configure_kernel_resize_bilinear(op: Node, context: Context) -> None:
    if op.options.align_corners and op.options.half_pixel_centers:
        raise DeclarationError("align_corners and half_pixel_centers are both set, expected one")
    configure_kernel_resize_nearest_neighbor(op, context)
    if op.output.shape == op.inputs[0].shape:
        context.alias(op.output, op.inputs[0])


def execute_kernel_resize_bilinear(op: Node, recorder: Recorder) -> None:
    source, target = op.inputs[0].array, op.output.array
    if all(axis.size in (1, axis.outputs) for axis in op.prepared):
        recorder.copy(target, source)
        return
    dtype, is_narrow, shift = source.dtype, source.shape[3] <= NARROW_PIXEL, 0
    taps = [a.fixed_point_taps() if dtype.kind == "i" else a.float_taps() for a in op.prepared]
    bits = [_fraction_bits(axis.high_weight) for axis in taps]
    if dtype.kind == "f":
        routine = Bilinear("float32", "float32", is_narrow)
    elif dtype.kind == "u" and sum(bits) > _EXACT_BITS:
        routine = OrderedBilinear("uint8", "float32", is_narrow)
    else:
        taps, shift = list(map(_in_integers, taps, bits)), sum(bits)
        size = next(size for size in (2, 4, 8) if 8 * size >= 8 * dtype.itemsize + shift)
        routine = Bilinear(dtype.name, f"{dtype.kind}{size}", is_narrow)
    recorder.launch(bilinear_call(routine, target, source, taps[0], taps[1], shift))


def _fraction_bits(weights: np.ndarray) -> int:
    """How many it takes to hold them all: at least one, and past `_EXACT_BITS` no matter."""
    exact = (bits for bits in range(1, _EXACT_BITS) if not np.any(weights * 2**bits % 1))
    return next(exact, _EXACT_BITS)


def _in_integers(taps: Taps, bits: int) -> Taps:
    weights = ((weight * 2**bits).astype(np.int64) for weight in taps[2:])
    return Taps(taps.low, taps.high, *weights)


register(
    "RESIZE_NEAREST_NEIGHBOR",
    configure_kernel_resize_nearest_neighbor,
    execute_kernel_resize_nearest_neighbor,
    types=FIXED_SIZE,
    inputs=2,
    options="ResizeNearestNeighborOptions",
)
register(
    "RESIZE_BILINEAR",
    configure_kernel_resize_bilinear,
    execute_kernel_resize_bilinear,
    types=("float32", *QUANTIZED),
    inputs=2,
    options="ResizeBilinearOptions",
)
