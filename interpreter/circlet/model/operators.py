"""A subgraph's operators, with their codes and options."""

import functools
from collections.abc import Sequence
from typing import Any

from circlet.errors import ModelError
from circlet.model.checks import check_indices, located
from circlet.model.element_types import type_name
from circlet.model.structure import ABSENT, Operator, Options
from circlet.model.wire import Table, WireReader, absent_value
from circlet_schema.layout import ENUMS, TABLES

BUILTIN_NAMES: dict[int, str] = ENUMS["BuiltinOperator"][1]
_CODE_IS_WIDE = (0, 127)


@functools.cache
def default_options(table: str) -> Options:
    """What an operator that carries no options gets."""
    fields = {name: absent_value(kind, value) for name, (_, kind, value) in TABLES[table].items()}
    return _read_options(Table(table=table, **fields))


def describe_operator(index: int, name: str) -> str:
    return f"operator {index} ({name})"


def read_operators(
    subgraph: Table, codes: Sequence[Table], reader: WireReader
) -> tuple[Operator, ...]:
    operators = []
    for index, stored in enumerate(subgraph.operators):
        check_indices([stored.opcode_index], len(codes), f"operator {index}", "operator code")
        name, is_custom = _operator_name(codes[stored.opcode_index])
        reader.budget.spend(len(name) // 16)  # it is copied into each operator's description
        with located(describe_operator(index, name)):
            options = stored.builtin_options or stored.builtin_options_2
            operator = Operator(
                index=index,
                name=name,
                inputs=tuple(stored.inputs.tolist()),
                outputs=tuple(stored.outputs.tolist()),
                options=_read_options(options) if options else None,
                is_custom=is_custom,
                custom_options=_custom_options(stored, reader),
                intermediates=tuple(stored.intermediates.tolist()),
                version=codes[stored.opcode_index].version,
            )
            _check_tensor_indices(operator, len(subgraph.tensors))
        operators.append(operator)
    return tuple(operators)


def _operator_name(code: Table) -> tuple[str, bool]:
    # TFLite takes the larger of the two fields, which makes ADD of Circle's old negative codes.
    is_wide = code.deprecated_builtin_code in _CODE_IS_WIDE
    number = code.builtin_code if is_wide else code.deprecated_builtin_code
    name = BUILTIN_NAMES.get(number, f"builtin operator {number}")
    if name != "CUSTOM":
        return name, False
    if not code.custom_code:
        raise ModelError("a custom operator has no name")
    return code.custom_code, True


def _custom_options(stored: Table, reader: WireReader) -> bytes:
    data = reader.inline_or_appended(
        stored.custom_options, stored.large_custom_options_offset, stored.large_custom_options_size
    )
    reader.budget.spend(len(data))
    return bytes(data)


def _check_tensor_indices(operator: Operator, count: int) -> None:
    present = (index for index in operator.inputs if index != ABSENT)
    check_indices(present, count, "an input", "tensor")
    check_indices(operator.outputs, count, "an output", "tensor")
    check_indices(operator.intermediates, count, "an intermediate", "tensor")


def _read_options(stored: Table) -> Options:
    fields = vars(stored).copy()
    for name, kind in _translated_fields(stored.table):
        fields[name] = _option_value(name, kind, fields[name])
    return Options(stored.table, fields)


@functools.cache
def _translated_fields(table: str) -> list[tuple[str, str]]:
    kinds = [(name, kind) for name, (_, kind, _) in TABLES[table].items()]
    return [(name, kind) for name, kind in kinds if kind.startswith("[") or kind in ENUMS]


def _option_value(name: str, kind: str, value: Any) -> Any:
    if kind == "[uint8]":
        return value.tobytes()
    if kind.startswith("["):
        return tuple(_option_value(name, kind[1:-1], item) for item in value.tolist())
    if kind not in ENUMS:
        return value
    names = ENUMS[kind][1]
    if value not in names:
        raise ModelError(f"the option {name} is {value}, which is no {kind}")
    return type_name(value) if kind == "TensorType" else names[value]
