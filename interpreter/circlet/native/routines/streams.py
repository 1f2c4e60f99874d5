"""Routines that carry frames of samples from one run to the next."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine


class BlankFrames(Routine):
    """Zeroes the frames that began before the stream did, and counts them down."""

    class Record(NamedTuple):
        frames: Address  # int16 [channels, count, size]
        waiting: Address  # int64 [channels]
        is_valid: Address
        channels: Integer
        frame_count: Integer
        size: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        waiting, zeros = record.waiting.of(np.int64), code.constant(0, np.int16, code.lanes)
        record.is_valid[0] = code.constant(1, np.uint8)
        with code.loop(0, record.channels) as channel, code.when(waiting[channel] > 0):
            blank = code.at_most(waiting[channel], record.frame_count)
            frames = record.frames.of(np.int16) + channel * record.frame_count * record.size
            code.sweep(
                blank * record.size,
                code.lanes,
                lambda start, count: code.store(frames + start, zeros, count),
            )
            waiting[channel] -= blank
            record.is_valid[0] = code.constant(0, np.uint8)


class PushFrame(Routine):
    """Adds a frame to the latest ones, and takes them as the new stack at every `step`-th."""

    class Record(NamedTuple):
        source: Address
        frames: Address  # [depth, size]
        stack: Address
        seen: Address  # int64
        is_new: Address
        size: Integer  # in bytes
        depth: Integer
        right_context: Integer
        step: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        seen, size = record.seen.of(np.int64)[0], record.size
        with code.loop(0, record.depth) as place:
            frame = record.frames + place * size
            # The first frame is its own left context.
            is_old = seen.differs(0) & (place < record.depth - 1)
            code.move(frame, code.select(is_old, frame + size, record.source), size)
        centre = seen - record.right_context
        is_new = (centre >= 0) & (centre % record.step).equals(0)
        with code.when(is_new):
            code.move(record.stack, record.frames, record.depth * size)
        record.is_new[0] = is_new.to(np.uint8)
        record.seen.of(np.int64)[0] = seen + 1


class OverlapAdd(Routine):
    """An item is a channel. Integers saturate at each frame."""

    dtype: str

    class Record(NamedTuple):
        frames: Address  # [channels, count, size]
        pending: Address  # [channels, size - step]
        target: Address  # [channels, count, step]
        frames_in_channel: Integer
        frame_count: Integer  # of those, to do in this call
        size: Integer
        step: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        size, step = record.size, record.step
        overlap = size - step
        ready = code.at_most(overlap, step)  # of the pending sums, those that a frame completes
        with code.loop(begin, end) as channel, code.loop(0, record.frame_count) as number:
            number += channel * record.frames_in_channel
            frame = record.frames.of(self.dtype) + number * size
            target = record.target.of(self.dtype) + number * step
            pending = record.pending.of(self.dtype) + channel * overlap
            self._add(code, target, frame, pending, ready, step)
            self._add(code, pending, frame + step, pending + step, overlap - ready, overlap)

    def _add(
        self, code: Code, target: Pointer, frame: Pointer, sums: Pointer, count: Value, size: Value
    ) -> None:
        """Of `size` samples, the first `count` have sums to join."""

        def add(start: Value, lanes_used: Value | None) -> None:
            new, old = (code.load(x + start, code.lanes, lanes_used) for x in (frame, sums))
            total = new + old if new.dtype.kind == "f" else code.apply("sadd.sat", new, old)
            code.store(target + start, total, lanes_used)

        code.sweep(count, code.lanes, add)
        code.move(target + count, frame + count, (size - count) * target.dtype.itemsize)
