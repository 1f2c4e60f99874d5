"""Operators that hold code for other hardware."""

from collections.abc import Iterator
from contextlib import contextmanager

from circlet.errors import CircletError, UnsupportedError
from circlet.model.wire import Table

_COMPILED = "it is compiled code for {}; use the model from before {}"
COMPILED_OPERATORS = {
    "ethos-u": _COMPILED.format("an Arm Ethos-U", "Vela"),
    "edgetpu-custom-op": _COMPILED.format("an Edge TPU", "edgetpu_compiler"),
    "NeutronGraph": _COMPILED.format("an NXP Neutron", "neutron-converter"),
    "DISPATCH_OP": _COMPILED.format("an accelerator", "LiteRT's ahead-of-time compiler"),
}


@contextmanager
def naming_compiled_code(root: Table) -> Iterator[None]:
    """Their compilers leave graphs that break the usual rules: Vela's reads tensors that nothing
    writes. Such a fault would hide why the file cannot run.
    """
    try:
        yield
    except CircletError:
        used = {op.opcode_index for subgraph in root.subgraphs for op in subgraph.operators}
        for index, code in enumerate(root.operator_codes):
            if index in used and (reason := COMPILED_OPERATORS.get(code.custom_code)):
                raise UnsupportedError(f"custom operator {code.custom_code!r}: {reason}") from None
        raise
