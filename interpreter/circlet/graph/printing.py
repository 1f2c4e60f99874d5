"""A graph as text, a line for each node."""

from collections.abc import Iterator, Sequence

from circlet.graph.ir import Graph, Node
from circlet.graph.tensor import Tensor

_SHOWN_VALUES = 4  # a constant with more is shown by its shape


def graph_text(graph: Graph) -> str:
    """`%3` is tensor 3 of the graph's own subgraph, `%2:3` one of subgraph 2, and `#3` a constant.

    `in %5+64` says that a tensor lies in the bytes of another, from that offset on.
    """
    return "\n".join(_Printer(graph.subgraph).lines(graph))


class _Printer:
    def __init__(self, subgraph: int) -> None:
        self._subgraph = subgraph
        self._names: dict[Tensor, str] = {}
        self._uses: dict[str, int] = {}

    def lines(self, graph: Graph) -> Iterator[str]:
        yield f"subgraph {graph.subgraph} ({self._declared(graph.inputs)})"
        for node in graph.nodes:
            yield f"  {self._node(node)}"
            for region in node.regions:
                yield from (f"    {line}" for line in self.lines(region))
        yield f"  return {', '.join(map(self._operand, graph.outputs))}".rstrip()

    def _node(self, node: Node) -> str:
        parts = [self._operand(tensor) for tensor in node.slots]
        parts += [f"{name}={self._attribute(value)}" for name, value in node.attributes.items()]
        parts += [f"subgraph {callee.subgraph}" for callee in node.callees if not node.regions]
        call = f"{node.name}({', '.join(parts)})"
        return f"{self._declared(node.outputs)} = {call}" if node.outputs else call

    def _attribute(self, value: object) -> str:
        if isinstance(value, Graph):
            return f"subgraph {value.subgraph}"
        return self._name(value) if isinstance(value, Tensor) else str(value)

    def _declared(self, tensors: Sequence[Tensor]) -> str:
        return ", ".join(f"{self._name(each)}: {self._layout(each)}" for each in tensors)

    def _layout(self, tensor: Tensor) -> str:
        is_shaped = tensor.has_shape and not tensor.is_dynamic
        text = tensor.type + (str(list(tensor.shape)).replace(" ", "") if is_shaped else "")
        if view := tensor.view:
            text += f" in {self._name(view.base)}" + (f"+{view.offset}" if view.offset else "")
        return text

    def _operand(self, tensor: Tensor | None) -> str:
        if tensor is None:
            return "-"
        if tensor.is_constant and tensor.size <= _SHOWN_VALUES and tensor.dtype.kind in "biuf":
            values = tensor.read()
            listed = ",".join(map(str, values.flat))
            return f"[{listed}]" if values.ndim else listed
        return self._name(tensor)

    def _name(self, tensor: Tensor) -> str:
        """A subgraph that is copied in twice gives `%2:3` and `%2:3.2`."""
        if tensor not in self._names:
            subgraph, index = tensor.places[0] if tensor.places else (self._subgraph, "new")
            place = f"{index}" if subgraph == self._subgraph else f"{subgraph}:{index}"
            name = ("#" if tensor.is_constant else "%") + place
            count = self._uses[name] = self._uses.get(name, 0) + 1
            self._names[tensor] = name if count == 1 else f"{name}.{count}"
        return self._names[tensor]
