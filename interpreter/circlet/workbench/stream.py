"""The runs of a data set in order, on one interpreter whose state carries over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from circlet.arguments import check_positive, checked_fields
from circlet.data.datasets import Mode, open_data
from circlet.data.feeds import stored_samples
from circlet.data.formats.cases import Run
from circlet.data.meanings import Meaning, Values
from circlet.data.options import InputOptions
from circlet.data.roles import DataSet, Keys
from circlet.data.sources import Source, mismatch
from circlet.data.storing import store
from circlet.errors import CircletError
from circlet.model import TensorSpec
from circlet.values import dequantize, round_to_grid
from circlet.workbench.entry_point import EntryPoint


@checked_fields
@dataclass(frozen=True)
class Stream:
    """Runs a long input frame by frame."""

    hop: int | None = None  # rows or samples from one frame to the next; by default a whole frame
    carry: Mapping[str, str] = field(default_factory=dict)  # input -> the output that feeds it

    def __post_init__(self) -> None:
        check_positive(hop=self.hop)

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


def open_runs(
    entry: EntryPoint,
    inputs: Sequence[str | Source],
    options: InputOptions,
    stream: Stream | None,
    each: bool,
    seed: int | None,
    keys: Keys | None = None,
    random_count: int = 1,
) -> DataSet:
    """One run, the frames of a `stream`, or `each` sample of a data set."""
    if stream is None:
        mode = Mode.SAMPLES if each or keys not in (None, Keys()) else Mode.RUN
        return open_data(
            inputs, entry.inputs, options, mode, keys=keys, seed=seed, random_count=random_count
        )
    options = replace(options, hop=stream.hop or options.hop)
    return open_data(inputs, stream.fed(entry), options, Mode.STREAM, keys=keys, seed=seed)


def run_in_order(
    entry: EntryPoint,
    data: DataSet,
    options: InputOptions,
    stream: Stream | None,
    limit: int | None = None,
) -> Iterator[Run]:
    stream = stream or Stream()
    links = stream.carried(entry)
    carried = {position: _zeros(entry.inputs[position]) for position in sorted(links)}
    for number, arrays in enumerate(stored_samples(data, stream.fed(entry), options, limit)):
        for position, array in carried.items():
            arrays.insert(position, array)
        try:
            results = entry.run(arrays)
        except CircletError as error:
            if data.is_one_run:
                raise
            raise type(error)(f"{data.name_of(number)}: {error}") from None
        for position, output in links.items():  # the two ends may have different scales
            real = Values.one(dequantize(results[output], entry.outputs[output]), Meaning.REAL)
            carried[position] = store(real, entry.inputs[position], options).array[0, ...]
        yield Run(arrays, results)


def _zeros(spec: TensorSpec) -> np.ndarray:
    if spec.dtype == object:
        return np.full(spec.shape, b"", object)
    return round_to_grid(np.zeros(spec.shape, spec.dtype), spec)
