"""Counter-based generators, and the distributions that are made from their words.

They are Philox-4x32-10 and Threefry-2x32-20, of Salmon et al., "Parallel Random Numbers" (2011).
"""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value, concatenate
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.ranking import bisect
from circlet.native.routines.turns import phase

_PHILOX_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_PHILOX_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_THREEFRY_PARITY = 0x1BD11BDA
_THREEFRY_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def _halves(long: Value) -> list[Value]:
    return [long.to(np.uint32), (long >> 32).to(np.uint32)]


class Generator(Routine):
    """The 32-bit words of the blocks at successive values of a counter. An item is `BLOCKS`."""

    BLOCKS: ClassVar[int] = 8
    block_words: ClassVar[int]
    is_uniform: bool = False  # each word becomes a float32 in [0, 1), from its low 23 bits

    class Record(NamedTuple):
        state: Address  # uint64: the key, the counter, and maybe the upper half of the counter
        stream_place: Integer  # of that half; without one it is the key
        target: Address
        words: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        state, size = record.state.of(np.uint64), self.BLOCKS * self.block_words
        key, counter, stream = state[0], state[1], state[record.stream_place]
        order = [
            word * self.BLOCKS + block
            for block in range(self.BLOCKS)
            for word in range(self.block_words)
        ]
        with code.loop(begin, end) as item:
            first = counter + (item * self.BLOCKS).to(np.uint64)
            blocks = self.block(key, code.vector(range(self.BLOCKS), np.uint64) + first, stream)
            words = concatenate(blocks).shuffle(order)
            if self.is_uniform:
                words = (words & 2**23 - 1).view(np.int32).to(np.float32) * 2.0**-23
            code.store(
                record.target.of(words.dtype) + item * size, words, record.words - item * size
            )

    def block(self, key: Value, counters: Value, stream: Value) -> list[Value]:
        raise NotImplementedError


class Philox(Generator):
    block_words = 4

    def block(self, key: Value, counters: Value, stream: Value) -> list[Value]:
        words, keys = _halves(counters) + _halves(stream.spread(counters.lanes)), _halves(key)
        for _ in range(10):
            first, second = (
                _halves(word.to(np.uint64) * multiplier)
                for word, multiplier in zip(words[::2], _PHILOX_MULTIPLIERS, strict=True)
            )
            words = [
                second[1] ^ words[1] ^ keys[0],
                second[0],
                first[1] ^ words[3] ^ keys[1],
                first[0],
            ]
            keys = [part + step for part, step in zip(keys, _PHILOX_KEY_STEPS, strict=True)]
        return words


class Threefry(Generator):
    block_words = 2

    def block(self, key: Value, counters: Value, stream: Value) -> list[Value]:
        keys, (left, right) = _halves(key), _halves(counters)
        keys.append(keys[0] ^ keys[1] ^ _THREEFRY_PARITY)
        left, right = left + keys[0], right + keys[1]
        for group in range(1, 6):
            for bits in _THREEFRY_ROTATIONS[(group - 1) % 2]:
                left += right
                right = (right << bits | right >> (32 - bits)) ^ left
            left += keys[group % 3]
            right += keys[(group + 1) % 3] + group
        return [left, right]


class AdvanceCounter(Routine):
    """Moves a generator's state on. It has one item."""

    class Record(NamedTuple):
        state: Address
        blocks: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        record.state.of(np.int64)[1] += record.blocks


class BoxMuller(Routine):
    """An item turns two uniform values into two normal ones. The last may have room for one."""

    class Record(NamedTuple):
        uniform: Address
        target: Address
        size: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        uniform, target = record.uniform.of(np.float32), record.target.of(np.float32)
        with code.loop(2 * begin, 2 * end, 2) as place:
            radius = code.apply("sqrt", -2 * code.apply("log", code.at_least(uniform[place], 1e-7)))
            angle = (uniform[place + 1].to(np.float64) * (2 * math.pi)).to(np.float32)
            target[place] = radius * code.apply("sin", angle)
            with code.when(place + 1 < record.size):
                target[place + 1] = radius * code.apply("cos", angle)


class Multinomial(Routine):
    """An item is a row. It has two turns for each class, then one for each sample."""

    index_dtype: str

    class Record(NamedTuple):
        logits: Address
        words: Address  # two for each sample
        totals: Address  # float64 [rows, 2 + classes]: the peak, 0, and the running sums
        target: Address
        classes: Integer
        samples: Integer
        start: Integer = 0
        stop: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        classes = record.classes
        with code.loop(begin, end) as row:
            peak = record.totals.of(np.float64) + row * (classes + 2)
            totals = peak + 2

            def finite_logit(place: Value) -> Value:
                logit = record.logits.of(np.float32)[row * classes + place].to(np.float64)
                return code.select(logit < math.inf, logit, -math.inf)

            with code.when(record.start.equals(0)):
                peak[0] = code.constant(float(np.finfo(np.float32).min), np.float64)
                totals[-1] = code.constant(0, np.float64)
            highest = code.variable(peak[0])
            with phase(code, record, 0, classes) as place:
                highest.value = code.at_least(highest.value, finite_logit(place))
            peak[0] = highest.value
            with phase(code, record, classes, classes) as place:
                weight = code.apply("exp", finite_logit(place) - highest.value)
                totals[place] = totals[place - 1] + weight
            with phase(code, record, 2 * classes, record.samples) as sample:
                place = row * record.samples + sample
                high, low = (record.words.of(np.uint32)[2 * place + i].to(np.int64) for i in (0, 1))
                share = ((high & 2**20 - 1) << 32 | low).to(np.float64) * 2.0**-52
                drawn = share * totals[classes - 1]
                picked = bisect(code, classes, lambda middle: totals[middle] <= drawn)
                record.target.of(self.index_dtype)[place] = picked.to(self.index_dtype)
