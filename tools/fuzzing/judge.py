"""Decides whether two ways of running a model agree.

Results must be equal, except as far as rounding can move them. No fixed tolerance says how far that
is: a FLOOR, a QUANTIZE or a loop can make much of one bit. So it is measured. The observed run is
repeated with noise on the results of each float operator whose rounding is not prescribed, and each
value may differ by a few times the most that the noise moved it. An integer that no such operator
feeds cannot move, so it must be exact.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from unittest import mock

import numpy as np

from circlet.graph import Node, Tensor
from circlet.runtime.evaluation import _Evaluator
from circlet.runtime.observers import ReportingRecorder
from fuzzing.jobs import Job, Results, run_job

_LAST_BITS = 2.0**-20  # of a float result itself: eight steps of float32
_NOISE = 2.0**-18  # above docs/numerics.md's bound for curves, and the rounding of usual sums
_STEPS = {"float16": 2.0**-10, "bfloat16": 2.0**-7}  # which are coarser than that
_USUAL_TERMS = 1000  # a longer sum gets more noise
# They stop once all is explained. Behind several roundings to integers, a value may seldom move.
_MOST_NOISY_RUNS = 128
_NOISY_RUNS_FOR_FORM = 16
_MARGIN = 4
_HUGE = 2.0**100  # near overflow, the order of a sum or a product decides what is infinite
_TINY = 2.0**-120

# IEEE 754 prescribes their results, or they only move values.
_EXACT = {
    *("ADD", "SUB", "MUL", "DIV", "ABS", "NEG", "SQUARE", "SQUARED_DIFFERENCE", "SQRT", "CAST"),
    *("MAXIMUM", "MINIMUM", "RELU", "RELU6", "FLOOR", "CEIL", "ROUND", "DEQUANTIZE", "SELECT_V2"),
    *("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "BROADCAST_TO", "SLICE", "STRIDED_SLICE"),
    *("SPLIT", "SPLIT_V", "CONCATENATION", "PACK", "UNPACK", "PAD", "PADV2", "GATHER", "TILE"),
    *("MAX_POOL_2D", "DYNAMIC_UPDATE_SLICE", "READ_VARIABLE", "WHILE", "IF", "STABLEHLO_COMPOSITE"),
}
# Their error follows each result. That of a sum follows its terms, which may cancel.
_CURVES = {"EXP", "LOG", "ELU", "TANH", "LOGISTIC", "RSQRT", "POW", "SOFTMAX"}
_FACTORS = {"MUL", "DIV"}  # exact, but a pass may apply them after a product
_PRODUCTS = ("CONV", "FULLY_CONNECTED", "MATMUL")


class Disagreement(Exception):
    """Its arguments are the kind of finding, and the details."""


class Judge:
    """Holds results against those of the observed run, which no pass has touched."""

    def __init__(self, job: Job) -> None:
        self._job, self.expected = job, run_job(job, is_observed=True)
        self._noisy = cache(lambda number: _Noise(number).run(job))
        self.needed_noise = self.was_fragile = False

    def check(self, name: str, actual: Sequence[Results]) -> bool:
        """Of the first so many runs. Gives whether any had results to compare."""
        has_compared = False
        for run, (got, wanted) in enumerate(zip(actual, self.expected, strict=False)):
            errors = [each for each in (got, wanted) if isinstance(each, str)]
            if len(errors) == 1:
                if "the limit" in errors[0] or self._is_fragile(run):
                    break  # the states may differ from here on
                verb = "fails" if errors[0] is got else "does not fail"
                raise Disagreement(f"{name} {verb}", f"run {run}: {errors[0]}")
            for output, pair in enumerate(() if errors else zip(got, wanted, strict=True)):
                has_compared = True
                if fault := self._fault(run, output, *pair):
                    kind = f"{name} differs in {pair[1].dtype}"
                    raise Disagreement(kind, f"run {run}, output {output}: {fault}")
        return has_compared

    def _fault(self, run: int, output: int, got: np.ndarray, wanted: np.ndarray) -> str | None:
        if not _are_alike(got, wanted):
            fault = f"{got.dtype}{list(got.shape)}, expected {wanted.dtype}{list(wanted.shape)}"
            return None if self._is_fragile(run) else fault
        distance = _distance(got, wanted)
        if not distance.any() or not (distance > (allowed := _last_bits(wanted))).any():
            return None
        self.needed_noise = True
        moved = np.zeros(wanted.shape)
        for results in map(self._noisy, range(_MOST_NOISY_RUNS)):
            if _have_same_form(results[run], self.expected[run]):
                moved = np.maximum(moved, _distance(results[run][output], wanted))
            if not (wrong := np.flatnonzero(distance > allowed + _MARGIN * moved)).size:
                return None
        if self._is_fragile(run):
            return None
        place = wrong[0]
        return (
            f"{wrong.size} of {got.size} values; at {place} is {got.flat[place]}, "
            f"expected {wanted.flat[place]}, which noise moves by {moved.flat[place]:.3g}"
        )

    def _is_fragile(self, run: int) -> bool:
        """Whether, up to this run, rounding may decide an overflow, a shape or a failure."""
        forms = (
            _have_same_form(self._noisy(number)[each], self.expected[each])
            for number in range(_NOISY_RUNS_FOR_FORM)
            for each in range(run + 1)
        )
        noise = _Noise(0)
        noise.run(self._job._replace(runs=self._job.runs[: run + 1]))
        is_fragile = noise.is_near_overflow or not all(forms)
        self.was_fragile |= is_fragile
        return is_fragile


class _Noise:
    def __init__(self, seed: int) -> None:
        self._rng, self.is_near_overflow = np.random.default_rng(seed), False

    def run(self, job: Job) -> list[Results]:
        execute, evaluate = ReportingRecorder._execute, _Evaluator.run

        def execute_with_noise(recorder: ReportingRecorder, node: Node) -> None:
            if "LSTM" in node.name:
                self._disturb_weights(node)
            execute(recorder, node)
            varying = [each for each in node.outputs if not each.is_constant]
            varying += [each for each in node.inputs if each.is_state and not node.kernel.is_pure]
            recorder.steer(lambda run: self._disturb(node, varying))

        def evaluate_with_noise(evaluator: _Evaluator) -> None:
            evaluate(evaluator)
            self._disturb(evaluator._node, evaluator._node.outputs)

        with (
            mock.patch.object(ReportingRecorder, "_execute", execute_with_noise),
            mock.patch.object(_Evaluator, "run", evaluate_with_noise),
        ):
            return run_job(job, is_observed=True)

    @np.errstate(all="ignore")
    def _disturb_weights(self, node: Node) -> None:
        """A layer norm inside the cell can make much of its sums' last bits."""
        for tensor in node.inputs:
            if tensor.is_constant and tensor.dtype.kind == "f":
                factors = 1 + _NOISE * self._rng.uniform(-1, 1, tensor.shape)
                tensor.make_constant(np.asarray(tensor.array * factors, tensor.dtype))
                tensor.identity = object()  # or an earlier plan's packed weights would serve

    @np.errstate(all="ignore")
    def _disturb(self, node: Node, outputs: Sequence[Tensor]) -> None:
        if node.name in _FACTORS:
            self.is_near_overflow |= any(_largest(each) > _HUGE for each in _floats(node.inputs))
        for values in _floats(() if node.name in _EXACT else outputs):
            size = np.abs(values) if node.name in _CURVES else _size_of_terms(node, values)
            self.is_near_overflow |= node.name not in _CURVES and size > _HUGE
            amplitude = max(_NOISE, *(_STEPS.get(each.type, 0) for each in outputs)) * size + _TINY
            moved = values + amplitude * self._rng.uniform(-1, 1, values.shape)
            np.copyto(values, moved, "unsafe", where=np.isfinite(values))


