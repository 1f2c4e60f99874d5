"""What a command was given, as the inputs of one run."""

from collections.abc import Sequence

import numpy as np

from circlet.data.feeds import stored_samples
from circlet.data.options import InputOptions
from circlet.data.sources import Source
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.stream import open_runs


def first_sample(
    entry: EntryPoint,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    seed: int | None = None,
    each: bool = False,
) -> list[np.ndarray]:
    """For the jobs that need one run."""
    options = entry.options(options)
    data = open_runs(entry, inputs, options, None, each, seed)
    return next(stored_samples(data, entry.inputs, options, limit=1))
