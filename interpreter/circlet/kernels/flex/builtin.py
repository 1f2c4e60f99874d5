"""Runs a Flex operator of the table of aliases by its builtin's kernel."""

from dataclasses import replace
from typing import Any

import numpy as np

from circlet.kernels import all_kernels
from circlet.kernels.checks import integer_of
from circlet.kernels.flex_aliases import ALIASES, Arrangement, Fields, Translation
from circlet.kernels.option_map import OptionMap
from circlet.model import Options, default_options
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
    operator = replace(
        op.operator,
        name=alias.builtin,
        inputs=op.operator.inputs[: len(inputs)],
        options=_options(kernel.options, fields, attributes) if kernel.options else None,
        is_custom=False,
        custom_options=b"",
    )
    builtin = Node(operator, kernel, [*inputs], op.outputs)
    kernel.configure(builtin, context)
    op.prepared = builtin, arrangements


def execute_kernel_flex_builtin(op: Node, recorder: Recorder) -> None:
    builtin, arrangements = op.prepared
    for position, arrange in arrangements.items():
        source, target = op.inputs[position], builtin.inputs[position]
        if not source.is_constant:
            target.place(recorder.scratch(target.shape, target.dtype))
            recorder.copy(target.array, arrange(source.array))
    builtin.kernel.execute(builtin, recorder)


def _options(table: str, translated: Fields, attributes: OptionMap) -> Options:
    def value(name: str, default: Any) -> Any:
        if name in translated or name not in attributes:
            return translated.get(name, default)
        if isinstance(default, bool):
            return attributes.flag(name)
        if isinstance(default, tuple):
            return attributes.integers(name, least=INT32_MIN)
        if name.startswith("seed"):
            return attributes.integer(name, -(2**63), 2**63 - 1)
        return attributes.integer(name, INT32_MIN) if isinstance(default, int) else default

    defaults = vars(default_options(table))
    return Options(table, {name: value(name, default) for name, default in defaults.items()})


def _arranged(source: Tensor, arrange: Arrangement) -> Tensor:
    """It stands for the same tensor of the file, so constant weights are still packed once."""
    shape = arrange(np.broadcast_to(False, source.shape)).shape
    tensor = Tensor(replace(source.spec, shape=shape, shape_signature=shape))
    if source.is_constant:
        tensor.make_lazy_constant(shape, lambda: arrange(source.array))
    else:
        tensor.shape = shape
    return tensor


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
