"""FAKE_QUANT."""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.elementwise.mapping import configure_elementwise
from circlet.native.rounding import round_away
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_fake_quant(op: Node, context: Context) -> None:
    configure_elementwise(op)
    options = op.options
    least = 1 + options.narrow_range
    if not least <= options.num_bits <= 16:
        raise DeclarationError(f"num_bits is {options.num_bits}, expected {least} to 16")
    if not -math.inf < options.min < options.max < math.inf:
        raise DeclarationError(
            f"the range is {options.min} to {options.max}, expected finite ends in rising order"
        )


def execute_kernel_fake_quant(op: Node, recorder: Recorder) -> None:
    options = op.options
    levels = int(options.narrow_range), 2**options.num_bits - 1
    ends = np.float32(options.min), np.float32(options.max)
    recorder.compute(op, lambda values: _fake_quantize(values, *ends, *levels))


def _fake_quantize(
    values: np.ndarray, least: np.float32, most: np.float32, first: int, last: int
) -> np.ndarray:
    """The range moves a little, so that zero is one of its levels."""
    scale = (most - least) / (last - first)
    zero_point = round_away(np.clip(first - least / scale, first, last))
    low, high = (first - zero_point) * scale, (last - zero_point) * scale
    return round_away((np.clip(values, low, high) - low) * (1 / scale)) * scale + low


register(
    "FAKE_QUANT",
    configure_kernel_fake_quant,
    execute_kernel_fake_quant,
    types=FLOAT32,
    options="FakeQuantOptions",
)
