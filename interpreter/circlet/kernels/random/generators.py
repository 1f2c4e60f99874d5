"""Philox-4x32-10 and Threefry-2x32-20, of Salmon et al., "Parallel Random Numbers" (2011).

Each gives `count` 32-bit words, from the blocks at successive values of a counter.
"""

import numpy as np

from circlet.budget import Budget

_WORD = 2**32 - 1
_PHILOX_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_PHILOX_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_THREEFRY_PARITY = 0x1BD11BDA
_THREEFRY_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def philox(budget: Budget, key: int, counter: int, stream: int, count: int) -> np.ndarray:
    """`stream` is the upper half of the 128-bit counter."""
    low = _counters(budget, counter, count, 4)
    high = np.full_like(low, stream)
    words = [low & _WORD, low >> 32, high & _WORD, high >> 32]
    keys = [key & _WORD, key >> 32]
    for _ in range(10):
        first, second = words[0] * _PHILOX_MULTIPLIERS[0], words[2] * _PHILOX_MULTIPLIERS[1]
        words = [
            second >> 32 ^ words[1] ^ keys[0],
            second & _WORD,
            first >> 32 ^ words[3] ^ keys[1],
            first & _WORD,
        ]
        keys = [(part + step) & _WORD for part, step in zip(keys, _PHILOX_KEY_STEPS, strict=True)]
    return np.stack(words, axis=1).astype(np.uint32).ravel()[:count]


def threefry(budget: Budget, key: int, counter: int, count: int) -> np.ndarray:
    counters = _counters(budget, counter, count, 2)
    keys = [key & _WORD, key >> 32, (key ^ key >> 32 ^ _THREEFRY_PARITY) & _WORD]
    left, right = counters.astype(np.uint32) + keys[0], (counters >> 32).astype(np.uint32) + keys[1]
    for group in range(1, 6):
        for bits in _THREEFRY_ROTATIONS[(group - 1) % 2]:
            left += right
            right = (right << bits | right >> (32 - bits)) ^ left
        left += keys[group % 3]
        right += (keys[(group + 1) % 3] + group) & _WORD
    return np.stack([left, right], axis=1).ravel()[:count]


def blocks_for(count: int, block_words: int) -> int:
    return -(-count // block_words)


def _counters(budget: Budget, start: int, count: int, block_words: int) -> np.ndarray:
    budget.check_temporary("the generator's working memory", (count, 2), np.dtype(np.uint64))
    return np.arange(blocks_for(count, block_words), dtype=np.uint64) + np.uint64(start)