def _floats(tensors: Sequence[Tensor]) -> Iterator[np.ndarray]:
    return (each.read() for each in tensors if each.dtype.kind in "fc" and each.size)


def _size_of_terms(node: Node, result: np.ndarray) -> float:
    sizes = [_largest(values) for values in _floats(node.inputs)]
    if any(word in node.name for word in _PRODUCTS) and len(sizes) > 1:
        sizes[:2] = [sizes[0] * sizes[1]]
    count = max((each.size for each in node.inputs), default=0) / result.size
    return max(_largest(result), *sizes, 0) * max(count / _USUAL_TERMS, 1)


def _largest(values: np.ndarray) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0))


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    return (first.dtype, first.shape) == (second.dtype, second.shape)


def _have_same_form(first: Results, second: Results) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return type(first) is type(second)
    return all(map(_are_alike, first, second))


@np.errstate(all="ignore")
def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """0 between equal values, NaN included, and infinite where only one is a number."""
    is_same = (first == second) | ((first != first) & (second != second))
    if first.dtype == object:
        return np.where(is_same, 0, np.inf)
    gap = np.abs(first.astype(np.complex128) - second)
    least = 0 if first.dtype.kind in "fc" else 1  # long integers may be one float
    return np.where(is_same, 0, np.nan_to_num(gap, nan=np.inf, posinf=np.inf).clip(least))


@np.errstate(all="ignore")
def _last_bits(values: np.ndarray) -> np.ndarray | float:
    if values.dtype.kind not in "fc":
        return 0
    return np.where(np.isfinite(values), _LAST_BITS * np.abs(values).astype(float), 0)
