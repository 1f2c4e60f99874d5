"""Plans a convolution or a matrix product as calls of the Dense routine."""

import math

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.packing import Packing, pack
from circlet.kernels.linear.products import choose_products
from circlet.kernels.linear.staging import stage
from circlet.kernels.linear.tiling import Product, chunk_bytes, dense_tile, prefetch_bytes
from circlet.kernels.linear.winograd_method import choose_method
from circlet.kernels.window import Window, pointwise
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import grid_offsets
from circlet.native.routine import LARGEST_ITEM, Call
from circlet.native.routines.dense import Dense
from circlet.native.routines.pixel_terms import PixelTerms
from circlet.native.routines.repeated import repeat
from circlet.runtime import Node, Recorder


def multiply(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    scaling: Scaling,
) -> None:
    """target [rows, channels] from source [rows, depth], with weights of height and width 1.

    Both may have a first axis of batches. The weights then have the channels of each in turn.
    """
    *outer, rows, depth = source.shape
    batches = math.prod(outer)
    image = source.reshape(1, 1, batches * rows, depth, copy=False)
    windows = pointwise(1), pointwise(batches * rows)
    convolve(op, recorder, image, target, weights, scaling, windows, batches)


def convolve(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    scaling: Scaling,
    windows: tuple[Window, Window],
    batches: int = 1,
) -> None:
    """From a contiguous NHWC source to a target that reshapes, as a view, to [pixels, channels].

    The source may have a multiple of the weights' input channels, which makes groups.
    """
    if source.size == 0 or 0 in weights.shape:
        source, weights, windows = _bias_alone(target, weights, scaling, source.dtype, batches)
    rows = target.reshape(-1, weights.shape[0] // batches, copy=False)
    residual = None if scaling.residual is None else scaling.residual.array.reshape(rows.shape)
    plan = _Plan(op, recorder, source, rows, weights, scaling, windows, batches)
    if method := choose_method(op, recorder, source, weights, scaling, windows, plan.cost):
        from circlet.kernels.linear.convolve_winograd import convolve_winograd  # slow to import

        convolve_winograd(op, recorder, source, rows, residual, weights, scaling, windows, method)
        return
    plan.prepare(op, source, windows)
    for group in range(plan.groups // batches):
        plan.launch(group, rows, residual)


def _bias_alone(
    target: np.ndarray, weights: Weights, scaling: Scaling, dtype: np.dtype, batches: int
) -> tuple[np.ndarray, Weights, tuple[Window, Window]]:
    """A sum of nothing, restated as a sum of one real zero."""
    shape = weights.shape[0], 1, 1, 1
    pixels = target.size * batches // shape[0]
    source = np.full((1, 1, pixels, 1), scaling.source_zero_point, dtype)
    zeros = weights._replace(shape=shape, values=lambda: np.zeros(shape, weights.dtype), view=None)
    return source, zeros._replace(key=(weights.key, "empty")), (pointwise(1), pointwise(pixels))


class _Plan:
    def __init__(
        self,
        op: Node,
        recorder: Recorder,
        source: np.ndarray,
        target: np.ndarray,
        weights: Weights,
        scaling: Scaling,
        windows: tuple[Window, Window],
        batches: int,
    ) -> None:
        self.recorder, self.weights, self.scaling = recorder, weights, scaling
        self.code = instruction_set().code
        self.products = choose_products(op, recorder, source.dtype, weights, scaling)
        channels, height, width, depth = weights.shape
        # A batch is a group that has pixels of its own, and all batches are one call.
        self.batches, self.groups = batches, batches * (source.shape[3] // depth)
        self.channels = channels // self.groups
        # A run is a stretch of operands that lie side by side: a filter's row, or else a tap.
        is_row_a_run = windows[1].dilation == 1 and self.groups == 1
        self.run_grid = height, 1 if is_row_a_run else width
        self.run = depth * (width if is_row_a_run else 1)
        self.pixel_count = len(target) // batches
        self.cost, self.tile = dense_tile(self._product(target, windows[1]))

    def _product(self, target: np.ndarray, across: Window) -> Product:
        is_plain = across.stride == across.dilation == self.groups == 1
        return Product(
            products=self.products,
            pixels=self.pixel_count,
            channels=self.channels,
            runs=math.prod(self.run_grid),
            run=self.run,
            epilogue_cost=self.scaling.epilogue.cost,
            may_fold=self.products.sum_dtype != "int64" and self.weights.view is None,
            may_join=target.strides[0] == self.channels * target.itemsize,
            sliding=(across.taps, across.outputs) if is_plain and across.taps > 1 else (1, 1),
        )

    def prepare(self, op: Node, source: np.ndarray, windows: tuple[Window, Window]) -> None:
        self._prepare_source(source, windows)
        self._prepare_offsets(windows)
        packing = self._packing()
        self.width, self.blocks = packing.width, packing.blocks
        self.packed, self.constants = pack(op, self.recorder, packing, self.weights, self.scaling)

    def _prepare_source(self, source: np.ndarray, windows: tuple[Window, Window]) -> None:
        wanted = np.dtype(self.products.source_dtype)
        is_flipped = source.dtype != wanted and source.itemsize == wanted.itemsize
        self.zero_point = self.scaling.source_zero_point
        if is_flipped:
            self.zero_point += 128 if wanted.kind == "u" else -128
        is_padded = any(window.padded_size > window.size for window in windows)
        if is_padded or source.itemsize != wanted.itemsize or self.run < self.products.group:
            source = stage(self.recorder, source, *windows, wanted.name, self.zero_point)
        self.source = source
        self.flips_sign = source.dtype != wanted

    def _prepare_offsets(self, windows: tuple[Window, Window]) -> None:
        down, across = windows
        _, height, width, depth = self.source.shape
        pixel = depth * self.source.itemsize
        row, size = width * pixel, self.products.group * self.tile.fold
        self.pixels = grid_offsets(
            self.recorder.budget,
            (len(self.source), down.outputs, across.outputs),
            (height * row, down.stride * row, across.stride * pixel),
        ).astype(np.int32)
        self.runs = grid_offsets(
            self.recorder.budget, self.run_grid, (down.dilation * row, across.dilation * pixel)
        )
        # A last step that is not full moves back to end with its run, so that it reads no further.
        starts = np.minimum(np.arange(0, self.run // self.tile.span, size), max(self.run - size, 0))
        self.steps = np.add.outer(self.runs, starts * self.source.itemsize).astype(np.int32).ravel()

    def _packing(self) -> Packing:
        return Packing(
            products=self.products,
            groups=self.groups,
            channels=self.channels,
            columns=self.tile.columns,
            runs=len(self.runs),
            run=self.run,
            zero_point=self.zero_point,
            span=self.tile.span,
            fold=self.tile.fold,
            joined=self.tile.joined,
        )

    def launch(self, group: int, target: np.ndarray, residual: np.ndarray | None) -> None:
        source = self.source[..., group * self.weights.shape[3] :]
        first = group * self.channels
        terms = self._pixel_terms(source)
        chunk, step_bytes = self._chunk(), self.packed[0, 0].nbytes // len(self.steps)
        ahead = prefetch_bytes(self.packed[0].nbytes, step_bytes, chunk // self.tile.rows)
        record = Dense.Record(
            source=source,
            pixels=self.pixels,
            pixel_count=self.pixel_count,
            chunk=chunk,
            steps=self.steps,
            step_count=len(self.steps),
            weights=self.packed[group : group + self.batches],
            constants=self.constants[group : group + self.batches],
            limits=self.scaling.limits,
            block_count=self.blocks,
            channel_count=self.channels,
            target=target[:, first:],
            target_stride=target.strides[0],
            pixel_bytes=self.source.shape[3] * self.source.itemsize,
            residual=None if residual is None else residual[:, first:],
            pixel_terms=terms,
            prefetch_bytes=ahead,
        )
        routine = self._routine(residual is not None, terms is not None, ahead > 0)
        items = -(-self.pixel_count // chunk) * self.blocks
        self._launch_batches(Call(routine, record, items, self.blocks * self._block_cost()))

    def _block_cost(self) -> int:
        vector_cost = len(self.steps) * self.tile.span + self.scaling.epilogue.cost + 2
        return self.pixel_count * self.tile.columns * vector_cost

    def _routine(self, has_residual: bool, has_pixel_terms: bool, prefetches: bool) -> Dense:
        results = self.channels * self.tile.joined
        return Dense(
            self.products,
            self.tile,
            epilogue=self.scaling.epilogue._replace(has_residual=has_residual),
            is_ragged=results % (self.tile.result_columns * self.code.lanes) != 0,
            flips_sign=self.flips_sign,
            has_pixel_terms=has_pixel_terms,
            prefetches=prefetches,
        )

    def _launch_batches(self, first: Call) -> None:
        table, rows = (self.pixel_count * size for size in (4, first.record.target_stride))
        strides = {"pixels": table, "pixel_terms": table, "target": rows, "residual": rows}
        strides |= {"weights": self.packed.strides[0], "constants": self.constants.strides[0]}
        self.recorder.launch(repeat(first, self.batches, **strides))

    def _chunk(self) -> int:
        cached = chunk_bytes(self.packed[0].nbytes)
        size = max(self.source.nbytes, len(self.pixels) * self.width) / self.batches
        chunks = math.ceil(max(size / cached, self._block_cost() / LARGEST_ITEM))
        threads = self.recorder.threads
        if chunks > 1 or (self.blocks % threads and self.blocks < 4 * threads):
            chunks += -chunks % threads
        return math.ceil(self.pixel_count / chunks / self.tile.rows) * self.tile.rows

    def _pixel_terms(self, source: np.ndarray) -> np.ndarray | None:
        """Bytes are multiplied as int8, which leaves out a multiple of each pixel's own sum."""
        factor = 128 * (self.weights.dtype.kind == "u") - int(self.weights.zero_points[0])
        if self.products.group != 4 or factor == 0:
            return None
        lanes = self.code.lanes
        pixels = np.pad(self.pixels, (0, -len(self.pixels) % lanes))
        terms = self.recorder.scratch(pixels.shape, np.int32)
        piece = min(max(1 << (self.run.bit_length() - 1), 4), 4 * lanes)
        wanted = np.arange(0, self.run, piece)
        starts = np.minimum(wanted, max(self.run - piece, 0))
        places = np.add.outer(starts, np.arange(piece))
        ones = np.tile((places >= wanted[:, None]) & (places < self.run), (len(self.runs), 1))
        steps = np.add.outer(self.runs, starts).astype(np.int32)
        record = PixelTerms.Record(source, pixels, steps, steps.size, ones, factor, terms)
        routine, cost = PixelTerms(self.flips_sign, piece), len(terms) * (1 + 2 * steps.size)
        self.recorder.launch(Call(routine, record, len(terms) // lanes, cost))
        return terms
