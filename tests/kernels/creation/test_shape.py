import numpy as np
import pytest

from comparison import assert_like_litert
from model_builder import ModelBuilder
from movement_checks import check, ramp, refuses


@pytest.mark.parametrize("shape", [[], [3], [2, 0, 4]])
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_shape_and_rank(shape, dtype):
    check("SHAPE", [ramp(*shape)], np.array(shape, dtype), "ShapeOptions", out_type=dtype)
    check("RANK", [ramp(*shape)], np.int32(len(shape)), like="litert")


def test_shape_arithmetic_follows_the_input():
    graph = ModelBuilder()
    source, result = graph.input([1, 2, 3], signature=[-1, 2, 3]), graph.tensor([1, 6])
    shape, batch, wanted = (graph.tensor(lengths, "int32") for lengths in ([3], [], [2]))
    bounds = [graph.constant([bound]) for bound in (0, 1, 1)]
    graph.operator("SHAPE", [source], [shape], "ShapeOptions", out_type="int32")
    graph.operator(
        "STRIDED_SLICE", [shape, *bounds], [batch], "StridedSliceOptions", shrink_axis_mask=1
    )
    graph.operator("PACK", [batch, graph.constant(6)], [wanted], "PackOptions", values_count=2)
    graph.operator("RESHAPE", [source, wanted], [result])
    graph.outputs(result, shape)
    assert_like_litert(graph.build(), *([ramp(batch, 2, 3)] for batch in (1, 4, 2, 4)))


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [([2, 1, 3], [5, 1], [2, 5, 3]), ([1], [4, 0], [4, 0]), ([], [7], [7])],
)
@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_broadcast_args(first, second, both, dtype):
    inputs = [np.array(first, dtype), np.array(second, dtype)]
    check("BROADCAST_ARGS", inputs, np.array(both, dtype), like="litert" if first else None)


def test_broadcast_args_refuses_shapes_that_clash():
    inputs, message = [np.int32([2, 3]), [2]], "the shapes [2, 3] and [2] do not broadcast"
    refuses(message, "BROADCAST_ARGS", inputs, outputs=["int32"])
