"""Lets a loop that fills a tensor list run natively.

TensorFlow reserves a list before the shape of its items is known. The first turn would then change
that shape, which a loop on the tape cannot do. So the list gets its shape just before the loop,
if that has a turn, and if the turn cannot tell.
"""

from circlet.graph import Context, Graph


def size_lists_before_loops(graph: Graph, context: Context) -> None:
    for loop in graph.nodes:
        if loop.name != "WHILE" or not loop.callees:
            continue
        if places := [place for place, tensor in enumerate(loop.inputs) if tensor.spec.is_list]:
            sized = {place: loop.inputs[place].derived(()).blank() for place in places}
            condition, body = loop.callees
            attributes = {"places": places, "condition": condition, "body": body}
            sizing = context.create(
                "SIZE_LISTS", loop.inputs, [*sized.values()], [loop], **attributes
            )
            inputs = [sized.get(place, tensor) for place, tensor in enumerate(loop.inputs)]
            graph.replace([loop], [sizing, loop.on(inputs, loop.outputs)])
