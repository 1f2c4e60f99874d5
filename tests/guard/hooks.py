"""Puts guard mode into circlet, by wrapping a few of its functions."""

import ctypes
import functools
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from circlet.native import entry, host, program, thread_pool
from circlet.native.jit import compiler, linker
from circlet.native.records import SIGNATURE
from circlet.native.routine import Call, Integer, ScalarRoutine
from circlet.native.routines import jumps
from circlet.runtime.recorder import Recorder
from circlet.runtime.steps import NativeStep, PythonStep
from guard.calls import Guarded, Rights, poison


def install(patch):
    """`patch` is a pytest.MonkeyPatch."""
    for owner, name, wrapper in (
        (program, "address_of", _address_of),
        (program.Program, "__init__", _make_program),
        (Recorder, "_execute", _execute),
        (Recorder, "scratch", _scratch),
        (Recorder, "_add", _add),
        (entry.Entry, "__init__", _make_entry),
        (compiler, "compile_routine", _compile_routine),
        (host, "empty_array_function", _empty_array),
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


def _make_program(original, self, rows, *arguments):
    """Calls that no operator has launched are guarded too. Jumps only read a word."""
    for_call = {}

    def guarded(row):
        routine = row and row.call.routine
        if (
            not row
            or isinstance(routine, Guarded | _Poison)
            or routine.__module__ == jumps.__name__
        ):
            return row
        if not row.begin:
            for_call[id(row.call)] = row.call._replace(routine=Guarded(row.call))
        return row._replace(call=for_call[id(row.call)])

    original(self, list(map(guarded, rows)), *arguments)


class _Poison:
    """Stands for the routine of an operator's first call, so that a native plan stays native."""

    class Record(NamedTuple):
        unused: Integer = 0

    def __init__(self, rights):
        self._callback = SIGNATURE(lambda record, begin, end: rights.poison() or 0)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value


def _execute(original, recorder, op):
    inputs = [t.array for t in op.inputs if not t.is_constant]
    outputs = [t for t in op.outputs if not t.is_dynamic and not t.is_constant]
    shared = [t for t in outputs if any(np.may_share_memory(t.array, other) for other in inputs)]
    # An alias of an input is neither poisoned nor written; one that is updated is only written.
    aliases = {offer.tensor for offer in op.offers if offer.kind == "alias"}
    updated = [t.array for t in shared if t not in aliases]
    outer, start = getattr(recorder, "rights", None), len(recorder._steps)
    recorder.rights = rights = Rights([t.array for t in outputs if t not in shared], updated)
    rights.poison()  # for an operator that is folded, and so runs at once
    original(recorder, op)
    recorder.rights = outer
    if steps := recorder._steps[start:]:
        node = steps[0].node
        if isinstance(steps[0], PythonStep):
            recorder._steps.insert(start, PythonStep(node, rights.poison, 0))
        else:
            recorder._steps.insert(start, NativeStep(node, Call(_Poison(rights), _Poison.Record())))


def _scratch(original, recorder, *arguments):
    array = original(recorder, *arguments)
    poison(array)
    recorder.rights.scratch.append(array)
    return array


def _add(original, recorder, step):
    if isinstance(step, NativeStep):
        recorder.rights.state = [cell.array for cell in recorder.state.cells.values()]
        step = step._replace(call=step.call._replace(routine=Guarded(step.call, recorder.rights)))
    original(recorder, step)


def _make_entry(original, self, whole_program, resume, inputs, *arguments):
    """A routine that still reads an input through the arena finds poison there."""
    original(self, whole_program, resume, inputs, *arguments)
    function, lock = self.function, arguments[-2]

    def run(*arrays):
        with lock:
            for port in inputs if lock.gate[0] == self.key else ():
                if port.array.flags.writeable:
                    poison(port.array)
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
