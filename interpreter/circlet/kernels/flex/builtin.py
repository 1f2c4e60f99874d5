"""Runs a Flex operator of the table of aliases by its builtin's kernel."""

from typing import Any

import numpy as np

from circlet.kernels import all_kernels
from circlet.kernels.checks import integer_of
from circlet.kernels.delegation import configure_builtin, stand_in
from circlet.kernels.flex_aliases import ALIASES, Arrangement, Fields, Translation
from circlet.kernels.option_map import OptionMap
from circlet.model import default_options
from circlet.native.rounding import INT32_MIN
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import KERNELS, MANY


def configure_kernel_flex_builtin(op: Node, context: Context) -> None:
    alias, attributes = ALIASES[op.name.removeprefix("Flex")], OptionMap(op.operator)
    kernel, inputs = KERNELS[alias.builtin], list(op.inputs)
    arrangements: dict[int, Arrangement] = {}
    fields = alias.translate(Translation(attributes, inputs, arrangements))
    if alias.ends_with_axis:
        fields["axis"] = integer_of(context, inputs.pop())
    for position, arrange in arrangements.items():
        inputs[position] = _arranged(inputs[position], arrange)
    if kernel.options:
        fields = _namesakes(kernel.options, attributes) | fields
    builtin = configure_builtin(op, context, alias.builtin, inputs, fields)
    op.prepared = builtin, arrangements
    if not arrangements:  # what the builtin tells passes then holds for these inputs too
        op.formula, op.view = builtin.formula, builtin.view


def execute_kernel_flex_builtin(op: Node, recorder: Recorder) -> None:
    builtin, arrangements = op.prepared
    for position, arrange in arrangements.items():
        source, target = op.inputs[position], builtin.inputs[position]
        if not source.is_constant:
            target.place(recorder.scratch(target.shape, target.dtype))
            recorder.copy(target.array, arrange(source.array))
    builtin.kernel.execute(builtin, recorder)


def _namesakes(table: str, attributes: OptionMap) -> Fields:
    """The whole numbers and flags that have one name as an attribute and as an option."""

    def value(name: str, default: int | tuple) -> Any:
        if isinstance(default, bool):
            return attributes.flag(name)
        if isinstance(default, tuple):
            return attributes.integers(name, least=INT32_MIN)
        bits = 63 if name.startswith("seed") else 31
        return attributes.integer(name, -(2**bits), 2**bits - 1)

    return {
        name: value(name, default)
        for name, default in vars(default_options(table)).items()
        if name in attributes and isinstance(default, int | tuple)
    }


def _arranged(source: Tensor, arrange: Arrangement) -> Tensor:
    shape = arrange(np.broadcast_to(False, source.shape)).shape
    return stand_in(source, shape, (lambda: arrange(source.array)) if source.is_constant else None)


def _register_aliases() -> None:
    kernels = all_kernels()
    for name, alias in ALIASES.items():
        kernel = kernels[alias.builtin]
        least, most = (min(count + alias.ends_with_axis, MANY) for count in kernel.inputs)
        register(
            f"Flex{name}",
            configure_kernel_flex_builtin,
            execute_kernel_flex_builtin,
            types=kernel.types,
            typed_by=kernel.typed_by,
            inputs=(least, most),
            outputs=kernel.outputs,
            is_pure=kernel.is_pure,
        )


_register_aliases()
