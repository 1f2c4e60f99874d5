"""What a command was given, as a data set for one of a model's entry points."""

from collections.abc import Sequence

import numpy as np

from circlet.data.datasets import Mode, open_data
from circlet.data.feeds import stored_samples
from circlet.data.options import InputOptions
from circlet.data.sources import Source
from circlet.workbench.entry_point import EntryPoint


def first_sample(
    entry: EntryPoint,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    seed: int | None = None,
    each: bool = False,
) -> list[np.ndarray]:
    """For the jobs that need one run."""
    options = entry.options(options)
    data = open_data(inputs, entry.inputs, options, Mode.SAMPLES if each else Mode.RUN, seed=seed)
    return next(stored_samples(data, entry.inputs, options, limit=1))
