"""The rules that many kernels of several runtimes share."""

from circlet.model import UNSUPPORTED_TYPES
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import Finding, Rule, departs, garbling, lacking, refuses


def takes(types: str, at: int = 0) -> Rule:
    """The types that the kernel computes in."""
    return _typed(types, at, "on {}")


def operand(at: int, role: str, types: str) -> Rule:
    """The types of another operand, if it is there."""
    return _typed(types, at, f"with {{}} {role}")


def pairs(at: int, role: str, source: int = 0, **types: str) -> Rule:
    """For each type of the source, those that another operand may have."""
    outer = takes(" ".join(types), source)
    inner = {name: _typed(own, at, f"on {name} with {{}} {role}") for name, own in types.items()}
    return Rule(lambda op: inner.get(op[source].type, outer).check(op))


def _typed(types: str, at: int, form: str) -> Rule:
    names = types.split()
    remedy = f"use {' or '.join(filter(None, (', '.join(names[:-1]), names[-1])))}"

    def check(op: Form) -> Finding | None:
        is_fine = not op[at] or op[at].type in names
        return None if is_fine else lacking(f"{op.name} {form.format(op[at].type)}", remedy)

    return Rule(check)


def one_type(*positions: int) -> Rule:
    return refuses(
        lambda op: len({op[at].type for at in positions if op[at]}) > 1,
        "on mixed types",
        "give its operands and its result one type",
    )


def ranks(least: int, most: int, *positions: int) -> Rule:
    return refuses(
        lambda op: any(op[at] and not least <= op[at].rank <= most for at in positions or [0]),
        f"outside ranks {least} to {most}" if least else f"above rank {most}",
        RESHAPE,
    )


def constant(role: str, *positions: int) -> Rule:
    return refuses(
        lambda op: any(op[at] and not op[at].is_constant for at in positions),
        f"with {role} computed at run time",
        f"export with constant {role}" + ", and with all input sizes fixed" * (role != "weights"),
    )


def symmetric(*positions: int) -> Rule:
    return refuses(
        lambda op: any(op[at].type == "int16" and op[at].zero_point for at in positions),
        "on int16 with a zero point",
        "quantise int16 symmetrically",
    )


def output_zero_point(type: str, zero_point: int) -> Rule:
    return refuses(
        lambda op: op.output.type == type and op.output.zero_point != zero_point,
        f"with an {type} output whose zero point is not {zero_point}",
        USUAL_OUTPUT,
    )


def rescales(op: Form, *positions: int) -> bool:
    return any(op[at].grid != op.output.grid for at in positions or range(len(op.inputs)))


def stored_values(*positions: int) -> Rule:
    return departs(
        lambda op: rescales(op, *positions), "takes stored values, and does not rescale", ONE_GRID
    )


def _unreadable(op: Form) -> Finding | None:
    for each in op.operands:
        if each.spec.stored and each.spec.stored.is_appended:  # it runs on unwritten memory
            return garbling("weights stored after the flatbuffer", "export with the weights inside")
        if each.type == "string" or each.type in UNSUPPORTED_TYPES:
            return lacking(f"{each.type} tensors", "export with plain numbers")
    return None


ONE_GRID = "quantise its inputs and its output alike"
USUAL_OUTPUT = "quantise the output as the converter does"
ONE_SCALE = "quantise by tensor"
ONE_IMAGE = "export with a batch of 1"
RESHAPE = "reshape around it"
APART = "make the activation an operator of its own"

READABLE = Rule(_unreadable)
KEEPS_TYPE = one_type(0, OUTPUT)
ONE_TYPE = one_type(0, 1, OUTPUT)
NO_ACTIVATION = refuses(lambda op: op.activation != "NONE", "with a fused activation", APART)
NO_RESCALING = refuses(rescales, "that rescales", ONE_GRID)
POOLS_STORED_VALUES = refuses(
    lambda op: (
        abs(op[0].scale - op.output.scale) > 1e-6 or op[0].zero_point != op.output.zero_point
    ),
    "that rescales",
    ONE_GRID,
)
