"""Puts guard mode into circlet, by wrapping a few of its functions."""

import ctypes
import functools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from circlet.native import entry, program, thread_pool
from circlet.native.jit import compiler, linker
from circlet.native.records import SIGNATURE
from circlet.native.routine import Call, Integer, ScalarRoutine
from circlet.runtime.graph import RuntimeGraph
from guard.calls import Guarded, Rights, poison


def install(patch):
    """`patch` is a pytest.MonkeyPatch."""
    for owner, name, wrapper in (
        (program, "address_of", _address_of),
        (program.Program, "__init__", _make_program),
        (RuntimeGraph, "execute", _execute),
        (RuntimeGraph, "scratch", _scratch),
        (RuntimeGraph, "_record", _record),
        (entry.Entry, "__init__", _make_entry),
        (compiler, "compile_routine", _compile_routine),
        (entry, "_empty_array", _empty_array),
    ):
        patch.setattr(owner, name, _wrap(getattr(owner, name), wrapper))
    patch.setitem(sys.modules, "numba", None)  # so every routine is shown to run without it
    # With threads, even small calls are shared.
    patch.setattr(thread_pool, "LEAST_SHARE", 1)
    patch.setattr(program, "LEAST_PROGRAM", 1)
    patch.setattr(program, "LARGEST_TUNED", 0)


def _wrap(original, wrapper):
    return lambda *arguments, **keywords: wrapper(original, *arguments, **keywords)


def _address_of(original, routine):
    return routine.address if isinstance(routine, Guarded | _Poison) else original(routine)


@functools.cache
def _process_with_numba():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), linker._engine)


def _compile_there(*arguments):
    return compiler.compile_routine(*arguments)


def _compile_routine(original, routine, *arguments):
    if isinstance(routine, ScalarRoutine):
        return _process_with_numba().submit(_compile_there, routine, *arguments).result()
    return original(routine, *arguments)


def _make_program(original, self, calls, *arguments):
    """Calls that no operator has launched are guarded too."""
    guarded = [
        call
        if isinstance(call.routine, Guarded | _Poison)
        else call._replace(routine=Guarded(call))
        for call in calls
    ]
    original(self, guarded, *arguments)


class _Poison:
    """Stands for the routine of an operator's first call, so that a native plan stays native."""

    class Record(NamedTuple):
        unused: Integer = 0

    def __init__(self, rights):
        self._callback = SIGNATURE(lambda record, begin, end: rights.poison() or 0)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value


def _execute(original, graph, op, label):
    inputs = [t.array for t in op.inputs if t is not None and not t.is_constant]
    outputs = [t.array for t in op.outputs if not t.is_dynamic and not t.is_constant]
    # An alias of an input is neither poisoned nor written.
    own = [a for a in outputs if not any(np.may_share_memory(a, other) for other in inputs)]
    graph.rights = rights = Rights(own)
    rights.poison()  # for an operator that is folded, and so runs at once
    start = len(graph.steps)
    original(graph, op, label)
    if steps := graph.steps[start:]:
        is_native = isinstance(steps[0].work, Call)
        work = Call(_Poison(rights), _Poison.Record()) if is_native else rights.poison
        graph.steps.insert(start, steps[0]._replace(work=work, explain=None))


def _scratch(original, graph, *arguments):
    array = original(graph, *arguments)
    poison(array)
    graph.rights.scratch.append(array)
    return array


def _record(original, graph, step):
    if isinstance(call := step.work, Call):
        graph.rights.state = [cell.array for cell in graph.module.state.cells.values()]
        step = step._replace(work=call._replace(routine=Guarded(call, graph.rights)))
    original(graph, step)


def _make_entry(original, self, whole_program, inputs, outputs, *arguments):
    """A routine that still reads an input through the arena finds poison there."""
    original(self, whole_program, inputs, outputs, *arguments)
    function, lock = self.function, arguments[-1]

    def run(*arrays):
        with lock:
            for array in inputs:
                poison(array)
            return function(*arrays)

    self.function = run


@functools.cache
def _poisoning(empty_array):
    signature = ctypes.PYFUNCTYPE(
        ctypes.py_object, ctypes.c_int, *[ctypes.c_void_p] * 2, ctypes.c_int
    )

    def make(*arguments):
        array = signature(empty_array)(*arguments)
        poison(array)
        return array

    return signature(make)


def _empty_array(original):
    """A routine that still writes an output to the arena leaves poison in the result."""
    return ctypes.cast(_poisoning(original()), ctypes.c_void_p).value
