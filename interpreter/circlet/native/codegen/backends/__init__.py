"""The instruction sets, and the one place that chooses among them."""

import functools
import os
from typing import NamedTuple

import llvmlite.binding as llvm

from circlet.errors import UnsupportedError
from circlet.native.codegen.backends.arm import Neon
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.backends.x86 import Avx2, Avx512, Avx512Vbmi, AvxVnni
from circlet.native.forking import unforked
from circlet.native.host import has_arm_dot_products


class InstructionSet(NamedTuple):
    name: str
    code: type[Code]
    cpu: str  # LLVM's name of the oldest CPU that will do; it also sets the tuning
    features: tuple[str, ...]  # what the host must have
    tuning: tuple[str, ...] = ()


_AVX2 = ("avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "popcnt")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vnni")
_WHOLE_DOTS = ("fast-dpwssd",)  # or else LLVM splits vpdpwssd in two, to shorten its latency
_BEST_FIRST = (
    InstructionSet("avx512", Avx512Vbmi, "x86-64-v4", (*_AVX512, "avx512vbmi"), _WHOLE_DOTS),
    InstructionSet("avx512", Avx512, "x86-64-v4", _AVX512, _WHOLE_DOTS),
    InstructionSet("avxvnni", AvxVnni, "x86-64-v3", (*_AVX2, "avxvnni"), _WHOLE_DOTS),
    InstructionSet("avx2", Avx2, "x86-64-v3", _AVX2),
    InstructionSet("neon", Neon, "", ("dotprod",)),
    InstructionSet("generic", Code, "", ()),
)


def available_instruction_sets() -> list[InstructionSet]:
    """Those that this CPU can execute, best first."""
    try:
        with unforked:
            host = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on every platform
        host = {}
    host["dotprod"] = has_arm_dot_products()  # LLVM does not look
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
