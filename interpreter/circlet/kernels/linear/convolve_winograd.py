"""Plans a convolution as a call of the Winograd routine."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.packing import Packing, pack_constants, pack_values
from circlet.kernels.linear.tiling import chunk_bytes
from circlet.kernels.linear.winograd_method import Method
from circlet.kernels.window import Window
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import ALIGNMENT, aligned_zeros
from circlet.native.routine import LARGEST_ITEM, Call
from circlet.native.routines.dense import Dense
from circlet.native.routines.minimal_filter import filter_matrix
from circlet.native.routines.winograd import Winograd
from circlet.runtime import Node, Recorder

_PIECE = 512  # filters transformed at once: too few for BLAS to start threads


class _Weights(NamedTuple):
    """As in the routine's record."""

    weights: np.ndarray
    constants: np.ndarray
    plain_weights: np.ndarray | None = None


class _Workspace(NamedTuple):
    """As in the routine's record."""

    chunk: int
    sums_offset: int
    results_offset: int
    workspace_bytes: int


def convolve_winograd(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    residual: np.ndarray | None,
    weights: Weights,
    scaling: Scaling,
    windows: tuple[Window, Window],
    method: Method,
) -> None:
    """From a contiguous NHWC source to a target [pixels, channels]."""
    channels, depth, run = weights.shape[0], weights.shape[3], math.prod(weights.shape[1:])
    zero_point, columns = scaling.source_zero_point, method.tile.columns
    packing = Packing(method.products, 1, channels, columns, 1, run, zero_point)
    key = weights.key, packing, method.down, method.across
    pack = partial(_pack, packing, weights, scaling, method)
    packed = _Weights(*recorder.derive(op, key, weights.tensors, pack))
    epilogue = scaling.epilogue._replace(has_residual=residual is not None)
    dense = Dense(method.products, method.tile, epilogue, channels % packing.width != 0)
    routine = Winograd(dense, method.down, method.across, source.dtype.name, method.source_lanes)
    item_patches, item_blocks = _item_size(method, packing, len(target), recorder.threads)
    items = -(-method.patches // item_patches) * -(-packing.blocks // item_blocks)
    workspace = _workspace(routine, depth, packed.weights.nbytes, item_patches)
    record = Winograd.Record(
        **_source_fields(routine, source, windows, zero_point),
        **_target_fields(target, residual, windows),
        **packed._asdict(),
        **workspace._asdict(),
        workspace=recorder.scratch((items, workspace.workspace_bytes), np.uint8),
        patch_count=method.patches,
        block_count=packing.blocks,
        item_patches=item_patches,
        item_blocks=item_blocks,
        limits=scaling.limits,
    )
    recorder.launch(Call(routine, record, items, int(method.cost)))


def _source_fields(
    routine: Winograd, source: np.ndarray, windows: tuple[Window, Window], zero_point: int
) -> dict[str, Any]:
    _, height, width, depth = source.shape
    steps = _steps(routine, depth)
    return {
        "source": source,
        "padding": np.full(depth, zero_point, source.dtype),
        "height": height,
        "width": width,
        "depth": depth,
        "top": windows[0].before,
        "left": windows[1].before,
        "steps": steps,
        "step_count": len(steps),
    }


def _target_fields(
    target: np.ndarray, residual: np.ndarray | None, windows: tuple[Window, Window]
) -> dict[str, Any]:
    return {
        "target": target,
        "target_height": windows[0].outputs,
        "target_width": windows[1].outputs,
        "target_stride": target.strides[0],
        "channel_count": target.shape[1],
        "residual": residual,
    }


def _item_size(method: Method, packing: Packing, pixels: int, threads: int) -> tuple[int, int]:
    """Its patches and its blocks. Items are few, since each has a workspace."""
    # An item must be short even if all its patches are summed plainly.
    plain_cost = pixels * packing.blocks * packing.columns * packing.run
    items = math.ceil(plain_cost / (4 * LARGEST_ITEM))
    items += -items % threads
    tiles = -(-method.patches // method.tile.rows)
    # Items of one patch each transform it, and items of one block each fetch its weights.
    has_more_weights = packing.channels > 4 * method.patches and packing.blocks >= items
    by_patch = 1 if has_more_weights else min(items, tiles)
    by_block = -(-items // by_patch)
    return -(-tiles // by_patch) * method.tile.rows, -(-packing.blocks // by_block)


def _workspace(routine: Winograd, depth: int, weight_bytes: int, patches: int) -> _Workspace:
    tile, lanes = routine.dense.tile, instruction_set().code.lanes
    vectors = -(-depth // routine.source_lanes)
    operands = (
        vectors * routine.positions * routine.operand_pitch * 4 // routine.dense.products.group
    )
    sums = routine.positions * routine.sum_pitch(lanes) * 4
    results = routine.down.outputs * routine.across.outputs * tile.columns * lanes * 4
    tiles = patches // tile.rows
    tiles = -(-tiles // math.ceil(tiles * (operands + sums) / chunk_bytes(weight_bytes)))
    sizes = [size + -size % ALIGNMENT for size in (tiles * operands, tiles * sums, results)]
    return _Workspace(tiles * tile.rows, sizes[0], sum(sizes[:2]), sum(sizes))


def _steps(routine: Winograd, depth: int) -> np.ndarray:
    lanes, group = routine.source_lanes, routine.dense.products.group
    channels = np.arange(0, depth, group, dtype=np.int32)
    vectors = channels // lanes
    places = channels - np.minimum(vectors * lanes, depth - lanes)
    return (vectors * (routine.positions * routine.operand_pitch) + places) * (4 // group)


def _pack(packing: Packing, weights: Weights, scaling: Scaling, method: Method) -> list[np.ndarray]:
    """The fields of `_Weights`. Only floats have plain weights."""
    plain, matrix = pack_values(packing, weights), filter_matrix(method.down, method.across)
    positions, taps = matrix.shape
    by_tap = plain.reshape(packing.blocks, taps, -1)
    packed = aligned_zeros((packing.blocks, positions, by_tap.shape[2]), plain.dtype)
    with np.errstate(all="ignore"):  # float32 is exact for integers of this size
        for block, number in np.ndindex(packing.blocks, -(-by_tap.shape[2] // _PIECE)):
            piece = block, slice(None), slice(number * _PIECE, (number + 1) * _PIECE)
            packed[piece] = matrix @ by_tap[piece]
    constants = pack_constants(packing, weights, scaling)
    return [packed, constants, plain] if plain.dtype.kind == "f" else [packed, constants]
