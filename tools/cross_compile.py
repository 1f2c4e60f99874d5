"""Compiles the routines for other systems, and prints what the object files import, as JSON.

    python tools/cross_compile.py BACKEND TRIPLE ... [--all]

The fuzzer's seeds are planned for that back end, with a stub in place of each routine, and a
sample of the variants is compiled. --all compiles every variant, which takes minutes.
"""

import argparse
import contextlib
import ctypes
import io
import json
import re
from collections.abc import Iterator
from random import Random
from unittest import mock

import lief
import llvmlite.binding as llvm
import numpy as np

import circlet
from circlet.kernels.recurrent.integer_gates import rescalers_for
from circlet.native import autotune, thread_pool
from circlet.native.codegen import backends
from circlet.native.jit import compiler, linker
from circlet.native.routine import Routine
from circlet.native.routines import attend, extremes, front_end, integer_gates, random
from fuzzing.seeds import ARCHIVE, Seed, find_seeds
from fuzzing.trial import usual_inputs
from model_builder import ModelBuilder

_STUB = ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: 0)


class _Stubs(dict):
    def get(self, routine: Routine) -> int | None:
        return self.setdefault(routine, ctypes.cast(_STUB, ctypes.c_void_p).value)


def _large_convolution() -> Seed:
    """Winograd's method pays only on more weights than a seed holds."""
    graph = ModelBuilder()
    sources = graph.input([1, 32, 32, 32], "float32"), graph.constant(np.ones((32, 3, 3, 32), "f"))
    result = graph.tensor([1, 32, 32, 32], "float32")
    graph.operator("CONV_2D", [*sources, None], [result], "Conv2DOptions", stride_h=1, stride_w=1)
    graph.outputs(result)
    return Seed("convolution", graph.build(), {})


def planned_routines() -> list[Routine]:
    with mock.patch.object(linker, "_addresses", _Stubs()) as found:
        for seed in [*find_seeds([ARCHIVE]), _large_convolution()]:
            for target in circlet.targets.TARGETS if "SOFTMAX" in seed.name else ["tflite-micro"]:
                with contextlib.suppress(Exception):  # a stub leaves its results unwritten
                    net = circlet.Interpreter(seed.content, target=target)
                    net.run(*usual_inputs(net, seed, Random(0)))
    return [*found, *_unseeded()]


def _unseeded() -> list[Routine]:
    (form,), _ = rescalers_for([0.5])
    return [
        *(autotune.Autotune(), thread_pool.Share(), thread_pool.Serve(), thread_pool.Dismiss()),
        *(attend.Attend(2, True), extremes.WidenRange(), front_end.FilterBank(), random.Threefry()),
        *(integer_gates.FloatNorm(), integer_gates.IntegerNorm(form)),
    ]


def sample(routines: list[Routine]) -> Iterator[Routine]:
    """The first with each class, formula or element type; and again with float64 in play."""
    seen: set[tuple[str, bool]] = set()
    for routine in routines:
        text = repr(routine)
        if words := {(word, "float64" in text) for word in re.findall(r"\w+\(|'\w+'", text)} - seen:
            seen |= words
            yield routine


def imports_of(routine: Routine, triple: str) -> set[str]:
    """The symbols that the linker must find: those that the object file refers to, and lacks."""
    isa = backends.instruction_set()
    with mock.patch.object(llvm, "get_process_triple", lambda: triple):
        machine = compiler._target_machine(isa)
    with mock.patch.object(compiler, "_target_machine", lambda _: machine):
        code = compiler.compile_routine(routine, "routine", isa)
    if triple.endswith("-msvc"):
        binary = lief.COFF.parse(io.BytesIO(code))
        return {each.name for each in binary.symbols if each.is_undefined}
    binary = lief.parse(code)
    if isinstance(binary, lief.MachO.Binary):
        undefined = lief.MachO.Symbol.TYPE.UNDEFINED
        return {each.name.removeprefix("_") for each in binary.symbols if each.type == undefined}
    used = (relocation.symbol for relocation in binary.relocations if relocation.has_symbol)
    return {symbol.name for symbol in used if symbol.name and not symbol.shndx}


def main() -> None:
    choices = {isa.code.__name__: isa for isa in backends._BEST_FIRST}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=choices)
    parser.add_argument("triples", nargs="+")
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    backends.available_instruction_sets = lambda: [choices[arguments.backend]]
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()

    routines = planned_routines() if arguments.all else list(sample(planned_routines()))
    found = {
        triple: {repr(routine): sorted(imports_of(routine, triple)) for routine in routines}
        for triple in arguments.triples
    }
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
