"""What two models are compared on: a data set, one set of inputs, or random values."""

import logging
import os
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

from circlet.data.formats.columns import Column, Values, listed_column
from circlet.data.sources import Random, Source, assign_inputs
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.values import dequantize
from circlet.workbench.inputs import InputOptions
from circlet.workbench.quality.datasets import is_data_set, open_data_set
from circlet.workbench.quality.roles import DataSet, Keys, NoSamplesError
from circlet.workbench.quality.samples import Real
from circlet.workbench.random_values import random_generator, random_values
from circlet.workbench.readers import check_options_apply

logger = logging.getLogger("circlet.diff")


def open_data(
    arguments: Sequence[str | Source],
    specs: Sequence[tuple[TensorSpec, TensorSpec]],
    options: InputOptions,
    keys: Keys,
    seed: int | None,
    random_count: int,
) -> DataSet:
    # With --raw, text holds the stored values of the model that has such.
    leaders = [
        ours if ours.quantization or not theirs.quantization else theirs for ours, theirs in specs
    ]
    own = [ours for ours, _ in specs]
    only = arguments[0] if len(arguments) == 1 and seed is None else None
    if isinstance(only, str | Path) and os.path.exists(only) and is_data_set(Path(only)):
        named = [replace(spec, name=ours.name) for spec, ours in zip(leaders, own, strict=True)]
        try:
            return open_data_set(Path(only), named, [], keys, options)
        except NoSamplesError as error:
            logger.info("%s; so it is taken as one input", error)
    if keys != Keys():
        raise InputError("--input, --classes and --expected are for a data set, and there is none")
    if not arguments and seed is None:
        raise InputError("give a data set, the inputs, or --random")
    sources = assign_inputs(arguments, own, seed)
    if not sources:
        raise InputError("the models have no input")
    check_options_apply(sources, options)
    count = random_count if any(isinstance(source, Random) for source in sources) else 1
    columns = [
        _random_column(spec, source.seed, count)
        if isinstance(source, Random)
        else listed_column(spec.name, [source] * count)
        for source, spec in zip(sources, leaders, strict=True)
    ]
    return DataSet(columns)


def _random_column(spec: TensorSpec, seed: int, count: int) -> Column:
    """All over a quantised input's range, as real values that both models can take."""

    def batches(size: int) -> Generator[Values, None, None]:
        generator = random_generator(spec, seed)
        for _ in range(0, count, size):
            yield [Real(dequantize(random_values(spec, generator), spec)) for _ in range(size)]

    return Column(spec.name, count, spec.shape, spec.dtype, batches)
