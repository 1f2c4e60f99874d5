"""Plans a depthwise convolution as a call of the Depthwise routine."""

import math

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.products import needs_long_sums
from circlet.kernels.linear.staging import stage
from circlet.kernels.linear.tiling import depthwise_tile
from circlet.kernels.window import Window
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import aligned, aligned_zeros
from circlet.native.routine import Call
from circlet.native.routines.dense import Tile
from circlet.native.routines.depthwise import Depthwise
from circlet.native.routines.row_pieces import cut_row
from circlet.runtime import Node, Recorder

_LONGEST_SPAN = 7


def convolve_depthwise(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    scaling: Scaling,
    windows: tuple[Window, Window],
) -> None:
    """Between contiguous NHWC arrays. The weights have one input channel."""
    plan = _Plan(op, recorder, weights, scaling, windows)
    plan.prepare_source(_with_repeated_channels(recorder, source, weights.shape[0]))
    plan.launch(target)


def _with_repeated_channels(recorder: Recorder, source: np.ndarray, channels: int) -> np.ndarray:
    """A depth multiplier, turned into more input channels."""
    if source.shape[3] == channels:
        return source
    repeated = recorder.scratch((*source.shape, channels // source.shape[3]), source.dtype)
    recorder.copy(repeated, source[..., None])
    return repeated.reshape(*source.shape[:3], channels)


class _Plan:
    def __init__(
        self,
        op: Node,
        recorder: Recorder,
        weights: Weights,
        scaling: Scaling,
        windows: tuple[Window, Window],
    ) -> None:
        self.op, self.recorder, self.weights, self.scaling = op, recorder, weights, scaling
        self.code = instruction_set().code
        self.down, self.across = windows
        self.channels = weights.shape[0]
        self.pixels_joined = 1
        self.sum_dtype = "float32"
        if weights.dtype.kind != "f":
            self.sum_dtype = "int64" if needs_long_sums(op, recorder, weights, scaling) else "int32"

    def prepare_source(self, source: np.ndarray) -> None:
        if self.across.size == self.across.taps == self.across.outputs == 1:
            # One column is the same memory as one row, and tiles run along rows.
            self.down, self.across = self.across, self.down
            source = source.reshape(len(source), 1, -1, self.channels)
        if self.channels < self.code.lanes:
            zero_point = self.scaling.source_zero_point
            source = stage(
                self.recorder, source, self.down, self.across, source.dtype.name, zero_point
            )
            self.down, self.across = (w._replace(before=0) for w in (self.down, self.across))
            self._join_pixels()
        self.source = source

    def _join_pixels(self) -> None:
        """With few channels, neighbouring pixels can share a vector."""
        if self.across.stride == 1:
            most = self.code.lanes // self.channels
            joined = next(n for n in range(most, 0, -1) if self.across.outputs % n == 0)
            self.across = self.across._replace(stride=joined, outputs=self.across.outputs // joined)
            self.pixels_joined = joined
            self.channels *= joined

    def launch(self, target: np.ndarray) -> None:
        down, across, lanes = self.down, self.across, self.code.lanes
        span, depth = self._span(), self._depth()
        groups = self._groups(span, depth)
        registers = self.code.registers // (2 if self.sum_dtype == "int64" else 1)
        tile = depthwise_tile(
            across.outputs, self.channels, lanes, len(groups), span, across.stride, registers
        )
        key = self.weights.key, tile.columns, span, depth, self.pixels_joined
        packed, constants = self.recorder.derive(
            self.op, key, self.weights.tensors, lambda: self._pack(tile.columns, span, depth)
        )
        _, height, width, channels = self.source.shape
        pixel_bytes = channels * self.source.itemsize
        pixel_cost = -(-self.channels // lanes) * (len(groups) * (span + depth) + 8)
        piece, pieces = cut_row(across.outputs, pixel_cost, tile.rows)
        record = Depthwise.Record(
            source=self.source,
            padding=self._padding(tile, span),
            height=height,
            width=width,
            pixel_bytes=pixel_bytes,
            stride_height=down.stride,
            dilation_height=down.dilation,
            groups=np.array([(y, x, (y * width + x) * pixel_bytes) for y, x in groups], np.int64),
            group_count=len(groups),
            weights=packed,
            constants=constants,
            limits=self.scaling.limits,
            channel_count=self.channels,
            target=target,
            target_height=down.outputs,
            target_width=across.outputs,
            piece=piece,
        )
        routine = self._routine(tile, span, depth)
        rows = len(self.source) * down.outputs
        cost = rows * across.outputs * pixel_cost
        self.recorder.launch(Call(routine, record, rows * pieces, cost))

    def _padding(self, tile: Tile, span: int) -> np.ndarray:
        reach = (tile.rows - 1) * self.across.stride + span
        size = (reach - 1) * self.source.shape[3] + tile.columns * self.code.lanes
        padding = aligned_zeros(size, self.source.dtype)
        padding[:] = self.scaling.source_zero_point
        return padding

    def _routine(self, tile: Tile, span: int, depth: int) -> Depthwise:
        return Depthwise(
            source_dtype=self.source.dtype.name,
            sum_dtype=self.sum_dtype,
            rows=tile.rows,
            columns=tile.columns,
            span=span,
            depth=depth,
            stride=self.across.stride,
            margins=self._margins(tile.rows, span),
            epilogue=self.scaling.epilogue,
            is_narrow=self.channels < self.code.lanes,
        )

    def _groups(self, span: int, depth: int) -> list[tuple[int, int]]:
        """Where each group of taps starts, as a row and a column of the unpadded source."""
        down, across = self.down, self.across
        self.recorder.budget.check_temporary(
            "the taps", (down.taps, across.taps, self.code.lanes), np.int32
        )
        return [
            (y * down.dilation - down.before, x * across.dilation - across.before)
            for y in range(0, down.taps, depth)
            for x in range(0, across.taps, span)
        ]

    def _span(self) -> int:
        if self.across.dilation > 1:
            return 1
        return next(n for n in range(_LONGEST_SPAN, 0, -1) if self.across.taps % n == 0)

    def _depth(self) -> int:
        """Rows of the filter that one instruction can take, spread evenly over the groups."""
        weights, taps = self.weights, self.down.taps
        if not self.code.dot_dtype:
            return min(taps, 2) if self.sum_dtype == "int32" else 1
        if self.source.itemsize > 1 or weights.dtype != np.int8 or weights.zero_points.any():
            return 1
        return math.ceil(taps / math.ceil(taps / 4))

    def _margins(self, rows: int, span: int) -> tuple[int, int]:
        across, pixels = self.across, (rows - 1) * self.across.stride + span
        after = across.reach - across.before - self.source.shape[2]
        return min(across.before, pixels), min(max(after, 0), pixels)

    def _pack(self, columns: int, span: int, depth: int) -> tuple[np.ndarray, np.ndarray]:
        lanes, width = self.code.lanes, columns * self.code.lanes
        starts = np.minimum(np.arange(0, self.channels, width), max(self.channels - width, 0))
        channels = np.add.outer(starts, np.arange(width)) % self.weights.shape[0]
        values = self.weights.centred(self.sum_dtype)[channels]
        zero_point = self.scaling.source_zero_point
        if self.sum_dtype == "int32":
            by_row = values.reshape(*channels.shape, self.down.taps, -1)
            takes_bytes = depth > 1 and self.code.dot_dtype
            values = _rows_in_lanes(by_row, depth, np.dtype("int8" if takes_bytes else "int16"))
            if takes_bytes:
                zero_point += int(
                    np.iinfo(str(self.code.dot_dtype)).min - np.iinfo(self.source.dtype).min
                )
        by_group = values.reshape(len(starts), columns, lanes, -1, span).transpose(0, 3, 1, 4, 2)
        bias = self.weights.folded_bias(zero_point)
        return aligned(by_group), self.scaling.constants(channels.reshape(-1, lanes), bias)


def _rows_in_lanes(values: np.ndarray, depth: int, dtype: np.dtype) -> np.ndarray:
    """[blocks, channels, rows, columns] with each `depth` rows in the parts of one int32."""
    groups = math.ceil(values.shape[2] / depth)
    lanes = np.zeros((*values.shape[:2], groups, values.shape[3], 4 // dtype.itemsize), dtype)
    for part in range(depth):
        rows = values[:, :, part::depth]
        lanes[:, :, : rows.shape[2], :, part] = rows
    return lanes.view(np.int32)
