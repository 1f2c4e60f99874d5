"""TensorFlow's tensor lists. A list is a dense tensor, with its items along axis 0.

An item that was never set is zeros. Until something fixes the shape of the items, a list is blank:
it has the shape [length, 0].
"""

from functools import partial

import numpy as np

from circlet.errors import DeclarationError, UnsupportedError
from circlet.graph import Graph
from circlet.kernels.checks import (
    integer_of,
    require,
    require_least_rank,
    require_rank,
    require_type,
    shape_in,
)
from circlet.kernels.control.subgraphs import result_shapes
from circlet.kernels.delegation import configure_builtin, stand_in
from circlet.kernels.element_types import FIXED_SIZE, INDICES
from circlet.kernels.indexing.gather import execute_kernel_gather
from circlet.kernels.movement.set_item import set_item
from circlet.kernels.movement.views import fill
from circlet.kernels.option_map import OptionMap
from circlet.model import Shape
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.recorder import Calls
from circlet.runtime.registry import MANY, execute_kernel_nothing

_BLANK = (0,)


def declare_kernel_list(op: Node, context: Context) -> None:
    """The loader has made all the lists and items of one operator agree in type."""
    takes_list, gives_list = op.name not in _MAKERS, op.name not in _READERS
    for tensor in [op.inputs[0]] * takes_list + [op.output] * gives_list:
        if not tensor.spec.is_list:
            raise DeclarationError(f"{tensor} is {tensor.type}, expected a list")


def configure_kernel_list_reserve(op: Node, context: Context) -> None:
    length = 0 if op.name == "FlexEmptyTensorList" else integer_of(context, op.inputs[1])
    shape = _stated_shape(context, op.inputs[0])
    _make_zeros(op.output, (length, *(_BLANK if shape is None else shape)))


def configure_kernel_list_from_tensor(op: Node, context: Context) -> None:
    require_least_rank(source := op.inputs[0], 1)
    op.output.shape, op.prepared = source.shape, source
    context.alias(op.output, source)


def configure_kernel_list_stack(op: Node, context: Context) -> None:
    items = op.prepared = _filled(context, *op.inputs)
    expected = OptionMap(op.operator).integer("num_elements", -1, default=-1)
    require(expected in (-1, items.shape[0]), f"it has {items.shape[0]} items, not {expected}")
    op.output.shape = items.shape
    if items is op.inputs[0]:
        context.alias(op.output, items)


def execute_kernel_list_copy(op: Node, recorder: Recorder) -> None:
    recorder.copy(op.output.array, op.prepared.array)


