"""How far values are from their reference. docs/diff.md has the formulas."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from circlet.data.shapes import long_axes
from circlet.workbench.kinds import Kind


@dataclass(frozen=True)
class Errors:
    """A metric is None where it is not defined, or has no meaning for the tensor."""

    values: int
    differing: int
    mae: float | None
    mse: float | None
    max_error: float | None
    mape: float | None  # in percent
    mpeir: float | None
    top1_match: float | None
    top5_match: float | None
    sqnr_db: float | None
    cosine: float | None


class ErrorSums:
    """The sums of some samples. Those of batches are merged in order, whoever made them."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, Any] = defaultdict(int)
        self._peak = 0.0

    def add(self, reference: np.ndarray, actual: np.ndarray, kind: Kind) -> None:
        """Real values, with the samples along the first axis."""
        if not reference.size:
            return
        *_, classes = 1, *long_axes(actual.shape[1:])
        reference, actual = reference.reshape(len(actual), -1), actual.reshape(len(actual), -1)
        same = reference == actual
        if reference.dtype.kind in "biufc" and kind is not Kind.INDICES:
            with np.errstate(all="ignore"):
                same |= np.isnan(reference) & np.isnan(actual)
                self._add_numbers(reference, actual, same)
            for count in (1, 5):
                if kind is Kind.SCORES and count < classes and reference.dtype.kind != "c":
                    rows = reference.reshape(-1, classes), actual.reshape(-1, classes)
                    self._add_ranks(*rows, count)
        self._count({"values": same.size, "differing": int(np.count_nonzero(~same))})

    def merge(self, other: "ErrorSums") -> None:
        self._count(other._sums)
        self._peak = float(np.maximum(self._peak, other._peak))

    def errors(self) -> Errors:
        sums, has_numbers = self._sums, bool(self._sums["numbers"])

        def mean(total: str, count: str) -> float | None:
            return sums[total] / sums[count] if sums[count] else None

        return Errors(
            values=sums["values"],
            differing=sums["differing"],
            mae=mean("error", "numbers"),
            mse=mean("noise", "numbers"),
            max_error=self._peak if has_numbers else None,
            mape=mean("percent", "nonzero"),
            mpeir=mean("peir", "samples") if sums["numbers"] > sums["samples"] else None,
            top1_match=mean("top1", "ranked1"),
            top5_match=mean("top5", "ranked5"),
            sqnr_db=decibels(sums["signal"], sums["noise"]) if has_numbers else None,
            cosine=self._cosine() if has_numbers else None,
        )

    def _count(self, amounts: Mapping[str, float]) -> None:
        for name, amount in amounts.items():
            self._sums[name] += amount

    def _add_numbers(self, reference: np.ndarray, actual: np.ndarray, same: np.ndarray) -> None:
        # No dot products: BLAS may sum in another order in a worker with other threads.
        wide = np.result_type(reference, actual, np.float64)
        reference, actual = reference.astype(wide), actual.astype(wide)
        shared = same & ~np.isfinite(reference)  # as in a mask of -inf, on which both agree
        reference[shared] = actual[shared] = 0
        error, size = np.abs(actual - reference), np.abs(reference)
        peaks, spans = error.max(1), np.ptp(reference.real, axis=1)
        ratios = np.divide(error, size, out=np.zeros_like(error), where=size != 0)
        totals = {
            "error": error.sum(),
            "noise": np.square(error).sum(),
            "signal": np.square(size).sum(),
            "energy": np.square(np.abs(actual)).sum(),
            "product": (reference.conj() * actual).real.sum(),
            "percent": 100 * ratios.sum(),
            "nonzero": np.count_nonzero(size),
            "peir": (peaks / np.where(spans == 0, 1, spans)).sum(),
        }
        self._count({name: float(total) for name, total in totals.items()})
        self._count({"numbers": error.size, "samples": len(error)})
        self._peak = float(np.maximum(self._peak, peaks.max()))

    def _add_ranks(self, reference: np.ndarray, actual: np.ndarray, count: int) -> None:
        matched = np.count_nonzero(_is_among_best(reference, count) & _is_among_best(actual, count))
        self._count({f"top{count}": int(matched), f"ranked{count}": count * len(actual)})

    def _cosine(self) -> float:
        if not self._sums["noise"]:
            return 1.0
        lengths = math.sqrt(self._sums["signal"]) * math.sqrt(self._sums["energy"])
        return float(np.clip(self._sums["product"] / lengths, -1, 1)) if lengths else 0.0


def _is_among_best(scores: np.ndarray, count: int) -> np.ndarray:
    """Of equal scores the earlier is the better, as in circle-eval-diff."""
    least = np.partition(scores, -count, axis=1)[:, [-count]]
    above, level = scores > least, scores == least
    return above | (level & (level.cumsum(1) <= count - above.sum(1, keepdims=True)))


def decibels(signal: float, noise: float) -> float:
    with np.errstate(all="ignore"):
        return float(10 * np.log10(np.float64(signal) / noise)) if noise else math.inf
