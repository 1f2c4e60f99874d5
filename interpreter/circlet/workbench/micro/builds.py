"""What decides tflite-micro's memory, besides the model."""

from typing import NamedTuple

from circlet.errors import InputError

CPUS = ("cortex-m4", "cortex-m55")  # the first is the default
TARGETS_WITH_ARENA = ("tflite-micro", "cmsis-nn")
ALIGNMENT = 16  # of the arena, its buffers, and what kernels keep
WORD = 4  # an int, an int32, a float, or a pointer on a Cortex-M


class Build(NamedTuple):
    has_cmsis_nn: bool = False
    has_mve: bool = False  # otherwise CMSIS-NN uses the DSP extension
    pointer: int = WORD


HOST = Build(pointer=8)


def find_build(target: str, cpu: str) -> Build | None:
    """None for a runtime that has no arena."""
    if cpu not in CPUS:
        raise InputError(f"the CPU is {cpu!r}, expected one of {', '.join(CPUS)}")
    if target not in TARGETS_WITH_ARENA:
        return None
    return Build(target == "cmsis-nn", cpu == "cortex-m55")


def align(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment
