"""A whole run as one built-in function, with no Python between the arrays and the routines.

It checks the caller's arrays, makes the results, points the program at both, and runs it.
"""

import ctypes
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value, pointer_to
from circlet.native.jit.linker import address_of
from circlet.native.memory import address_of_array
from circlet.native.program import Program
from circlet.native.records import c_function, pack_record
from circlet.native.routine import Address, Integer, Routine

# Words of numpy's PyArrayObject after the object header, and its flags. Both are stable ABI.
_DATA, _RANK, _SHAPE, _DTYPE, _FLAGS = 0, 1, 2, 5, 6
_CONTIGUOUS_AND_ALIGNED = 0x101
_PYARRAY_EMPTY = 184  # its place in numpy's table of C functions
_METH_FASTCALL = 0x80
# The words of a port, which describes one input or output.
_PORT_DTYPE, _PORT_RANK, _PORT_SHAPE, _PORT_DATA = range(4)
_PORT_WORDS = 4
_PYTHON_FUNCTIONS = (
    *("Py_IncRef", "Py_DecRef", "PyList_New", "PyList_SetItem", "PyObject_CallNoArgs"),
    *("PyErr_Clear", "PyEval_SaveThread", "PyEval_RestoreThread"),
)


class Relocation(NamedTuple):
    """A pointer in a record that leads into an input or an output."""

    field: int  # where the pointer is stored
    port: int  # inputs are counted first, then outputs
    offset: int
    resting: int  # its value between calls, which leads into the arena


class _Job(NamedTuple):
    is_enabled: Integer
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
        fields = pointer_to(this[self.header_words + _DATA], np.int64)
        _EntryWriter(code, fields, self.header_words).write(pointer_to(begin, np.int64), end)


class _EntryWriter:
    def __init__(self, code: Code, fields: Pointer, header_words: int) -> None:
        self.code = code
        self.fields = fields
        self.header_words = header_words
        self.job = _Job(*(fields[i] for i in range(len(_Job._fields))))

    def write(self, arguments: Pointer, count: Value) -> None:
        code, job = self.code, self.job
        self.decline_if(count.differs(job.input_count))
        acquired = self.python("PyObject_CallNoArgs", job.acquire)
        with code.when(acquired.equals(0)):  # interrupted while waiting
            code.finish(0)
        self.python("Py_DecRef", acquired)
        # Read only now: the plan may have been dropped while this thread waited.
        self.decline_if(self.fields[0].equals(0), is_locked=True)
        with code.loop(0, count) as position:
            self.accept_input(arguments[position], self.port(position))
        results = self.make_results()
        thread = self.python("PyEval_SaveThread")
        self.relocate(lambda row: self.port(row.port)[_PORT_DATA] + row.offset)
        status = code.call(job.program_function, job.program_record, 0, job.program_length)
        self.relocate(lambda row: row.resting)
        self.python("PyEval_RestoreThread", thread)
        self.give_up_if(status.differs(0), results)
        self.unlock()
        code.finish(results)

    def python(self, name: str, *arguments: Value | int) -> Value:
        function = pointer_to(self.job.functions, np.int64)[_PYTHON_FUNCTIONS.index(name)]
        return self.code.call(function, *arguments)

    def port(self, position: Value) -> Pointer:
        return pointer_to(self.job.ports, np.int64) + position * _PORT_WORDS

    def unlock(self) -> None:
        self.python("Py_DecRef", self.python("PyObject_CallNoArgs", self.job.release))

    def decline_if(self, condition: Value, is_locked: bool = False) -> None:
        with self.code.when(condition):
            if is_locked:
                self.unlock()
            self.python("Py_IncRef", self.job.none)
            self.code.finish(self.job.none)

    def accept_input(self, argument: Value, port: Pointer) -> None:
        array = pointer_to(argument, np.int64) + self.header_words
        self.decline_if(array[-1].differs(self.job.array_type), is_locked=True)
        rank, flags = ((array + word).of(np.int32)[0].to(np.int64) for word in (_RANK, _FLAGS))
        is_scattered = (flags & _CONTIGUOUS_AND_ALIGNED).differs(_CONTIGUOUS_AND_ALIGNED)
        is_other = array[_DTYPE].differs(port[_PORT_DTYPE]) | rank.differs(port[_PORT_RANK])
        self.decline_if(is_scattered | is_other, is_locked=True)
        shape, expected = (
            pointer_to(array[_SHAPE], np.int64),
            pointer_to(port[_PORT_SHAPE], np.int64),
        )
        with self.code.loop(0, rank) as axis:
            self.decline_if(shape[axis].differs(expected[axis]), is_locked=True)
        port[_PORT_DATA] = array[_DATA]

    def make_results(self) -> Value:
        code, job = self.code, self.job
        results = self.python("PyList_New", job.output_count)
        self.give_up_if(results.equals(0), results)
        with code.loop(0, job.output_count) as position:
            port = self.port(job.input_count + position)
            self.python("Py_IncRef", port[_PORT_DTYPE])  # PyArray_Empty takes the reference
            rank, is_fortran = port[_PORT_RANK].to(np.int32), code.constant(0, np.int32)
            array = code.call(
                job.empty_array, rank, port[_PORT_SHAPE], port[_PORT_DTYPE], is_fortran
            )
            self.give_up_if(array.equals(0), results)
            self.python("PyList_SetItem", results, position, array)
            port[_PORT_DATA] = pointer_to(array, np.int64)[self.header_words + _DATA]
        return results

    def give_up_if(self, condition: Value, results: Value) -> None:
        """Out of memory, or bad data: leave it to the Python path to say so."""
        with self.code.when(condition):
            self.python("PyErr_Clear")
            self.python("Py_DecRef", results)
        self.decline_if(condition, is_locked=True)

    def relocate(self, address: Callable[[Any], Value]) -> None:
        with self.code.loop(0, self.job.relocation_count) as number:
            size = len(Relocation._fields)
            words = pointer_to(self.job.relocations, np.int64) + number * size
            row: Any = Relocation._make(words[i] for i in range(size))
            pointer_to(row.field, np.int64).store(address(row))


