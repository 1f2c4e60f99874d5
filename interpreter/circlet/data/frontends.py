"""A source as a series of rows: its own, or the features that a front end makes of it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from circlet.data.fits import FitTotals
from circlet.data.meanings import Meaning, Series, Values
from circlet.data.options import Frontend, InputOptions
from circlet.data.readers import read_source
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source, describe
from circlet.data.storing import store
from circlet.data.windows import Windows, padded
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.units import Fit
from circlet.values import dequantize

_BLOCK_VALUES = 2**17


def open_series(source: Source, spec: TensorSpec, options: InputOptions) -> Series:
    own_spec, own_options = reading_for(spec, options)
    read = read_source(source, own_spec, own_options, is_series=True)
    with located(describe(source)):
        series = Series.of(*read) if isinstance(read, Values) else read
        return with_frontend(series, spec, options)


def reading_for(spec: TensorSpec, options: InputOptions) -> tuple[TensorSpec, InputOptions]:
    """The input that the file goes to: the front end's, if there is one."""
    if options.frontend is None:
        return spec, options
    net = options.frontend.net
    return net.inputs[0], replace(options, frontend=None).for_model(net.model)


def with_frontend(series: Series, spec: TensorSpec, options: InputOptions) -> Series:
    """A row for each frame. The front end starts from its first state, which then carries over."""
    if (frontend := options.frontend) is None:
        return series
    net, (own_spec, own_options) = frontend.net, reading_for(spec, options)
    [output], rows = net.outputs, _rows_needed(frontend, spec)
    length = math.prod(own_spec.shape) // math.prod(series.row)
    frames = Windows(
        padded(series, length + (rows - 1) * (frontend.hop or 0)), own_spec, frontend.hop
    )
    row, size = long_axes(output.shape), max(1, _BLOCK_VALUES // math.prod(own_spec.shape))

    def blocks() -> Iterator[np.ndarray]:
        net.reset()
        rest, left, totals = iter(frames), frames.count, FitTotals()
        while block := [frame.array for frame in itertools.islice(rest, size)]:
            stored, real = store(
                Values(np.concatenate(block), series.meaning), own_spec, own_options
            )
            if own_spec.quantization and real is not None:
                totals.add([Fit.of(real, batched(own_spec))])
            left -= len(block)
            totals.check(is_complete=not left)
            features = np.array([net.run(frame)[0] for frame in stored])
            if features[0].size != math.prod(row):
                raise InputError(f"the front end gives {features[0].size} values, not {list(row)}")
            yield dequantize(features, batched(output)).reshape(-1, *row)

    meaning = _meaning(output, spec)
    return Series(frames.count, row, meaning, blocks, series.rate / frames.hop, length / frames.hop)


def _rows_needed(frontend: Frontend, spec: TensorSpec) -> int:
    [output] = frontend.net.outputs
    rows, rest = divmod(math.prod(spec.shape), math.prod(output.shape) or 1)
    if rest:
        raise InputError(
            f"the front end gives {list(output.shape)} values for a frame, "
            f"which do not make up input {spec.name!r} {list(spec.shape_signature)}"
        )
    if frontend.hop is None and (rows > 1 or -1 in spec.shape_signature[1:]):
        raise InputError(
            f"input {spec.name!r} takes several frames of the front end: "
            "give the step from one to the next, as in training, with --frontend-hop"
        )
    return rows


def _meaning(output: TensorSpec, spec: TensorSpec) -> Meaning:
    if output.quantization or output.dtype.kind == "f":
        return Meaning.REAL
    if output.type != spec.type:
        raise InputError(
            f"the front end gives {output.type} values with no scale, "
            f"but input {spec.name!r} is {spec.type}: use the front end that was made for it"
        )
    return Meaning.STORED
