"""Turns a chain from one 8-bit tensor to another into a table of its results."""

from collections.abc import Sequence

import numpy as np

from circlet.graph import Context, Graph, Node, Tensor
from circlet.native.jit.linker import address_of
from circlet.native.records import invoke
from circlet.native.routines.elementwise import Formula, map_call
from circlet.native.routines.quantized_functions import LookUp
from circlet.passes.composition import FormulaQuota, compose_nodes, is_scalar, names_of

_BYTES = ("int8", "uint8")
_LEAST_SIZE = 256  # of a tensor; for fewer values the chain itself is no more work than its table
_LONGEST = 16  # nodes


def tabulate_chains(graph: Graph, context: Context) -> None:
    quota = FormulaQuota()
    for source, nodes in reversed(_chains(graph).values()):
        last = nodes[-1]
        is_table = len(nodes) == 1 and last.formula and type(last.formula.function) is LookUp
        if last.output.type not in _BYTES or is_table or last not in graph:
            continue
        formula = compose_nodes(nodes, [source])
        if not quota.admits(formula):
            return
        table = context.create("TABLE", [source], last.outputs, nodes, steps=names_of(nodes))
        table.formula = Formula(LookUp(last.output.type), _table(context, formula, source, last))
        graph.replace([last], [table])
        graph.remove_unused(last.inputs)


def _chains(graph: Graph) -> dict[Tensor, tuple[Tensor, Sequence[Node]]]:
    """For each tensor that is a function of one 8-bit tensor: that one, and the nodes between."""
    chains: dict[Tensor, tuple[Tensor, Sequence[Node]]] = {}
    for node in graph.nodes:
        if not node.formula or not (chains or node.inputs[0].type in _BYTES):
            continue
        varying = [chains.get(each, (each, ())) for each in node.inputs if not is_scalar(each)]
        [source, *others] = {source for source, _ in varying}
        if others or source.type not in _BYTES or source.is_state or source.size < _LEAST_SIZE:
            continue
        earlier = dict.fromkeys(each for _, nodes in varying for each in nodes)
        if len(earlier) < _LONGEST:
            chains[node.output] = source, (*earlier, node)
    return chains


def _table(context: Context, formula: Formula, source: Tensor, last: Node) -> np.ndarray:
    """The operators' own routines fill it, so it keeps each of their roundings."""
    function, parameters = formula

    def fill() -> np.ndarray:
        patterns = np.arange(256, dtype=np.uint8).view(source.dtype)
        table = np.empty(256, last.output.dtype)
        call = map_call(function, table, [patterns], parameters)
        context.budget.use_routine(call.routine)
        invoke(address_of(call.routine), call.record, call.items)
        return table

    key = source.type, function, None if parameters is None else parameters.tobytes()
    return context.environment.memo.remember(key, fill)
