"""Weights and constants in the order that the Dense routine reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.products import weights_for
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import aligned_zeros
from circlet.native.routines.dense import Products
from circlet.runtime import Node, Recorder


class Packing(NamedTuple):
    """All that a plan's shapes decide about packed weights. Plans that agree on it share them."""

    products: Products
    groups: int
    channels: int  # of one group
    columns: int  # of the tile
    runs: int  # stretches of a filter whose operands lie side by side
    run: int  # the length of each
    zero_point: int  # of the source, as the routine reads it
    span: int = 1  # these are the tile's too
    fold: int = 1
    joined: int = 1

    @property
    def width(self) -> int:
        """The channels in a block."""
        return self.columns * instruction_set().code.lanes // self.fold

    @property
    def step_size(self) -> int:
        return self.products.group * self.fold

    @property
    def blocks(self) -> int:
        return -(-self.channels // self.width)


def pack(
    op: Node, recorder: Recorder, packing: Packing, weights: Weights, scaling: Scaling
) -> Sequence[np.ndarray]:
    """Weights and constants, each with a first axis of groups."""
    if (matrices := _live_matrices(weights, packing.groups)) is not None:
        return _pack_live(recorder, packing, matrices, weights, scaling)
    return recorder.derive(
        op,
        (weights.key, packing),
        weights.tensors,
        lambda: (pack_values(packing, weights), pack_constants(packing, weights, scaling)),
    )


def pack_values(packing: Packing, weights: Weights) -> np.ndarray:
    groups, width, step_size = packing.groups, packing.width, packing.step_size
    values = _in_whole_steps(packing, weights_for(packing.products, weights))
    by_tap = values.reshape(len(values), packing.runs, packing.span, -1, step_size).swapaxes(2, 3)
    values = by_tap.reshape(groups, packing.channels, -1, step_size)
    shape = groups, packing.blocks, values.shape[2], width, step_size
    packed = aligned_zeros(shape, packing.products.weight_dtype)
    for block in range(packing.blocks):
        part = values[:, block * width :][:, :width]
        packed[:, block, :, : part.shape[1]] = part.swapaxes(1, 2)
    return packed


def _in_whole_steps(packing: Packing, values: np.ndarray) -> np.ndarray:
    """Each run, with zeros against what is read twice or is no operand.

    A float that is read twice meets half its weight each time, since infinity times zero is NaN.
    """
    run, step_size = packing.run, packing.step_size
    runs = values.reshape(len(values), packing.runs, run)
    if run % step_size == 0:
        return runs
    place = run if run < step_size else run - run % step_size
    if runs.dtype.kind == "f":
        halves = runs[..., run - step_size : place] / 2
        return np.concatenate([runs[..., : run - step_size], halves, halves, runs[..., place:]], 2)
    return np.insert(runs, [place] * (-run % step_size), 0, axis=2)


def _live_matrices(weights: Weights, groups: int) -> np.ndarray | None:
    """A view [*groups, depth, channel], if the weights allow it."""
    if weights.view is None or weights.shape[1:3] != (1, 1):
        return None
    view, matrix = weights.view(), (weights.shape[0] // groups, weights.shape[3])
    values = view if view.shape[-2:] == matrix else view.reshape(groups, *matrix)
    return values.mT if np.may_share_memory(values, view) else None


def _pack_live(
    recorder: Recorder, packing: Packing, matrices: np.ndarray, weights: Weights, scaling: Scaling
) -> Sequence[np.ndarray]:
    from circlet.kernels.linear.live_packing import pack_floats, pack_integers  # slow to import

    constants = pack_constants(packing._replace(zero_point=0), weights, scaling)
    if matrices.dtype.kind == "f":
        return pack_floats(recorder, matrices, packing.width), constants
    zero_points = int(weights.zero_points[0]), packing.zero_point
    return pack_integers(
        recorder, matrices, packing.width, packing.products, zero_points, scaling, constants
    )


def pack_constants(packing: Packing, weights: Weights, scaling: Scaling) -> np.ndarray:
    lanes, count = instruction_set().code.lanes, packing.blocks * packing.width * packing.joined
    places = np.arange(count + -count % lanes) % packing.channels
    channels = np.add.outer(np.arange(packing.groups) * packing.channels, places)
    bias = weights.folded_bias(packing.zero_point)
    constants = scaling.constants(channels.reshape(-1, lanes), bias)
    return constants.reshape(packing.groups, -1)
