"""Lets a convolution do the PAD before it, as part of its own padding."""

from circlet.graph import Context, Graph, Node


def absorb_padding(graph: Graph, context: Context) -> None:
    for pad in graph.nodes:
        layer = graph.only_consumer(pad.output) if pad.name == "PAD" else None
        if layer and "padding" in layer.accepts and (margins := _margins(pad, layer)):
            slots = [pad.inputs[0], *layer.slots[1:]]
            graph.replace(
                [pad, layer], [layer.absorbing([pad], slots, layer.outputs, padding=margins)]
            )


def _margins(pad: Node, layer: Node) -> tuple[int, int] | None:
    """Above the image and to its left, if they are real zeros that only the layer's source has."""
    source, paddings, *filler = pad.inputs
    is_source_only = layer.slots[0] is pad.output and layer.inputs.count(pad.output) == 1
    if filler or not is_source_only or not paddings.is_constant or source.is_state:
        return None
    batch, down, across, channels = paddings.array.astype(int).tolist()
    return (down[0], across[0]) if batch == channels == [0, 0] and source.size else None
