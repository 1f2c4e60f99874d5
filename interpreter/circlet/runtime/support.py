"""Everything that a model needs and the registry lacks, found in one pass."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from circlet.errors import UnsupportedError
from circlet.graph.calls import entry_points, reachable_subgraphs
from circlet.graph.kernel import Kernel
from circlet.model import ABSENT, BUILTIN_NAMES, UNSUPPORTED_TYPES, Model, Operator, Subgraph
from circlet.model.accelerators import COMPILED_OPERATORS
from circlet.model.versions import newest_version
from circlet.runtime.registry import KERNELS

_NO_KERNEL = "the schema names it, but none of luci-interpreter, tflite-micro and LiteRT runs it"
_UNIMPLEMENTED_STABLEHLO = (
    *("ABS", "BROADCAST_IN_DIM", "CBRT", "CLAMP", "COMPARE", "CONCATENATE", "CONVERT"),
    *("CONVOLUTION", "COSINE", "CUSTOM_CALL", "DIVIDE", "DOT_GENERAL", "DYNAMIC_SLICE"),
    *("DYNAMIC_UPDATE_SLICE", "EXPONENTIAL", "FLOOR", "IOTA", "LOG", "LOGISTIC", "NEGATE", "OR"),
    *("POWER", "REDUCE", "REMAINDER", "RESHAPE", "RSQRT", "SELECT", "SLICE", "SORT", "SUBTRACT"),
    *("TANH", "TRANSPOSE", "WHILE"),
)

# Operators that are left out on purpose, and why.
REFUSED: dict[str, str] = {
    **dict.fromkeys(
        ("BCQ_FULLY_CONNECTED", "BCQ_GATHER"),
        "no reference interpreter defines its arithmetic; use the model from before BCQ fusion",
    ),
    "RUN_MODEL": "it runs another file, and circlet opens no file that a model names",
    **COMPILED_OPERATORS,
    "DELEGATE": "it stands for a part of the graph that a delegate took over, and has no content",
    **dict.fromkeys(("CALL", "CONCAT_EMBEDDINGS", "PLACEHOLDER_FOR_GREATER_OP_CODES"), _NO_KERNEL),
    **{f"STABLEHLO_{name}": _NO_KERNEL for name in _UNIMPLEMENTED_STABLEHLO},
}


def find_refusals(model: Model, kernels: Mapping[str, Kernel]) -> dict[int, list[str]]:
    """What each entry point that cannot run lacks. A file loads if it has one that can."""
    entries = entry_points(model)
    if not (lacks := find_unsupported(model, kernels, entries)):
        return {}
    refusals = {
        index: own for index in entries if (own := find_unsupported(model, kernels, [index]))
    }
    if len(refusals) == len(entries):
        raise refusal("the model", lacks)
    return refusals


def refusal(what: str, lacks: Sequence[str]) -> UnsupportedError:
    return UnsupportedError("\n  ".join([f"{what} needs what circlet lacks:", *lacks]))


def find_unsupported(
    model: Model, kernels: Mapping[str, Kernel], entries: Collection[int]
) -> list[str]:
    """One line for each missing operator or type, with the places that need it."""
    places: dict[str, list[str]] = {}
    for subgraph in reachable_subgraphs(model, kernels, entries):
        prefix = f"{subgraph.index}:" if subgraph.index else ""
        for operator in subgraph.operators:
            for lack in dict.fromkeys(_lacks(operator, subgraph, kernels)):
                places.setdefault(lack, []).append(f"{prefix}{operator.index}")
        for index in (*subgraph.inputs, *subgraph.outputs):
            for lack in _type_lacks(subgraph, index):
                places.setdefault(lack, [])
    return [f"{lack}{_describe(where)}" for lack, where in places.items()]


def _lacks(operator: Operator, subgraph: Subgraph, kernels: Mapping[str, Kernel]) -> Iterator[str]:
    for index in (*operator.inputs, *operator.outputs):
        yield from _type_lacks(subgraph, index)
    kernel = kernels.get(operator.name)
    # A custom operator may bear a builtin's name without being that builtin.
    is_namesake = operator.is_custom and operator.name in BUILTIN_NAMES.values()
    is_built_in = kernel is KERNELS.get(operator.name)
    if kernel is None or (is_namesake and is_built_in):
        yield _explain_missing(operator)
        return
    if operator.version > (newest := newest_version(operator.name)) and is_built_in:
        yield f"{operator.name} of version {operator.version}; circlet knows up to {newest}"
    position = kernel.typed_by
    for index in operator.outputs[:1] if position is None else operator.inputs[position:][:1]:
        if index != ABSENT and (kind := subgraph.tensors[index].type) not in kernel.types:
            yield f"{operator.name} on {kind}; it takes {', '.join(kernel.types)}"


def _explain_missing(operator: Operator) -> str:
    name = f"custom operator {operator.name!r}" if operator.is_custom else operator.name
    if operator.name in REFUSED:
        return f"{name}: {REFUSED[operator.name]}"
    if not operator.is_custom:
        return name
    if operator.name.startswith("Flex"):
        return (
            f"{name}: TensorFlow's own {operator.name.removeprefix('Flex')}; convert the model "
            f"without SELECT_TF_OPS, or give a Python function for it in custom_operators"
        )
    return f"{name}: give a Python function for it in custom_operators"


def _type_lacks(subgraph: Subgraph, index: int) -> Iterator[str]:
    if index != ABSENT and (kind := subgraph.tensors[index].type) in UNSUPPORTED_TYPES:
        yield f"{kind} tensors: {UNSUPPORTED_TYPES[kind]}"


def _describe(places: list[str]) -> str:
    if len(places) <= 1:
        return "".join(f" (operator {place})" for place in places)
    more = f" and {len(places) - 3} more" if len(places) > 3 else ""
    return f" (operators {', '.join(places[:3])}{more})"