def configure_kernel_list_length(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.make_constant(np.array(op.inputs[0].shape[0]))


def configure_kernel_list_get(op: Node, context: Context) -> None:
    items, indices, shape = op.inputs
    require_rank(indices, int(op.name == "FlexTensorListGather"))
    op.prepared = configure_builtin(
        op, context, "GATHER", [_filled(context, items, shape), indices], {}
    )


def execute_kernel_list_get(op: Node, recorder: Recorder) -> None:
    execute_kernel_gather(op.prepared, recorder)


def configure_kernel_list_set_item(op: Node, context: Context) -> None:
    items, index, item = op.inputs
    require_type(index, INDICES)
    require_rank(index, 0)
    length = items.shape[0]
    if OptionMap(op.operator).flag("resize_if_index_out_of_bounds"):
        length = max(length, integer_of(context, index) + 1)
    require(length, f"{items} is an empty list, so no item of it can be set")
    _require_fit(items, item)
    op.output.shape = length, *item.shape
    if op.output.shape == items.shape:
        context.overwrite(op.output, items)


def execute_kernel_list_set_item(op: Node, recorder: Recorder) -> None:
    (_, index, item), result = op.inputs, op.output.array
    execute_kernel_list_resize(op, recorder)
    set_item(recorder, result, index.array, item.array[None])


def configure_kernel_list_push_back(op: Node, context: Context) -> None:
    items, item = op.inputs
    _require_fit(items, item)
    op.output.shape = items.shape[0] + 1, *item.shape


def execute_kernel_list_push_back(op: Node, recorder: Recorder) -> None:
    execute_kernel_list_resize(op, recorder)
    recorder.copy(op.output.array[-1, ...], op.inputs[1].array)


def configure_kernel_list_pop_back(op: Node, context: Context) -> None:
    require(op.inputs[0].shape[0], f"{op.inputs[0]} is an empty list, so it has no last item")
    op.prepared = _filled(context, *op.inputs)
    (rest, last), (length, *shape) = op.outputs, op.prepared.shape
    rest.shape, last.shape = (length - 1, *shape), shape


def execute_kernel_list_pop_back(op: Node, recorder: Recorder) -> None:
    (rest, last), items = op.outputs, op.prepared.array
    recorder.copy(rest.array, items[:-1])
    recorder.copy(last.array, items[-1, ...])


def configure_kernel_list_resize(op: Node, context: Context) -> None:
    items, length = op.inputs
    op.output.shape = integer_of(context, length), *items.shape[1:]


def execute_kernel_list_resize(op: Node, recorder: Recorder) -> None:
    _resize(recorder, op.output, op.inputs[0])


def configure_kernel_size_lists(op: Node, context: Context) -> None:
    """Its inputs are a loop's. A blank list among them gets the shape that a turn would give it.

    Without a turn it must stay blank. So where data decides that, the run asks the condition.
    """
    lists = [op.inputs[place] for place in op.attributes["places"]]
    shapes = blank_shapes = [items.shape for items in lists]
    if any(map(_is_blank, lists)):
        test = context.infer_region(op.attributes["condition"], op.inputs)
        if test and all(node.kernel.is_pure for node in test.nodes):  # it may run once more
            verdict = test.outputs[0]
            if not verdict.is_constant or verdict.array.any():
                shapes = _shapes_after_a_turn(op, context, test)
            if not verdict.is_constant and shapes != blank_shapes:
                op.prepared = shapes
    for items, output, shape in zip(lists, op.outputs, shapes, strict=True):
        output.shape = shape
        if shape == items.shape:
            context.alias(output, items)
        elif op.prepared:
            output.forget_shape()


def execute_kernel_size_lists(op: Node, recorder: Recorder) -> None:
    lists = [op.inputs[place] for place in op.attributes["places"]]
    if op.prepared is None:
        for items, output in zip(lists, op.outputs, strict=True):
            _resize(recorder, output, items)
        return
    condition, arguments = op.attributes["condition"], [tensor.array for tensor in op.inputs]
    unsized = [items.array for items in lists]
    sized = [
        array if array.shape == shape else np.broadcast_to(np.zeros((), array.dtype), shape)
        for array, shape in zip(unsized, op.prepared, strict=True)
    ]

    def choose() -> Calls:
        [verdict] = yield condition, arguments
        return sized if verdict.any() else unsized

    recorder.invoke(op, choose)


def _shapes_after_a_turn(op: Node, context: Context, test: Graph) -> list[Shape]:
    """Of the lists that can have theirs before it, unnoticed. The others keep their own."""
    turn = context.infer_region(op.attributes["body"], op.inputs)
    shapes = []
    for place in op.attributes["places"]:
        items, shape = op.inputs[place], turn and result_shapes(turn)[place]
        if turn and shape and _is_blank(items) and shape[0] == items.shape[0]:
            is_unnoticed = all(_only_fills(each, place, shape) for each in (test, turn))
            shapes.append(shape if is_unnoticed else items.shape)
        else:
            shapes.append(items.shape)
    return shapes


def _only_fills(graph: Graph, place: int, shape: Shape) -> bool:
    """Whether it does the same with zeros of this shape as with the blank list at this input."""
    items = graph.inputs[place]
    for node in graph.consumers(items):
        if node.name == "SIZE_LISTS":
            pairs = zip(node.attributes["places"], node.outputs, strict=True)
            results = [output for position, output in pairs if node.inputs[position] is items]
        elif node.name == "FlexTensorListSetItem":
            results = node.outputs
        elif node.name == "FlexTensorListLength":
            continue
        else:
            return False
        if not all(each.has_shape and each.shape[1:] == shape[1:] for each in results):
            return False
    return not graph.is_output(items)


def _is_blank(items: Tensor) -> bool:
    return items.shape[1:] == _BLANK


def _stated_shape(context: Context, stated: Tensor) -> Shape | None:
    """None if it is open: -1 stands for any size, and as a scalar for any rank."""
    require_rank(stated, 0, 1)
    sizes = shape_in(context, stated)
    return tuple(sizes) if stated.rank and min(sizes, default=0) >= 0 else None


def _filled(context: Context, items: Tensor, stated: Tensor) -> Tensor:
    """The list, or for a blank one as many zeros of the stated shape."""
    if not _is_blank(items):
        return items
    shape = _stated_shape(context, stated)
    if shape is None:  # in a single open axis, the items may really be empty
        require(stated.shape == (1,), f"no item of {items} is set, and their shape is not stated")
        return items
    zeros = stand_in(items, (items.shape[0], *shape), None)
    _make_zeros(zeros, zeros.shape)
    return zeros


def _make_zeros(items: Tensor, shape: Shape) -> None:
    items.shape = shape
    items.make_lazy_constant(shape, partial(np.zeros, shape, items.dtype))


def _require_fit(items: Tensor, item: Tensor) -> None:
    if items.shape[0] and not _is_blank(items) and items.shape[1:] != item.shape:
        raise UnsupportedError(
            f"{item} has shape {list(item.shape)}, but the items of a list must all have one "
            f"shape, here {list(items.shape[1:])}"
        )


def _resize(recorder: Recorder, target: Tensor, source: Tensor) -> None:
    """Keeps the items that both have. The others are zeros."""
    kept = min(target.shape[0], source.shape[0]) if target.shape[1:] == source.shape[1:] else 0
    if kept:
        recorder.copy(target.array[:kept], source.array[:kept])
    fill(recorder, target.array[kept:], np.zeros((), target.dtype))


_MAKERS = ("FlexEmptyTensorList", "FlexTensorListReserve", "FlexTensorListFromTensor")
_READERS = tuple(f"FlexTensorList{verb}" for verb in ("Gather", "GetItem", "Length", "Stack"))
_register = partial(register, types=FIXED_SIZE, inputs=2, declare=declare_kernel_list)
for _name in _MAKERS[:2]:
    _register(_name, configure_kernel_list_reserve, execute_kernel_nothing, typed_by=None)
for _name in _READERS[:2]:
    _register(_name, configure_kernel_list_get, execute_kernel_list_get, inputs=3)
_register("FlexTensorListFromTensor", configure_kernel_list_from_tensor, execute_kernel_list_copy)
_register("FlexTensorListLength", configure_kernel_list_length, execute_kernel_nothing, inputs=1)
_register(
    "FlexTensorListPopBack", configure_kernel_list_pop_back, execute_kernel_list_pop_back, outputs=2
)
_register("FlexTensorListPushBack", configure_kernel_list_push_back, execute_kernel_list_push_back)
_register("FlexTensorListResize", configure_kernel_list_resize, execute_kernel_list_resize)
_register(
    "FlexTensorListSetItem", configure_kernel_list_set_item, execute_kernel_list_set_item, inputs=3
)
_register("FlexTensorListStack", configure_kernel_list_stack, execute_kernel_list_copy)
register(
    "SIZE_LISTS",
    configure_kernel_size_lists,
    execute_kernel_size_lists,
    inputs=(1, MANY),
    outputs=(1, MANY),
    is_pure=False,  # as its loop
    is_internal=True,
)
