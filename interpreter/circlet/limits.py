"""How much a model may ask for. Assign to a name to change it for the process."""

from circlet.errors import UnsupportedError

MEMORY_BYTES = 2**33  # of one interpreter, besides its file
ARRAY_BYTES = 2**31 - 1  # can only be lowered, since routines keep offsets in 32 bits
WORK = 2**38  # of one load or run, in rough vector instructions
ROUTINES = 512  # variants that one load or run plans with; each may have to be compiled
RANK = 32  # can only be lowered, since some kernels double it and numpy stops at 64
TABLES = 1_000_000  # in a file: tensors, operators, buffers and so on, together
ARCHIVE_BYTES = 2**31  # a model in a zip archive, unpacked
TEXT_BYTES = 2**24  # a package's manifest, or a model's own list of labels
SPARSE_ELEMENTS = 2**28  # a few bytes can declare a sparse tensor of any size
N_GRAM_BYTES = 2**24  # their number grows exponentially with their size
CALL_DEPTH = 64  # subgraphs inside one another
LOOP_ITERATIONS = 1_000_000  # of all loops in one run together; any other call counts as one
PLANS_KEPT = 8  # for each place in a graph where a plan starts
# Keras's recurrent layers slice at another place in each turn of a loop, so a called subgraph
# keeps more plans, as long as their arenas together stay small.
CALLED_PLANS_KEPT = 512
CALLED_PLANS_BYTES = 2**25

_CEILINGS = {"ARRAY_BYTES": ARRAY_BYTES, "RANK": RANK}


def allows(name: str, amount: int) -> bool:
    return amount <= globals()[name] and amount <= _CEILINGS.get(name, amount)


def refusal(name: str, fact: str) -> UnsupportedError:
    limit = min(globals()[name], _CEILINGS.get(name, globals()[name]))
    return UnsupportedError(f"{fact}; the limit {name} is {limit:,}")


def check(name: str, amount: int, fact: str) -> None:
    """`fact` has `{}` where the amount goes, so it must hold no text from a file."""
    if not allows(name, amount):
        raise refusal(name, fact.format(f"{amount:,}"))
