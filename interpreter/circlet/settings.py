"""What a caller chooses for one interpreter."""

from dataclasses import dataclass, fields
from typing import NamedTuple

from circlet.errors import InputError, UnsupportedError

# Routines keep offsets in 32 bits, some kernels double a rank where numpy stops at 64, and
# planning recurses into each call.
_CEILINGS = {"array_bytes": 2**31 - 1, "rank": 32, "call_depth": 64}
_LARGEST = 2**62  # native code counts in 64 bits


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """How much a model may ask for."""

    memory_bytes: int = 2**33  # of one interpreter, besides its file
    array_bytes: int = _CEILINGS["array_bytes"]
    work: int = 2**38  # of one load or run, in rough vector instructions
    routines: int = 512  # variants that one load or run plans with; each may have to be compiled
    rank: int = _CEILINGS["rank"]
    tables: int = 1_000_000  # in a file: tensors, operators, buffers and so on, together
    archive_bytes: int = 2**31  # a model in a zip archive, unpacked
    text_bytes: int = 2**24  # a package's manifest, or a model's own list of labels
    sparse_elements: int = 2**28  # a few bytes can declare a sparse tensor of any size
    n_gram_bytes: int = 2**24  # their number grows exponentially with their size
    call_depth: int = _CEILINGS["call_depth"]  # subgraphs inside one another
    loop_iterations: int = 1_000_000  # of all loops in one run together
    plan_bytes: int = 2**27  # of the plans kept for other shapes, besides all that they share

    def __post_init__(self) -> None:
        for field in fields(self):
            value, most = getattr(self, field.name), _CEILINGS.get(field.name, _LARGEST)
            if type(value) is not int or not 0 <= value <= most:
                raise InputError(
                    f"the limit {field.name} is {value!r}, expected an int from 0 to {most:,}"
                )

    def refusal(self, name: str, fact: str) -> UnsupportedError:
        return UnsupportedError(f"{fact}; the limit {name} is {getattr(self, name):,}")

    def check(self, name: str, amount: int, fact: str) -> None:
        """`fact` has `{}` where the amount goes, so it must hold no text from a file."""
        if amount > getattr(self, name):
            raise self.refusal(name, fact.format(f"{amount:,}"))


DEFAULT_LIMITS = Limits()
DEFAULT_TARGET = "tflite-micro"


class Settings(NamedTuple):
    threads: int = 1
    limits: Limits = DEFAULT_LIMITS
    resizable: bool = False
    target: str = DEFAULT_TARGET  # the runtime whose results are wanted
