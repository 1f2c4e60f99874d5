"""A long input, run frame by frame while the model's state carries over."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from circlet.arguments import checked_fields
from circlet.data.formats.cases import Run
from circlet.data.shapes import check_rows, fit_shape
from circlet.data.sources import Source, describe, mismatch
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.units import Fit
from circlet.values import as_real, dequantize, round_to_grid
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.inputs import InputOptions
from circlet.workbench.progress import Report
from circlet.workbench.readers import check_options_apply, read_series
from circlet.workbench.storing import judge, needs_quantizing, store, store_unjudged

logger = logging.getLogger("circlet.inputs")


@checked_fields
@dataclass(frozen=True)
class Stream:
    hop: int | None = None  # rows or samples from one frame to the next; by default a whole frame
    carry: Mapping[str, str] = field(default_factory=dict)  # input -> the output that feeds it

    def __post_init__(self) -> None:
        if self.hop is not None and self.hop < 1:
            raise InputError(f"the hop is {self.hop}, expected a whole number from 1")

    def fed(self, entry: EntryPoint) -> list[TensorSpec]:
        """The inputs that are not carried."""
        carried = self.carried(entry)
        return [spec for position, spec in enumerate(entry.inputs) if position not in carried]

    def carried(self, entry: EntryPoint) -> dict[int, int]:
        """`carry` by positions."""
        inputs, outputs = ([spec.name for spec in each] for each in (entry.inputs, entry.outputs))
        for name, output in self.carry.items():
            if inputs.count(name) != 1 or outputs.count(output) != 1:
                raise mismatch(
                    f"cannot carry {name}={output}, expected an input and one of {outputs}",
                    entry.inputs,
                )
        return {inputs.index(name): outputs.index(output) for name, output in self.carry.items()}


def run_stream(
    entry: EntryPoint,
    sources: Sequence[Source],
    options: InputOptions,
    stream: Stream,
    report: Report | None = None,
) -> Iterator[Run]:
    """Takes a source for each of `stream.fed`. One that holds a single frame is repeated."""
    check_options_apply(sources, options)
    series = [
        _Frames(source, spec, options, stream.hop)
        for source, spec in zip(sources, stream.fed(entry), strict=True)
    ]
    counts = {frames.spec.name: frames.count for frames in series if not frames.is_constant}
    if len(set(counts.values())) > 1:
        raise InputError(f"the inputs have different numbers of frames: {counts}")
    total = max(counts.values(), default=1)
    links = stream.carried(entry)
    carried = {position: _zeros(entry.inputs[position]) for position in sorted(links)}
    for number in range(total):
        with located(f"frame {number}"):
            arrays = [frames[number] for frames in series]
            for position, array in carried.items():
                arrays.insert(position, array)
            results = entry.run(arrays)
        for position, output in links.items():
            carried[position] = _hand_on(
                results[output], entry.outputs[output], entry.inputs[position]
            )
        yield Run(arrays, results)
        if report:
            report(number + 1, total)


class _Frames:
    """Windows along the first axis of an input, each in the tensor's declared shape."""

    def __init__(
        self, source: Source, spec: TensorSpec, options: InputOptions, hop: int | None
    ) -> None:
        self.spec = spec
        values = np.atleast_1d(np.squeeze(read_series(source, spec, options)))
        self.is_constant = values.size == math.prod(spec.shape)
        with located(describe(source)):
            if self.is_constant:
                values = fit_shape(values, replace(spec, shape_signature=spec.shape))[np.newaxis]
            self._length = 1 if self.is_constant else _rows_in_frame(values, spec)
            # All at once, so that clamping is reported once. Scales by channel need the shape.
            self._is_stored = spec.quantization is None or spec.quantization.is_per_tensor
            self._values = store(values, replace(spec, shape=())) if self._is_stored else values
        self._hop = 0 if self.is_constant else hop or self._length
        later, rest = divmod(len(values) - self._length, self._hop or 1)
        self.count = later + 1
        if needs_quantizing(self._values, spec):
            with located(describe(source)):
                judge(Fit.of(self._window(number), spec) for number in range(self.count))
        if rest:
            unit = "rows" if values.ndim > 1 else "values"
            logger.info("%s: the last %d %s fill no frame", describe(source), rest, unit)

    def __getitem__(self, number: int) -> np.ndarray:
        frame = self._window(number)
        return frame if self._is_stored else store_unjudged(frame, self.spec)

    def _window(self, number: int) -> np.ndarray:
        start = number * self._hop
        return self._values[start : start + self._length].reshape(self.spec.shape)


def _rows_in_frame(values: np.ndarray, spec: TensorSpec) -> int:
    size, row = math.prod(spec.shape), math.prod(values.shape[1:])
    if not 0 < size <= values.size or size % row:
        raise InputError(
            f"it has shape {list(values.shape)}, whose rows do not make up frames of "
            f"input {spec.name!r} {list(spec.shape)}"
        )
    check_rows(values.shape[1:], spec.shape, spec)
    return size // row


def _zeros(spec: TensorSpec) -> np.ndarray:
    if spec.dtype == object:
        return np.full(spec.shape, b"", object)
    return round_to_grid(np.zeros(spec.shape, spec.dtype), spec)


def _hand_on(array: np.ndarray, output: TensorSpec, spec: TensorSpec) -> np.ndarray:
    """The two ends of a carried state may have different scales."""
    real = dequantize(array, output)
    return store_unjudged(
        round_to_grid(as_real(real, spec), spec) if spec.quantization else real, spec
    )
