"""Runs, once, the nodes that depend on nothing but the file."""

from functools import partial

import numpy as np

from circlet.graph import Context, Graph, Node
from circlet.graph.context import Environment
from circlet.graph.inference import Inference
from circlet.graph.tensor import are_constant
from circlet.passes.pruning import drop_finished
from circlet.runtime.evaluation import evaluate

_KEPT_BYTES = 4096  # a larger result is made again when needed, since it will be packed


def fold_constants(graph: Graph, context: Context) -> None:
    for node in graph.nodes:
        if node.kernel.is_pure and are_constant(node.inputs):
            _fold(node, context.environment)
    drop_finished(graph, context)


def _fold(node: Node, environment: Environment) -> None:
    is_repeatable = all(tensor.identity is tensor.spec for tensor in node.inputs)
    twin = node.on(node.slots, [tensor.blank() for tensor in node.outputs])  # makes no cycle
    for position, result in enumerate(_run(twin, environment).outputs):
        output = node.outputs[position]
        output.take_values(result)
        if is_repeatable and result.nbytes > _KEPT_BYTES:
            output.make_lazy_constant(result.shape, partial(_result, twin, environment, position))


def _run(node: Node, environment: Environment) -> Node:
    with np.errstate(all="ignore"):
        return Inference(environment, evaluate, {}).infer(node)


def _result(node: Node, environment: Environment, position: int) -> np.ndarray:
    return _run(node, environment).outputs[position].array
