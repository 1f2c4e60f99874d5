"""Why a layer loses: by clipping, by rounding, or by its weights and inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from circlet.errors import ExecutionError
from circlet.graph import Tensor
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.model.element_types import integer_range
from circlet.runtime.probes import Probe, ProbedRuns
from circlet.runtime.recorder import Recorder
from circlet.values import dequantize, round_to_grid
from circlet.workbench.quality.metrics import decibels


@dataclass(frozen=True)
class Causes:
    """Each figure is the SQNR that one source of error would leave by itself."""

    own_db: float | None  # the layer, on the reference's inputs; None for a graph's input
    clipping_db: float | None  # these two and the stored range are None unless it is quantised
    rounding_db: float | None
    data_range: tuple[float, float]  # of the reference's finite values
    stored_range: tuple[float, float] | None
    main: str | None  # "clipping", "rounding" or "weights and inputs"; None if it adds no error


@dataclass
class CauseSums:
    signal: float = 0
    clipping: float = 0
    rounding: float = 0
    own: float = 0
    own_signal: float = 0  # of the samples for which the layer ran by itself
    least: float = math.inf
    most: float = -math.inf

    def add(self, reference: np.ndarray, own: np.ndarray | None, spec: TensorSpec) -> None:
        """Real values; `own` is what the layer made of exact inputs. Both have its shape."""
        counts = np.isfinite(reference)
        exact = np.where(counts, reference, 0).astype(np.float64)
        self.signal += (signal := float(np.square(exact).sum()))
        self.least = float(exact.min(initial=self.least, where=counts))
        self.most = float(exact.max(initial=self.most, where=counts))
        if own is not None:
            self.own += float(np.square(own - exact).sum(where=counts))
            self.own_signal += signal
        if spec.quantization:
            errors = np.abs(dequantize(round_to_grid(exact, spec), spec) - exact)
            # Rounding moves a value by half a step at most, give or take float32's own error.
            is_clipped = errors > 0.501 * spec.quantization.broadcast(exact.shape)[0]
            self.clipping += float(np.square(errors).sum(where=is_clipped))
            self.rounding += float(np.square(errors).sum(where=~is_clipped))

    def merge(self, other: "CauseSums") -> None:
        for name in ("signal", "clipping", "rounding", "own", "own_signal"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)

    def causes(self, spec: TensorSpec) -> Causes | None:
        if self.least > self.most:
            return None
        rest = self.own - self.clipping - self.rounding
        noises = {"clipping": self.clipping, "rounding": self.rounding, "weights and inputs": rest}
        main = max(noises, key=noises.__getitem__)
        return Causes(
            decibels(self.own_signal, self.own) if self.own_signal or self.own else None,
            decibels(self.signal, self.clipping) if spec.quantization else None,
            decibels(self.signal, self.rounding) if spec.quantization else None,
            (self.least, self.most),
            _stored_range(spec),
            main if noises[main] > 0 else None,
        )


def is_real(spec: TensorSpec) -> bool:
    """Whether it holds a signal, as shapes and indices do not."""
    return spec.dtype.kind == "f" or spec.quantization is not None


def _stored_range(spec: TensorSpec) -> tuple[float, float] | None:
    if not (quantization := spec.quantization):
        return None
    ends = [
        (end - quantization.zero_points) * quantization.scales
        for end in map(float, integer_range(spec.type))
    ]
    return float(ends[0].min()), float(ends[1].max())


class Isolation(Probe):
    """Runs each layer on exact inputs: its result is noted, and replaced by the reference's."""

    def __init__(self, net: Interpreter) -> None:
        self._runs = net.with_executor(partial(ProbedRuns, probe=self))
        self._exact: Mapping[int, np.ndarray] = {}
        self._own: dict[int, np.ndarray] = {}

    def run(
        self, inputs: Sequence[np.ndarray], exact: Mapping[int, np.ndarray]
    ) -> dict[int, np.ndarray]:
        """Real values by tensor, in and out."""
        self._exact, self._own = exact, {}
        try:
            self._runs.run(inputs)
        except ExecutionError:  # on values that the model would never have made
            return {}
        return self._own

    def record(self, tensor: Tensor, subgraph: int, recorder: Recorder) -> None:
        if subgraph == 0 and is_real(tensor.spec):
            recorder.call(partial(self._exchange, tensor))

    def _exchange(self, tensor: Tensor) -> None:
        spec, array = tensor.spec, tensor.array
        if (exact := self._exact.get(spec.index)) is None or exact.size != array.size:
            return
        self._own[spec.index] = np.array(dequantize(array, spec))
        if tensor.is_activation and array.flags.writeable:
            exact = exact.reshape(array.shape)
            with np.errstate(over="ignore"):
                array[...] = round_to_grid(
                    np.nan_to_num(exact) if spec.quantization else exact, spec
                )
