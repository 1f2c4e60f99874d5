"""From a batch of a data set to the values that an input stores, converted all at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from circlet.data.fits import FitTotals
from circlet.data.formats.columns import Samples, stacked
from circlet.data.frontends import open_series
from circlet.data.meanings import Meaning, Values, as_values
from circlet.data.options import InputOptions
from circlet.data.readers import read_source
from circlet.data.roles import Batch, DataSet
from circlet.data.shapes import batched, sample_shape, without_batch, wrong_shape
from circlet.data.sources import Source, describe
from circlet.data.storing import Stored, notice_pixels, store
from circlet.data.windows import whole
from circlet.errors import CircletError
from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.units import MANY_VALUES, Fit, check_units
from circlet.values import dequantize

Result = TypeVar("Result")


class Fed(NamedTuple):
    """A batch of one input: a single part, unless its samples are unlike."""

    parts: list[Stored]
    spec: TensorSpec

    @property
    def stored(self) -> Samples:
        return _joined([part.array for part in self.parts])

    @property
    def real(self) -> Samples:
        """As they were given, where that was finer than the input."""
        spec = batched(self.spec)
        return _joined([dequantize(a, spec) if real is None else real for a, real in self.parts])


@dataclass(frozen=True)
class Feed:
    """How a data set's samples reach one input."""

    spec: TensorSpec
    options: InputOptions
    is_one_run: bool = False
    has_media: bool = False
    is_cut: bool = False  # a loud window is no sample in the wrong units

    def __call__(self, samples: Samples) -> Fed:
        if isinstance(samples, np.ndarray):
            parts = [Values(samples, Meaning.TYPED)]
        else:
            parts = list(map(self._read, samples))
        if len({(array.shape, array.dtype, meaning) for array, meaning in parts}) < 2 <= len(parts):
            parts = [Values(np.concatenate([part.array for part in parts]), parts[0].meaning)]
        is_named = len(samples) == 1 and isinstance(samples[0], Source)
        with located(describe(samples[0])) if is_named else nullcontext():
            return Fed(list(map(self._store, parts)), self.spec)

    def fits(self, fed: Fed) -> list[Fit]:
        """Refuses a sample in the wrong units. Small ones are left to be judged all together."""
        fits = []
        for _, real in fed.parts:
            if self.spec.quantization and real is not None:
                fits.append(fit := Fit.of(real, batched(self.spec)))
                if (fit.far or fit.is_faint) and real[0].size >= MANY_VALUES and not self.is_cut:
                    for sample in real:
                        check_units(sample, self.spec)
        return fits

    def _read(self, item: Any) -> Values:
        if not isinstance(item, Source):
            return as_values(item, self.spec)
        reader = open_series if self.options.frontend else read_source
        if isinstance(read := reader(item, self.spec, self.options), Values):
            return read
        return whole(read, self.spec if self.is_one_run else without_batch(self.spec), item)

    def _store(self, values: Values) -> Stored:
        values = notice_pixels(values, self.spec, self.options, self.has_media)
        return store(self._shaped(values), self.spec, self.options)

    def _shaped(self, values: Values) -> Values:
        own, spec = values.array.shape[1:], self.spec
        if self.is_one_run and (len(own) == len(spec.shape) or not spec.shape):
            return values  # the interpreter knows which batches and sizes the model takes
        if (shape := sample_shape(own, spec)) is None:
            raise wrong_shape("it", own, spec)
        return Values(values.array.reshape(len(values.array), *shape), values.meaning)


def feeds_of(data: DataSet, specs: Sequence[TensorSpec], options: InputOptions) -> list[Feed]:
    """`options.for_model` adds what the model's metadata says."""
    is_cut = data.clock is not None
    return [Feed(spec, options, data.is_one_run, data.has_media, is_cut) for spec in specs]


def feed_batch(feeds: Sequence[Feed], batch: Batch) -> tuple[list[Fed], list[Fit]]:
    fed = [feed(samples) for feed, samples in zip(feeds, batch.columns, strict=False)]
    return fed, [fit for each in map(Feed.fits, feeds, fed) for fit in each]


def stored_batches(
    data: DataSet, specs: Sequence[TensorSpec], options: InputOptions, limit: int | None = None
) -> Iterator[Batch]:
    """With a column of stored values for each input. Wrong units end it in an error."""
    totals = FitTotals()
    feeds, left = feeds_of(data, specs, options), data.count_within(limit)
    for batch in data.batches(specs, left):
        fed, fits = naming_errors(partial(feed_batch, feeds), batch)
        totals.add(fits)
        left -= len(batch.names)
        if not left:  # before the last batch, which may be the only one
            totals.check()
        yield Batch(batch.names, [each.stored for each in fed])


def stored_samples(
    data: DataSet, specs: Sequence[TensorSpec], options: InputOptions, limit: int | None = None
) -> Iterator[list[np.ndarray]]:
    """What `Interpreter.run` takes, for each sample in turn."""
    for names, columns in stored_batches(data, specs, options, limit):
        yield from (sample_of(columns, index) for index in range(len(names)))


def naming_errors(job: Callable[[Batch], Result], batch: Batch) -> Result:
    """Repeats a batch that fails sample by sample, to name the one at fault."""
    try:
        return job(batch)
    except CircletError as error:
        if len(batch.names) == 1:
            name = batch.names[0]
            is_named = str(error).partition(": ")[0].endswith(name)  # as by the reader of a file
            raise (error if is_named else type(error)(f"{name}: {error}")) from error.__cause__
        for k, name in enumerate(batch.names):
            naming_errors(job, Batch([name], [samples[k : k + 1] for samples in batch.columns]))
        raise


def sample_of(columns: Sequence[Samples], index: int) -> list[np.ndarray]:
    return [each[index] if isinstance(each, list) else each[index, ...] for each in columns]


def _joined(parts: Sequence[np.ndarray]) -> Samples:
    return parts[0] if len(parts) == 1 else stacked([part[0, ...] for part in parts])
