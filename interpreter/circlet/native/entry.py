"""A whole run as one built-in function, with no Python between the arrays and the routines.

It checks the caller's arrays, makes the results, points the program at both, and runs it.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.budget import STINT_END, TURNS, WORK, Budget
from circlet.native import host
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value, pointer_to
from circlet.native.forking import RunLock
from circlet.native.host import address_of_array
from circlet.native.jit.linker import address_of
from circlet.native.program import Program
from circlet.native.records import pack_record
from circlet.native.routine import Address, Integer, Routine

# The words of a port's row.
_DTYPE, _RANK, _SHAPE, _DATA, _RESTING, _COPIED_BYTES = range(6)
_WORDS = 6
_PYTHON_FUNCTIONS = (
    *("Py_IncRef", "Py_DecRef", "PyList_New", "PyList_SetItem", "PyObject_CallNoArgs"),
    *("PyErr_Clear", "PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_Fetch", "PyErr_Restore"),
)


class Port(NamedTuple):
    """An input or an output. Unless it is copied, relocations lead the program to the caller's."""

    array: np.ndarray  # where the plan has it between runs
    is_copied: bool = False
    repeats: int | None = None  # for an output: the port whose memory it is copied from instead


class Relocation(NamedTuple):
    """A pointer in a record that leads into an input or an output."""

    field: int  # where the pointer is stored
    port: int  # inputs are counted first, then outputs
    offset: int
    resting: int  # its value between calls, which leads into the arena


class _Job(NamedTuple):
    gate: Address
    key: Integer
    status: Address
    resume: Integer
    meter: Address
    first_stint: Integer
    functions: Address
    array_type: Integer
    empty_array: Integer
    none: Integer
    acquire: Integer
    release: Integer
    ports: Address
    input_count: Integer
    output_count: Integer
    relocations: Address
    relocation_count: Integer
    program_function: Integer
    program_record: Integer
    program_length: Integer


class Enter(Routine):
    """Has the signature `(self, arguments, count)` of METH_FASTCALL; `self` is a _Job's array."""

    header_words: int

    class Record(NamedTuple):
        pass

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        this = Pointer(code.builder, code.builder.function.args[0], np.int64)
        fields = pointer_to(this[self.header_words + host.ARRAY_DATA], np.int64)
        _EntryWriter(code, fields, self.header_words).write(_words(begin), end)


class _EntryWriter:
    def __init__(self, code: Code, fields: Pointer, header_words: int) -> None:
        self.code = code
        self.header_words = header_words
        self.job = _Job(*(fields[i] for i in range(len(_Job._fields))))

    def write(self, arguments: Pointer, count: Value) -> None:
        code, job = self.code, self.job
        self.decline_if(count.differs(job.input_count))
        acquired = self.python("PyObject_CallNoArgs", job.acquire)
        with code.when(acquired.equals(0)):  # interrupted while waiting
            code.finish(0)
        self.python("Py_DecRef", acquired)
        # Read only now: the plan may have gone stale while this thread waited.
        gate = _words(job.gate)
        self.decline_if(gate[0].differs(job.key), is_locked=True)
        with code.loop(0, count) as position:
            self.accept_input(arguments[position], self.port(position))
        gate[0] = code.constant(0)  # a signal's handler or a finaliser may call us meanwhile
        results = self.make_results()
        self.relocate(lambda row: self.port(row.port)[_DATA] + row.offset)
        has_failed = self.run()
        self.relocate(lambda row: row.resting)
        gate[0] = job.key
        with code.when(has_failed):
            self.unlock_after_error(results)
            code.finish(0)
        self.unlock()
        code.finish(results)

    def run(self) -> Value:
        """Gives whether an exception is set."""
        code, job = self.code, self.job
        meter, has_failed = _words(job.meter), code.variable(code.constant(0))
        meter[WORK] = meter[TURNS] = code.constant(0)
        meter[STINT_END] = job.first_stint
        thread = self.python("PyEval_SaveThread")
        self.copy_ports(0, job.input_count, _RESTING, _DATA)
        status = code.call(job.program_function, job.program_record, 0, job.program_length)
        with code.when(status.differs(0)):
            self.python("PyEval_RestoreThread", thread)
            _words(job.status)[0] = status
            outcome = self.python("PyObject_CallNoArgs", job.resume)
            has_failed.value = outcome.equals(0).to(np.int64)
            self.python("Py_DecRef", outcome)
            self.python("PyEval_SaveThread")
        self.copy_ports(job.input_count, job.input_count + job.output_count, _DATA, _RESTING)
        self.python("PyEval_RestoreThread", thread)
        return has_failed.value.differs(0)

    def python(self, name: str, *arguments: Value | int) -> Value:
        function = _words(self.job.functions)[_PYTHON_FUNCTIONS.index(name)]
        return self.code.call(function, *arguments)

    def port(self, position: Value) -> Pointer:
        return _words(self.job.ports) + position * _WORDS

    def copy_ports(self, first: Value | int, stop: Value, target: int, source: int) -> None:
        with self.code.loop(first, stop) as position:
            port = self.port(position)
            with self.code.when(port[_COPIED_BYTES].differs(0)):
                ends = pointer_to(port[target]), pointer_to(port[source])
                self.code.move(*ends, port[_COPIED_BYTES])

    def unlock(self) -> None:
        self.python("Py_DecRef", self.python("PyObject_CallNoArgs", self.job.release))

    def unlock_after_error(self, results: Value) -> None:
        """Python must not be called while an exception is set."""
        error = self.code.stack(np.int64, 4)
        self.python("PyErr_Fetch", *((error + part).address() for part in range(3)))
        self.python("Py_DecRef", results)
        self.unlock()
        self.python("PyErr_Restore", *(error[part] for part in range(3)))

    def decline_if(self, condition: Value, is_locked: bool = False) -> None:
        with self.code.when(condition):
            if is_locked:
                self.unlock()
            self.python("Py_IncRef", self.job.none)
            self.code.finish(self.job.none)

    def accept_input(self, argument: Value, port: Pointer) -> None:
        array = _words(argument) + self.header_words
        self.decline_if(array[-1].differs(self.job.array_type), is_locked=True)
        words = host.ARRAY_RANK, host.ARRAY_FLAGS
        rank, flags = ((array + word).of(np.int32)[0].to(np.int64) for word in words)
        is_scattered = (flags & host.CONTIGUOUS_AND_ALIGNED).differs(host.CONTIGUOUS_AND_ALIGNED)
        is_other = array[host.ARRAY_DTYPE].differs(port[_DTYPE]) | rank.differs(port[_RANK])
        self.decline_if(is_scattered | is_other, is_locked=True)
        shape, expected = _words(array[host.ARRAY_SHAPE]), _words(port[_SHAPE])
        with self.code.loop(0, rank) as axis:
            self.decline_if(shape[axis].differs(expected[axis]), is_locked=True)
        port[_DATA] = array[host.ARRAY_DATA]

    def make_results(self) -> Value:
        code, job = self.code, self.job
        results = self.python("PyList_New", job.output_count)
        self.give_up_if(results.equals(0), results)
        with code.loop(0, job.output_count) as position:
            port = self.port(job.input_count + position)
            self.python("Py_IncRef", port[_DTYPE])  # PyArray_Empty takes the reference
            rank, is_fortran = port[_RANK].to(np.int32), code.constant(0, np.int32)
            array = code.call(job.empty_array, rank, port[_SHAPE], port[_DTYPE], is_fortran)
            self.give_up_if(array.equals(0), results)
            self.python("PyList_SetItem", results, position, array)
            port[_DATA] = _words(array)[self.header_words + host.ARRAY_DATA]
        return results

    def give_up_if(self, condition: Value, results: Value) -> None:
        """Out of memory, before anything has run: leave it to the Python path to say so."""
        with self.code.when(condition):
            self.python("PyErr_Clear")
            self.python("Py_DecRef", results)
        self.decline_if(condition, is_locked=True)

    def relocate(self, address: Callable[[Any], Value]) -> None:
        with self.code.loop(0, self.job.relocation_count) as number:
            size = len(Relocation._fields)
            words = _words(self.job.relocations) + number * size
            row: Any = Relocation._make(words[i] for i in range(size))
            _words(row.field).store(address(row))


