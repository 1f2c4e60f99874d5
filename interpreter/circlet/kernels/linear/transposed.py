"""Plans a transposed convolution as ordinary ones.

Input i and tap t meet at position `i * stride + t * dilation`, counted with the padding. So the
positions of one phase (their remainder by the stride) use the same taps, and are a convolution of
stride 1. Phases with the same window are computed together, as further output channels.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.budget import PLANNING_WORK, STEP_WORK, Budget
from circlet.kernels.checks import require, shape_in
from circlet.kernels.linear.layer import Hybrid
from circlet.kernels.linear.weighted_sum import Layer, apply_layer
from circlet.kernels.window import Window, pointwise, slide
from circlet.runtime import Context, Node, Recorder


class _Phase(NamedTuple):
    taps: tuple[int, ...]  # in the order of the inputs that they meet
    results: slice  # of its convolution
    places: slice  # of those in the output


class Axis(NamedTuple):
    taps: int
    phases: dict[Window, list[_Phase]]
    has_gaps: bool  # phases that no tap reaches


def configure_transposed(
    op: Node,
    context: Context,
    channels: int,
    taps: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
) -> list[Axis]:
    """For inputs (output shape, weights, source). Sets the output's shape."""
    wanted, source = op.inputs[0], op.inputs[2]
    require(
        wanted.shape == (source.rank,),
        f"{wanted} has shape {list(wanted.shape)}, expected [{source.rank}]",
    )
    shape = shape_in(context, wanted)
    require(
        (shape[0], shape[-1]) == (source.shape[0], channels),
        f"the output shape is {shape}, expected a batch of {source.shape[0]} "
        f"and {channels} channels",
    )
    op.output.shape = shape
    axes = zip(source.shape[1:-1], shape[1:-1], taps, strides, dilations, strict=True)
    return [_split_axis(context.budget, *axis, op.options.padding) for axis in axes]


def _split_axis(
    budget: Budget, size: int, outputs: int, taps: int, stride: int, dilation: int, padding: str
) -> Axis:
    cropped = slide(outputs, taps, stride, dilation, padding).before
    first, stop = cropped // stride, -(-(cropped + outputs) // stride)
    common = math.gcd(stride, dilation)
    period = stride // common
    phases: dict[Window, list[_Phase]] = {}
    budget.spend(STEP_WORK * taps)
    for lowest in range(min(period, taps)):
        own = tuple(reversed(range(lowest, taps, period)))
        before, phase = divmod(own[0] * dilation, stride)
        skipped = min(first, before)
        spacing = dilation // common if len(own) > 1 else 1
        window = Window(size, len(own), 1, spacing, before - skipped, stop - skipped)
        place = (phase - cropped) % stride
        start = (place + cropped) // stride - skipped
        results = slice(start, start + len(range(place, outputs, stride)))
        phases.setdefault(window, []).append(_Phase(own, results, slice(place, None, stride)))
    return Axis(taps, phases, min(period, taps) < stride)


def convolve_transposed(op: Node, recorder: Recorder, layer: Layer, axes: list[Axis]) -> None:
    source, target = op.inputs[2].array, op.output.array
    batch, channels = len(target), target.shape[-1]
    if any(axis.has_gaps for axis in axes):
        bias = recorder.scratch((1, 1, 1, channels), target.dtype)
        nothing = np.empty((1, 0, 0, source.shape[-1]), source.dtype)
        apply_layer(op, recorder, nothing, bias, layer, (pointwise(1), pointwise(1)))
        recorder.copy(target, bias.ravel())
    for windows in itertools.product(*(axis.phases for axis in axes)):
        by_axis = [axis.phases[window] for axis, window in zip(axes, windows, strict=True)]
        recorder.budget.spend(PLANNING_WORK * math.prod(map(len, by_axis)))
        phases = list(itertools.product(*by_axis))
        grid = [window.outputs for window in windows]
        results = recorder.scratch((batch, *grid, len(phases), channels), target.dtype)
        joined = results.reshape(batch, *grid, -1)
        apply_layer(op, recorder, source, joined, _join(layer, axes, phases), windows)
        for number, phase in enumerate(phases):
            _, taken, places = zip(*phase, strict=True)
            recorder.copy(target[:, *places], results[:, *taken, number])


def _join(layer: Layer, axes: list[Axis], phases: list[tuple[_Phase, ...]]) -> Layer:
    """The layer whose channels are those of each phase in turn."""
    weights, scaling = layer
    channels, depth, bias = weights.shape[0], weights.shape[3], weights.bias
    taps = tuple(tuple(along.taps for along in phase) for phase in phases)
    *rows, columns = map(len, taps[0])
    shape = len(phases) * channels, math.prod(rows), columns, depth

    def values() -> np.ndarray:
        whole = weights.values().reshape(channels, *(axis.taps for axis in axes), depth)
        parts = [whole[np.ix_(range(channels), *chosen)] for chosen in taps]
        return np.concatenate(parts).reshape(shape)

    def repeated(by_channel: np.ndarray) -> np.ndarray:
        return np.resize(by_channel, shape[0])

    if isinstance(scaling, Hybrid):
        scaling = scaling._replace(scales=repeated(scaling.scales))
    else:
        scaling = scaling._replace(factors=tuple(map(repeated, scaling.factors)))
    joined = weights._replace(
        shape=shape,
        values=values,
        bias=None if bias is None else lambda: repeated(bias()),
        zero_points=repeated(weights.zero_points),
        key=taps,
        view=None,
    )
    return Layer(joined, scaling)
