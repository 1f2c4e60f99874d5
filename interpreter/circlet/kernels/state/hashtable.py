"""HASHTABLE, and HASHTABLE_IMPORT, HASHTABLE_FIND and HASHTABLE_SIZE on its handle."""

from typing import Any

import numpy as np

from circlet.errors import DeclarationError, ExecutionError
from circlet.graph.state import ArrayCell, State
from circlet.kernels.checks import (
    require,
    require_one_value,
    require_shape,
    require_type,
)
from circlet.model import Shape
from circlet.model.element_types import numpy_dtype
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.registry import execute_kernel_nothing

_KEY_TYPES = ("string", "int64", "int32")
_VALUE_TYPES = (*_KEY_TYPES, "float32")


class _Column(ArrayCell):
    """A table's keys or values. Each assignment makes a new array."""

    @property
    def stays_in_place(self) -> bool:
        return False

    def can_take(self, shape: Shape) -> bool:
        return len(shape) == 1

    def assign(self, value: np.ndarray) -> None:
        self.array = self.budget.hold(value.copy())


class _Table:
    def __init__(self, state: State, name: str, key_type: str, value_type: str) -> None:
        self.name, self.key_type, self.value_type = name, key_type, value_type
        self._keys = self._cell(state, _Column, "keys", np.empty(0, numpy_dtype(key_type)))
        self._values = self._cell(state, _Column, "values", np.empty(0, numpy_dtype(value_type)))
        self._is_filled = self._cell(state, ArrayCell, "is filled", np.array(False)).array
        self._entries: dict[Any, Any] = {}
        self._indexed: np.ndarray | None = None  # the keys that `_entries` was made from

    def fill(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Only the first import counts."""
        if not self._is_filled:
            self._keys.assign(keys.ravel())
            self._values.assign(values.ravel())
            self._is_filled[...] = True

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        if not self._is_filled:
            raise ExecutionError(f"{self.name} is searched before anything was imported")
        entries, fallback = self.entries(), default.flat[0]
        found = [entries.get(key, fallback) for key in keys.ravel().tolist()]
        return np.array(found, default.dtype).reshape(keys.shape)

    def entries(self) -> dict[Any, Any]:
        keys, values = self._keys.array, self._values.array
        if keys is not self._indexed:
            if len(keys) != len(values):
                raise ExecutionError(f"{self.name} has {len(keys)} keys, but {len(values)} values")
            # As Python objects.
            self._keys.budget.check_temporary("the index", (len(keys), 4), np.int64)
            # Backwards, so that the first of equal keys wins.
            self._entries = dict(zip(keys[::-1].tolist(), values[::-1].tolist(), strict=True))
            self._indexed = keys
        return self._entries

    def _cell(
        self, state: State, kind: type[ArrayCell], part: str, initial: np.ndarray
    ) -> ArrayCell:
        name = f"{self.name}/{part}"
        return state.cell(name, lambda: kind(state.budget, name, initial))


def configure_kernel_hashtable(op: Node, context: Context) -> None:
    tables, name = _tables(context), b"table %d" % op.options.table_id
    types = op.options.key_dtype, op.options.value_dtype
    if types[0] not in _KEY_TYPES or types[1] not in _VALUE_TYPES:
        raise DeclarationError(
            f"it maps {' to '.join(types)}, expected keys of {' or '.join(_KEY_TYPES)} "
            f"and values of {' or '.join(_VALUE_TYPES)}"
        )
    if (table := tables.get(name)) is None:
        table = tables[name] = _Table(context.state, name.decode(), *types)
    if types != (table.key_type, table.value_type):
        raise DeclarationError(
            f"it maps {' to '.join(types)}, but elsewhere {table.name} "
            f"maps {table.key_type} to {table.value_type}"
        )
    op.output.make_constant(np.array([name], object))  # a caller may get to see it


def configure_kernel_hashtable_import(op: Node, context: Context) -> None:
    _, keys, values = op.inputs
    table = op.prepared = _find_table(op, context)
    require_type(keys, [table.key_type])
    require_type(values, [table.value_type])
    require_shape(values, keys.shape)


def execute_kernel_hashtable_import(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, op.prepared.fill, op.inputs[1:])


def configure_kernel_hashtable_find(op: Node, context: Context) -> None:
    _, keys, default = op.inputs
    table = op.prepared = _find_table(op, context)
    require_type(keys, [table.key_type])
    require_type(default, [table.value_type])
    require_type(op.output, [table.value_type])
    require(default.size > 0, f"{default} is empty, expected a default value")
    op.output.shape = keys.shape


def execute_kernel_hashtable_find(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, op.prepared.find, op.inputs[1:])


def configure_kernel_hashtable_size(op: Node, context: Context) -> None:
    op.prepared = _find_table(op, context)
    op.output.shape = (1,)


def execute_kernel_hashtable_size(op: Node, recorder: Recorder) -> None:
    table = op.prepared
    recorder.compute(op, lambda: [len(table.entries())], [])


def _find_table(op: Node, context: Context) -> _Table:
    handle = op.inputs[0]
    require_type(handle, ["resource"])
    require_one_value(handle)
    tables, name = _tables(context), context.value_of(handle).item()
    require(name in tables, f"{handle} is no hash table's handle")
    return tables[name]


def _tables(context: Context) -> dict[bytes, _Table]:
    return context.environment.memo.remember(_Table, dict)


register(
    "HASHTABLE",
    configure_kernel_hashtable,
    execute_kernel_nothing,
    types=["resource"],
    typed_by=None,
    inputs=0,
    options="HashtableOptions",
)
register(
    "HASHTABLE_IMPORT",
    configure_kernel_hashtable_import,
    execute_kernel_hashtable_import,
    types=_KEY_TYPES,
    typed_by=1,
    inputs=3,
    outputs=0,
    is_pure=False,
)
register(
    "HASHTABLE_FIND",
    configure_kernel_hashtable_find,
    execute_kernel_hashtable_find,
    types=_KEY_TYPES,
    typed_by=1,
    inputs=3,
    is_pure=False,
)
register(
    "HASHTABLE_SIZE",
    configure_kernel_hashtable_size,
    execute_kernel_hashtable_size,
    types=["int64"],
    typed_by=None,
    is_pure=False,
)
