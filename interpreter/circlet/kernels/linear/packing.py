"""Weights and constants in the order that the Dense routine reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.live_packing import live_matrices, pack_floats, pack_integers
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
    width: int  # channels in a block
    runs: int  # stretches of a filter whose operands lie side by side
    run: int  # the length of each
    span: int  # as in Dense
    zero_point: int  # of the source, as the routine reads it

    @property
    def blocks(self) -> int:
        return -(-self.channels // self.width)


def pack(
    op: Node, recorder: Recorder, packing: Packing, weights: Weights, scaling: Scaling
) -> Sequence[np.ndarray]:
    """Weights and constants, each with a first axis of groups."""
    if (matrices := live_matrices(weights, packing.groups)) is not None:
        return _pack_live(recorder, packing, matrices, weights, scaling)
    return recorder.derive(
        op,
        (weights.key, packing),
        weights.tensors,
        lambda: (_pack_values(packing, weights), _constants(packing, weights, scaling)),
    )


def _pack_values(packing: Packing, weights: Weights) -> np.ndarray:
    groups, width, step_size = packing.groups, packing.width, packing.products.group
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
    """Each run, with zeros against what is read twice or is no operand."""
    run, step_size = packing.run, packing.products.group
    runs = values.reshape(len(values), packing.runs, run)
    if run % step_size == 0:
        return runs
    place = run if run < step_size else run - run % step_size
    return np.insert(runs, [place] * (-run % step_size), 0, axis=2)


def _pack_live(
    recorder: Recorder, packing: Packing, matrices: np.ndarray, weights: Weights, scaling: Scaling
) -> Sequence[np.ndarray]:
    constants = _constants(packing._replace(zero_point=0), weights, scaling)
    if matrices.dtype.kind == "f":
        return pack_floats(recorder, matrices, packing.width), constants
    zero_points = int(weights.zero_points[0]), packing.zero_point
    return pack_integers(
        recorder, matrices, packing.width, packing.products, zero_points, scaling, constants
    )


def _constants(packing: Packing, weights: Weights, scaling: Scaling) -> np.ndarray:
    places = np.minimum(np.arange(packing.blocks * packing.width), packing.channels - 1)
    channels = np.add.outer(np.arange(packing.groups) * packing.channels, places)
    bias = weights.folded_bias(packing.zero_point)
    constants = scaling.constants(channels.reshape(-1, instruction_set().code.lanes), bias)
    return constants.reshape(packing.groups, -1)
