"""DILATE and STABLEHLO_PAD, which put padding between the values."""

from collections.abc import Sequence

from circlet.kernels.checks import integers_of, require, require_same_type, require_shape
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import fill, part_of, require_filler
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_dilate(op: Node, context: Context) -> None:
    source, dilations, _ = op.inputs
    require_shape(dilations, (source.rank,))
    steps = integers_of(context, dilations)
    require(min(steps, default=1) > 0, f"the dilations {steps} have one below 1")
    _spread(op, [0] * source.rank, [0] * source.rank, steps)


def configure_kernel_stablehlo_pad(op: Node, context: Context) -> None:
    options, rank = op.options, op.inputs[0].rank
    lists = options.edge_padding_low, options.edge_padding_high, options.interior_padding
    lows, highs, gaps = map(list, lists)
    require(
        len(lows) == len(highs) == len(gaps) == rank,
        f"the paddings are {lows}, {highs} and {gaps}, expected {rank} numbers in each",
    )
    require(min(gaps, default=0) >= 0, f"the interior padding {gaps} has a negative number")
    _spread(op, lows, highs, [gap + 1 for gap in gaps])


def execute_kernel_dilate(op: Node, recorder: Recorder) -> None:
    kept, places = op.prepared
    fill(recorder, op.output.array, op.inputs[-1])
    recorder.copy(part_of(op.output.array, places), part_of(op.inputs[0].array, kept))


def _spread(op: Node, lows: Sequence[int], highs: Sequence[int], steps: Sequence[int]) -> None:
    """Value `i` of an axis goes to `low + i * step`. A negative margin cuts some off."""
    require_same_type(op.inputs[0], op.output)
    require_filler(op.inputs[-1], op.output)
    shape, kept, places = [], [], []
    for length, low, high, step in zip(op.inputs[0].shape, lows, highs, steps, strict=True):
        shape.append(low + max((length - 1) * step + 1, 0) + high)
        first = max(-(low // step), 0)
        stop = max(length + min(high // step, 0), first)
        kept.append(slice(first, stop))
        places.append(slice(low + first * step, low + stop * step, step))
    op.output.shape = shape
    op.prepared = kept, places


register("DILATE", configure_kernel_dilate, execute_kernel_dilate, types=ANY, inputs=3)
register(
    "STABLEHLO_PAD",
    configure_kernel_stablehlo_pad,
    execute_kernel_dilate,
    types=ANY,
    inputs=2,
    options="StablehloPadOptions",
)
