"""The same samples for two models, whose inputs may be stored differently."""

from collections.abc import Sequence
from dataclasses import replace

from circlet.data.feeds import Fed, Feed
from circlet.data.formats.columns import Samples
from circlet.data.meanings import Meaning, Values
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.units import Fit


def leading_spec(ours: TensorSpec, theirs: TensorSpec) -> TensorSpec:
    """The input that the data is read for: stored and random values are a quantised one's."""
    return ours if ours.quantization or not theirs.quantization else replace(theirs, name=ours.name)


def feed_both(feeds: Sequence[Feed], samples: Samples) -> tuple[list[Samples], list[Fit]]:
    """Stored values mean something to one model only. The other gets their real values.

    Clamping those is a difference between the models, and no fault of the data.
    """
    fed: dict[int, Fed] = {}
    errors = []
    for side, feed in enumerate(feeds):
        try:
            fed[side] = feed(samples)
        except InputError as error:
            errors.append(error)
    judged = list(fed)
    integers = [side for side, each in fed.items() if each.parts[0].real is None]
    stored = [side for side in integers if feeds[side].spec.quantization]
    if stored and (errors or len(integers) == 2 or feeds[0].options.raw):
        lead, judged = stored[0], []
    elif errors and (integers or not fed):
        raise errors[0]
    else:
        lead = judged[0]
    if errors or not judged:
        other = feeds[1 - lead]
        is_plain = other.spec.dtype.kind != "f" and not other.spec.quantization
        passed = fed[lead].stored if is_plain and not judged else fed[lead].real
        fed[1 - lead] = other([Values.one(sample, Meaning.REAL) for sample in passed])
    fits = [fit for side in judged for fit in feeds[side].fits(fed[side])]
    return [fed[0].stored, fed[1].stored], fits
