"""An operator's work, from its shapes alone."""

from collections.abc import Mapping
from math import prod

from circlet.model import ABSENT, Operator, Shape, Subgraph
from circlet.model.element_types import stored_bytes
from circlet.model.flow import called_subgraphs

_LSTM = (*range(1, 9), 16)
# The inputs that are matrices, each applied once to every row of input 0.
_MATRICES = {
    "SVDF": (1, 2),
    "RNN": (1, 2),
    "UNIDIRECTIONAL_SEQUENCE_RNN": (1, 2),
    "BIDIRECTIONAL_SEQUENCE_RNN": (1, 2, 5, 6, 10, 11),
    "GRU": (1, 3),
    "LSTM": _LSTM,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _LSTM,
    "BIDIRECTIONAL_SEQUENCE_LSTM": (*_LSTM, *range(18, 26), 33, *range(40, 48)),
    "ATTENTION": (1, 2, 3, 4, 8, 9),  # the projections, and both caches when full
}
_PICKED_FROM = {  # the input of which only as much is read as is written
    **dict.fromkeys(("GATHER", "GATHER_ND", "STABLEHLO_GATHER", "SLICE", "STRIDED_SLICE"), 0),
    "EMBEDDING_LOOKUP": 1,
    "HASHTABLE_LOOKUP": 2,
}


class Shapes:
    """A subgraph's shapes: those that circlet worked out, else the declared ones."""

    def __init__(self, subgraph: Subgraph, planned: Mapping[int, Shape]) -> None:
        self.subgraph = subgraph
        self._planned = planned

    def __getitem__(self, index: int) -> Shape:
        return self._planned.get(index, self.subgraph.tensors[index].shape)

    def planned(self, index: int) -> Shape | None:
        return self._planned.get(index)

    def at(self, indices: tuple[int, ...], position: int) -> Shape:
        """Of an operator's input or output. A missing one, as in a faulty model, is empty."""
        index = indices[position] if position < len(indices) else ABSENT
        return (0, 0) if index == ABSENT else self[index]

    def size_in_bytes(self, index: int) -> int:
        """Strings, handles and types that circlet lacks count as nothing."""
        spec = self.subgraph.tensors[index]
        return 0 if spec.dtype == object else stored_bytes(spec.type, prod(self[index]))


def count_macs(operator: Operator, shapes: Shapes) -> int:
    """The multiply-accumulates of its matrix products, with those on padding."""
    first, weights, third = (shapes.at(operator.inputs, position) for position in range(3))
    outputs = prod(shapes.at(operator.outputs, 0))
    match operator.name:
        case "CONV_2D":
            return outputs * prod(weights[1:])
        case "DEPTHWISE_CONV_2D" | "CONV_3D" | "FlexConv2D" | "FlexConv3D":
            return outputs * prod(weights[:-1])
        case "FlexDepthwiseConv2dNative":
            return outputs * prod(weights[:2])
        case "Convolution2DTransposeBias":
            return prod(first) * prod(weights[:-1])
        case "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE" | "FlexConv2DBackpropInput":
            return prod(third) * prod(weights[:-1])
        case "FULLY_CONNECTED":
            return prod(first) * prod(weights[:1])
        case (
            "BATCH_MATMUL"
            | "BatchMatMulV2"
            | "FlexBatchMatMul"
            | "FlexBatchMatMulV2"
            | "FlexMatMul"
        ):
            # The first matrix is rows by depth, whichever way round it is stored.
            rows = prod(shapes.at(operator.outputs, 0)[-2:-1])
            return outputs * prod(first[-2:]) // max(rows, 1)
        case "LSTM" if getattr(operator.options, "kernel_type", None) == "BASIC":
            return prod(first[:-1]) * prod(third)
    sizes = (prod(shapes.at(operator.inputs, k)) for k in _MATRICES.get(operator.name, ()))
    return prod(first[:-1]) * sum(sizes)


def count_bytes(operators: tuple[Operator, ...], shapes: Shapes) -> int:
    """What they read and write together, without what fused ones hand to each other."""
    if called_subgraphs(operators[0]):
        return 0  # its operands say nothing of its work
    read = {index for operator in operators for index in operator.inputs} - {ABSENT}
    written = {index for operator in operators for index in operator.outputs}
    sizes = {index: shapes.size_in_bytes(index) for index in read ^ written}
    if (position := _PICKED_FROM.get(operators[0].name)) is not None:
        sizes[operators[0].inputs[position]] = sum(map(shapes.size_in_bytes, written))
    return sum(sizes.values())
