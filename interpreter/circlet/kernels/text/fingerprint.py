"""FarmHash's Fingerprint64, for many keys of one length at once."""

import numpy as np

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_SEED = 81

Words = np.ndarray  # uint64, one for each key; arithmetic wraps


def fingerprints(keys: np.ndarray) -> Words:
    """`keys` is a contiguous uint8 matrix with a row of 4 bytes or more for each."""
    length = keys.shape[1]
    factor = _spread(keys, _K2 + 2 * length)
    if length < 8:
        head, tail = (_word(keys, start, 4) for start in (0, length - 4))
        return _combine(length + (head << 3), tail, factor)
    if length <= 16:
        head, tail = _word(keys, 0) + _K2, _word(keys, -8)
        first, second = _rotate(tail, 37) * factor + head, (_rotate(head, 25) + tail) * factor
        return _combine(first, second, factor)
    return _of_medium(keys, factor) if length <= 64 else _of_long(keys)


def _of_medium(keys: np.ndarray, factor: Words) -> Words:
    """Up to 32 bytes take one round over both ends, and up to 64 a second further in."""
    is_short = keys.shape[1] <= 32
    head, second = _word(keys, 0) * (_K1 if is_short else _K2), _word(keys, 8)
    tail = _word(keys, -8) * factor
    stirred = _rotate(head + second, 43) + _rotate(tail, 30) + _word(keys, -16) * _K2
    result = _combine(stirred, head + _rotate(second + _K2, 18) + tail, factor)
    if is_short:
        return result
    third, fourth = _word(keys, 16) * factor, _word(keys, 24)
    tail = (stirred + _word(keys, -32)) * factor
    stirred = _rotate(third + fourth, 43) + _rotate(tail, 30) + (result + _word(keys, -24)) * factor
    return _combine(stirred, third + _rotate(fourth + head, 18) + tail, factor)


def _of_long(keys: np.ndarray) -> Words:
    """A round for each 64 bytes. The last one overlaps, and has factors of its own."""
    length, zero = keys.shape[1], _spread(keys, 0)
    y = _spread(keys, _SEED * _K1 + 113)
    x, z = _spread(keys, _SEED * _K2) + _word(keys, 0), _fold(y * _K2 + 113) * _K2
    v, w, factor, weight = [zero, zero], [zero, zero], _spread(keys, _K1), 1
    for start in (*range(0, length - 64, 64), length - 64):
        if start == length - 64:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            w[0] = w[0] + (length - 1) % 64
            v[0] = v[0] + w[0]
            w[0] = w[0] + v[0]
        words = [_word(keys, start + 8 * place) for place in range(8)]
        x = (_rotate(x + y + v[0] + words[1], 37) * factor) ^ (w[1] * weight)
        y = _rotate(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _rotate(z + w[0], 33) * factor
        v, w = (
            _absorb(words[:4], v[1] * factor, x + w[0]),
            _absorb(words[4:], z + w[1], y + words[2]),
        )
        x, z = z, x
    low, high = _combine(v[0], w[0], factor), _combine(v[1], w[1], factor)
    return _combine(low + _fold(y) * _K0 + z, high + x, factor)


def _absorb(words: list[Words], first: Words, second: Words) -> list[Words]:
    start = first + words[0]
    total = start + words[1] + words[2]
    return [total + words[3], _rotate(second + start + words[3], 21) + _rotate(total, 44) + start]


def _combine(first: Words, second: Words, factor: Words) -> Words:
    return _fold((second ^ _fold((first ^ second) * factor)) * factor) * factor


def _fold(words: Words) -> Words:
    return words ^ (words >> 47)


def _rotate(words: Words, bits: int) -> Words:
    return (words >> bits) | (words << (64 - bits))


def _word(keys: np.ndarray, start: int, size: int = 8) -> Words:
    return keys[:, start:][:, :size].view(f"<u{size}")[:, 0].astype(np.uint64)


def _spread(keys: np.ndarray, value: int) -> Words:
    return np.full(len(keys), value % 2**64, np.uint64)