class Entry:
    """`function(*inputs)` gives the results, or None if the inputs are not exactly as planned.

    It also gives None if a call fails, so a program that can fail must be safe to run again.
    """

    def __init__(
        self,
        program: Program,
        inputs: Sequence[np.ndarray],
        outputs: Sequence[np.ndarray],
        relocations: Sequence[Relocation],
        lock: Any,
    ) -> None:
        arrays = [*inputs, *outputs]
        shapes = [np.array(array.shape, np.int64) for array in arrays]
        ports = [
            (id(array.dtype), array.ndim, address_of_array(shape), 0)
            for array, shape in zip(arrays, shapes, strict=True)
        ]
        acquire, release = lock.acquire, lock.release
        job = _Job(
            is_enabled=True,
            functions=_python_functions(),
            array_type=id(np.ndarray),
            empty_array=_empty_array(),
            none=id(None),
            acquire=id(acquire),
            release=id(release),
            ports=np.array(ports, np.int64),
            input_count=len(inputs),
            output_count=len(outputs),
            relocations=np.array(relocations, np.int64),
            relocation_count=len(relocations),
            program_function=program.function,
            program_record=program.record,
            program_length=len(program.calls),
        )
        self._job = np.frombuffer(bytearray(pack_record(job)), np.int64).view(_Owner)
        self._job.owned = job, program, arrays, shapes, acquire, release
        self.function = _new_function(ctypes.addressof(_definition()), self._job, None)

    def enable(self, is_enabled: bool) -> None:
        self._job[0] = is_enabled


class _Owner(np.ndarray):
    """The function holds this array, and so all that its addresses lead to."""

    owned: Any


_new_function = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


@functools.cache
def _definition() -> ctypes.Array:
    """A PyMethodDef: name, function, flags, documentation."""
    name = ctypes.addressof(_NAME)
    function = address_of(Enter(object.__basicsize__ // 8))
    return (ctypes.c_int64 * 4)(name, function, _METH_FASTCALL, 0)


_NAME = ctypes.create_string_buffer(b"run")


@functools.cache
def _python_functions() -> np.ndarray:
    return np.array([c_function(name) for name in _PYTHON_FUNCTIONS])


@functools.cache
def _empty_array() -> int:
    from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

    open_capsule = ctypes.PYFUNCTYPE(
        ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p
    )(("PyCapsule_GetPointer", ctypes.pythonapi))
    return open_capsule(_multiarray_umath._ARRAY_API, None)[_PYARRAY_EMPTY]
