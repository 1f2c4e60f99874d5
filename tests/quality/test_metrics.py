"""Against the formulas, written as loops over Python floats."""

import math
from dataclasses import asdict

import numpy as np
import pytest

from circlet.workbench.kinds import Kind
from circlet.workbench.quality.metrics import ErrorSums


def errors(reference, actual):
    sums = ErrorSums()
    sums.add(np.array(reference), np.array(actual), Kind.SCORES)
    return sums.errors()


def best(row, count):
    return set(sorted(range(len(row)), key=lambda k: (-row[k], k))[:count])


def by_formula(first, second):
    rows = list(zip(first, second, strict=True))
    pairs = [pair for row in rows for pair in zip(*row, strict=True)]
    signal, noise = sum(a * a for a, _ in pairs), sum((a - b) ** 2 for a, b in pairs)
    ratios = [abs((a - b) / a) for a, b in pairs if a]
    peirs = [
        max(abs(x - y) for x, y in zip(a, b, strict=True)) / (max(a) - min(a) or 1) for a, b in rows
    ]
    return {
        "values": len(pairs),
        "differing": sum(a != b for a, b in pairs),
        "mae": sum(abs(a - b) for a, b in pairs) / len(pairs),
        "mse": noise / len(pairs),
        "max_error": max(abs(a - b) for a, b in pairs),
        "mape": 100 * sum(ratios) / len(ratios),
        "mpeir": sum(peirs) / len(rows),
        "top1_match": sum(best(a, 1) == best(b, 1) for a, b in rows) / len(rows),
        "top5_match": sum(len(best(a, 5) & best(b, 5)) / 5 for a, b in rows) / len(rows),
        "sqnr_db": 10 * math.log10(signal / noise),
        "cosine": sum(a * b for a, b in pairs) / math.sqrt(signal * sum(b * b for _, b in pairs)),
    }


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_merged_batches_follow_the_formulas(dtype):
    first, second = (np.random.default_rng(1).integers(-3, 4, (2, 50, 9)) * 40).astype(dtype)
    first[3] = 40  # a range of 0
    total = ErrorSums()
    for start in range(0, 50, 7):
        part = ErrorSums()
        part.add(first[start : start + 7], second[start : start + 7], Kind.SCORES)
        total.merge(part)
    assert asdict(total.errors()) == pytest.approx(by_formula(first.tolist(), second.tolist()))


def test_equal_values_even_if_not_finite():
    row = [[0, 2, np.nan, -np.inf]]
    found = errors(row, row)
    assert (found.differing, found.mae, found.sqnr_db, found.cosine) == (0, 0, math.inf, 1)
    assert found.top5_match is None


def test_nan_on_one_side_shows():
    found = errors([[1.0, 2.0]], [[1.0, np.nan]])
    assert found.differing == 1
    assert np.isnan([found.mae, found.max_error, found.sqnr_db, found.cosine]).all()


def test_reference_of_zeros():
    found = errors([[0.0, 0.0]], [[0.0, 3.0]])
    assert (found.mape, found.sqnr_db, found.cosine, found.mpeir) == (None, -math.inf, 0, 3)


def test_complex_and_strings():
    assert errors([[3 + 4j]], [[0j]]).mae == 5
    found = errors(np.array([[b"a", b"b"]], object), np.array([[b"a", b"c"]], object))
    assert (found.differing, found.values, found.mae) == (1, 2, None)