def _words(address: Value) -> Pointer:
    return pointer_to(address, np.int64)


class Entry:
    """`function(*inputs)` gives the results, or None if the inputs are not exactly as planned.

    It also gives None unless the lock's gate holds this entry's `key`.
    """

    def __init__(
        self,
        program: Program,
        resume: Callable[[int], object],
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        relocations: Sequence[Relocation],
        lock: RunLock,
        budget: Budget,
    ) -> None:
        """`resume` is given the status of a walk that stopped early, and does the rest."""
        ports = [*inputs, *outputs]
        shapes = [np.array(port.array.shape, np.int64) for port in ports]
        rows = np.array(list(map(_port_row, ports, shapes)), np.int64)
        relocations = [*relocations, *_repeated(ports, rows)]
        status = np.zeros(1, np.int64)
        callbacks = lambda: resume(status.item()), lock.acquire, lock.release
        self.key = address_of_array(status)
        job = _Job(
            gate=lock.gate,
            key=self.key,
            status=status,
            resume=id(callbacks[0]),
            meter=budget.meter,
            first_stint=budget.first_stint,
            functions=_python_functions(),
            array_type=id(np.ndarray),
            empty_array=host.empty_array_function(),
            none=id(None),
            acquire=id(callbacks[1]),
            release=id(callbacks[2]),
            ports=rows,
            input_count=len(inputs),
            output_count=len(outputs),
            relocations=np.array(relocations, np.int64),
            relocation_count=len(relocations),
            program_function=program.function,
            program_record=program.record,
            program_length=program.length,
        )
        this = np.frombuffer(pack_record(job), np.int64).view(_Owner)
        this.owned = job, program, ports, shapes, callbacks
        self.function = host.builtin_function(address_of(Enter(host.OBJECT_HEADER_WORDS)), this)


class _Owner(np.ndarray):
    """The function holds this array, and so all that its addresses lead to."""

    owned: Any


def _port_row(port: Port, shape: np.ndarray) -> tuple[int, ...]:
    array = port.array
    places = address_of_array(shape), 0, address_of_array(array)
    return id(array.dtype), array.ndim, *places, array.nbytes if port.is_copied else 0


def _repeated(ports: Sequence[Port], rows: np.ndarray) -> list[Relocation]:
    """The source of such a copy is one more pointer into a port."""
    start = address_of_array(rows) + 8 * _RESTING
    return [
        Relocation(start + 8 * _WORDS * number, port.repeats, 0, 0)
        for number, port in enumerate(ports)
        if port.repeats is not None
    ]


@functools.cache
def _python_functions() -> np.ndarray:
    return np.array([host.c_function(name) for name in _PYTHON_FUNCTIONS])
