"""Lets a convolution or a max pool do the PAD before it, as part of its own padding."""

import numpy as np

from circlet.graph import Context, Graph, Node


def absorb_padding(graph: Graph, context: Context) -> None:
    for pad in graph.nodes:
        layer = graph.only_consumer(pad.output) if pad.name in ("PAD", "PADV2") else None
        if layer and "padding" in layer.accepts and (margins := _margins(pad, layer)):
            slots = [pad.inputs[0], *layer.slots[1:]]
            graph.replace(
                [pad, layer], [layer.absorbing([pad], slots, layer.outputs, padding=margins)]
            )


def _margins(pad: Node, layer: Node) -> tuple[int, int] | None:
    """Above the image and to its left, if they add nothing and only the layer's source has them."""
    source, paddings, *filler = pad.inputs
    is_source_only = layer.slots[0] is pad.output and layer.inputs.count(pad.output) == 1
    if not is_source_only or not paddings.is_constant or source.is_state or not source.size:
        return None
    batch, down, across, channels = paddings.array.astype(int).tolist()
    is_neutral = (
        _never_wins(pad, layer, down, across) if layer.name == "MAX_POOL_2D" else not filler
    )
    return (down[0], across[0]) if is_neutral and batch == channels == [0, 0] else None


def _never_wins(pad: Node, pool: Node, down: list[int], across: list[int]) -> bool:
    """Whether the filler is the lowest value, and each window has a tap in the image."""
    filler, options = pad.optional_input(2), pool.options
    if filler is None or not filler.is_constant:
        return False
    lowest = -np.inf if filler.dtype.kind == "f" else np.iinfo(filler.dtype).min
    is_narrow = max(down) < options.filter_height and max(across) < options.filter_width
    return is_narrow and bool((filler.array == lowest).all())
