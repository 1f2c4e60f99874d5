"""Lets a float layer add a residual and clamp, as it stores its sums."""

from circlet.graph import Context, Graph, Node

_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")


def absorb_epilogues(graph: Graph, context: Context) -> None:
    # The later of two layers takes their sum, so that the other's result is there in time.
    for layer in reversed(graph.nodes):
        while "clamp" in layer.accepts and "clamp" not in layer.attributes:
            follower = graph.only_consumer(layer.output)
            if not follower or not (merged := _merge(layer, follower)):
                break
            if not _can_wait(graph, layer, follower):
                break
            graph.replace([layer, follower], [layer := merged])


def _merge(layer: Node, follower: Node) -> Node | None:
    if follower.name in _CLAMPS:
        return layer.absorbing([follower], layer.slots, follower.outputs, clamp=follower.name)
    if follower.name != "ADD" or "residual" not in layer.accepts or "residual" in layer.attributes:
        return None
    others = [tensor for tensor in follower.inputs if tensor is not layer.output]
    activation = follower.options.fused_activation_function
    if [tensor.shape for tensor in others] != [layer.output.shape]:
        return None
    if activation not in ("NONE", *_CLAMPS):
        return None
    clamp = {} if activation == "NONE" else {"clamp": activation}
    slots = [*layer.slots, *[None] * (layer.kernel.inputs[1] - len(layer.slots)), *others]
    return layer.absorbing([follower], slots, follower.outputs, residual=others[0], **clamp)


def _can_wait(graph: Graph, layer: Node, follower: Node) -> bool:
    """Whether running as late as the follower changes no result, and needs no more memory."""
    if graph.runs_just_before(layer, follower):
        return True
    inputs = [tensor for tensor in layer.inputs if not tensor.is_constant]
    is_small = sum(tensor.size for tensor in inputs) <= layer.output.size
    return is_small and not any(tensor.is_state for tensor in inputs)
