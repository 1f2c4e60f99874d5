"""The instruction sets, and the one place that chooses among them."""

import functools
import os
from typing import NamedTuple

import llvmlite.binding as llvm

from circlet.errors import UnsupportedError
from circlet.native.backends.portable import Code
from circlet.native.backends.x86 import Avx2, Avx512, Avx512Vbmi


class InstructionSet(NamedTuple):
    name: str
    code: type[Code]
    cpu: str  # LLVM's name of the oldest CPU that will do; it also sets the tuning
    features: tuple[str, ...]  # what the host must have


_AVX2 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vnni")
_BEST_FIRST = (
    InstructionSet("avx512", Avx512Vbmi, "x86-64-v4", (*_AVX512, "avx512vbmi")),
    InstructionSet("avx512", Avx512, "x86-64-v4", _AVX512),
    InstructionSet("avx2", Avx2, "x86-64-v3", _AVX2),
    InstructionSet("generic", Code, "", ()),
)


def available_instruction_sets() -> list[InstructionSet]:
    """Those that this CPU can execute, best first."""
    try:
        host = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on every platform
        host = {}
    return [isa for isa in _BEST_FIRST if all(host.get(feature) for feature in isa.features)]


@functools.cache
def instruction_set() -> InstructionSet:
    """The best one, or the one that CIRCLET_ISA names."""
    available = available_instruction_sets()
    wanted = os.environ.get("CIRCLET_ISA") or available[0].name
    for isa in available:
        if isa.name == wanted:
            return isa
    names = ", ".join(dict.fromkeys(isa.name for isa in available))
    raise UnsupportedError(f"CIRCLET_ISA is {wanted!r}, but this CPU offers: {names}")
