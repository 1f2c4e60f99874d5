"""tflite-micro's compressed constants, in both forms."""

import flatbuffers
import numpy as np
import pytest

import circlet
from circlet.workbench import inspect_model
from comparison import assert_gives, assert_like_micro, random_values
from model_builder import ModelBuilder
from peers import run_micro

LOOKUP, HUFFMAN, PRUNED = range(3)
SHAPE = (3, 4, 5)


def compressed(dtype, bits, axis, shape=SHAPE):
    """The packed indices, the tables, and the values that they stand for."""
    rng = np.random.default_rng(bits)
    length = 2**bits - (bits > 1)
    tables = random_values(rng, (1 if axis is None else shape[axis], length), dtype)
    indices = rng.integers(0, length, shape)
    digits = "".join(f"{index:0{bits}b}" for index in indices.flat)
    values = tables[0 if axis is None else np.indices(shape)[axis], indices]
    return np.packbits(list(map(int, digits))), tables, values


def ancillary(method, values, parameters=0, length=0, version=1):
    header = bytes([method, 1, 0, 0, version, parameters, length]).ljust(16, b"\0")
    return np.frombuffer(header + values.tobytes(), np.uint8)


def by_channel(axis, zero_points=0):
    if axis is None:
        return {}
    return {"scale": np.ones(SHAPE[axis]), "zero_point": zero_points, "axis": axis}


def decoding(*parts):
    """Each part is the two inputs, the output's type, and its details."""
    graph = ModelBuilder()
    inputs = [graph.constant(operand) for part in parts for operand in part[:2]]
    outputs = [graph.tensor(SHAPE, dtype, **details) for _, _, dtype, details in parts]
    graph.operator("TFLM_DECODE", inputs, outputs)
    graph.outputs(*outputs)
    return graph.build()


@pytest.mark.parametrize(
    ("dtype", "bits", "axis"),
    [
        *(("int8", bits, axis) for bits, axis in enumerate([None, 0, 2, 0, 2, None, 2], 1)),
        *((dtype, 3, None) for dtype in ("bool", "float32", "int16", "int64")),
        ("int32", 2, 0),
    ],
)
def test_tables_like_tflite_micro(dtype, bits, axis):
    indices, tables, values = compressed(dtype, bits, axis)
    parameters = (15 if axis is None else axis) << 4 | bits
    header = ancillary(LOOKUP, tables, parameters, tables.shape[1])
    model = decoding((indices, header, dtype, by_channel(axis)))
    assert_gives(model, [], [values], 0)
    assert_like_micro(model, [], tolerance=0)


@pytest.mark.parametrize(("axis", "scale_axis"), [(None, 0), (0, None), (0, 2), (1, 1), (2, 0)])
def test_the_tool_may_state_any_axis(axis, scale_axis):
    indices, tables, values = compressed("int8", 4, axis)
    header = ancillary(LOOKUP, tables, (15 if axis is None else axis) << 4 | 4, 15)
    assert_gives(decoding((indices, header, "int8", by_channel(scale_axis))), [], [values])


def test_layers_with_scales_by_channel_as_the_tool_compresses_them():
    tool = pytest.importorskip("tflite_micro.tensorflow.lite.micro.compression")
    rng, graph, specs = np.random.default_rng(0), ModelBuilder(), []
    x, bias = graph.input([1, 6, 6, 5], "int8", scale=0.1), graph.constant([0] * 5, scale=[1] * 5)
    for name, table, shape, axis in [
        ("CONV_2D", "Conv2DOptions", (5, 3, 3, 5), 0),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", (1, 3, 3, 5), 3),
    ]:
        values, scales = rng.integers(-7, 8, shape), rng.uniform(0.01, 0.02, 5)
        weights = graph.constant(values, "int8", scale=scales, axis=axis)
        inputs, x = [x, weights, bias], graph.tensor([1, 6, 6, 5], "int8", scale=0.1)
        fields = {"depth_multiplier": 1} if axis else {}
        graph.operator(name, inputs, [x], table, stride_h=1, stride_w=1, **fields)
        method = tool.spec.LookUpTableCompression(4, tool.spec.PerChannel(axis))
        specs.append(tool.spec.Tensor(0, weights, [method]))
    graph.outputs(x)
    model, inputs = graph.build(), [random_values(rng, (1, 6, 6, 5), "int8")]
    smaller = bytes(tool.compress(bytearray(model), specs))
    assert b"TFLM_DECODE" in smaller
    assert_gives(smaller, inputs, run_micro(model, [inputs])[0])


def test_the_first_tools_state_no_axis_and_follow_the_scales():
    parts, expected = [], []
    for axis in (None, 0, 2):
        indices, tables, values = compressed("int8", 4, axis)
        parts.append((indices, ancillary(LOOKUP, tables, 4, 15), "int8", by_channel(axis)))
        expected.append(values)
    assert_gives(decoding(*parts), [], expected)


@pytest.mark.parametrize(
    ("dtype", "details"),
    [("float32", {}), ("int8", {"scale": 1, "zero_point": 7}), ("int8", by_channel(2, range(5)))],
)
def test_pruning_like_tflite_micro(dtype, details):
    rng = np.random.default_rng(0)
    is_kept = rng.random(60) < 0.4
    values = ancillary(PRUNED, random_values(rng, is_kept.sum(), dtype))
    assert_like_micro(decoding((np.packbits(is_kept), values, dtype, details)), [], tolerance=0)


TABLE = np.int8([1, 2, 3])


@pytest.mark.parametrize(
    ("size", "header", "message"),
    [
        (15, ancillary(LOOKUP, TABLE, 0xF2, 3), "the index 3 is out of range for a table of 3"),
        (14, ancillary(LOOKUP, TABLE, 0xF2, 3), "the indices take 15 bytes, but there are 14"),
        (15, ancillary(LOOKUP, TABLE, 0x12, 3), "the tables take 12 bytes, but there are 3"),
        (15, ancillary(LOOKUP, TABLE, 0x32, 3), "along axis 3, but the rank is 3"),
        (15, ancillary(LOOKUP, TABLE, 0xF0, 3), "an index has 0 bits"),
        (15, ancillary(LOOKUP, TABLE, 0xF2, 3, version=2), "has the versions 1 and 2"),
        (15, ancillary(HUFFMAN, TABLE), "is compressed by Huffman coding"),
        (15, TABLE.view(np.uint8), "has only 3 bytes"),
        (7, ancillary(PRUNED, TABLE), "7 bytes cannot mark 60 values"),
        (8, ancillary(PRUNED, TABLE), "the values take 60 bytes, but there are 3"),
    ],
)
def test_refusals(size, header, message):
    with pytest.raises(circlet.CircletError, match=f"TFLM_DECODE.*{message}"):
        circlet.Interpreter(decoding((np.full(size, 255, np.uint8), header, "int8", {}))).run()


def metadata(tensor, buffer, bits, version=1):
    """For one tensor of the first subgraph."""
    builder = flatbuffers.Builder()

    def listing(table, slot, version=1):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(table)
        vector = builder.EndVector()
        builder.StartObject(2)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        builder.PrependUint32Slot(0, version, 1)  # the default is not written
        return builder.EndObject()

    builder.StartObject(3)
    builder.PrependInt32Slot(0, tensor, 0)
    builder.PrependUint32Slot(1, buffer, 0)
    builder.PrependUint8Slot(2, bits, 0)
    builder.Finish(listing(listing(builder.EndObject(), 0), 1, version))
    return bytes(builder.Output())


def listed_in_metadata(indices, tables, axis, *entry):
    """Tensor 1 is compressed, and buffer 1 holds its tables."""
    graph = ModelBuilder()
    graph.constant(tables)
    weights = graph.constant(indices.view(np.int8), shape=SHAPE, **by_channel(axis))
    result = graph.tensor(SHAPE, tables.dtype, **by_channel(axis))
    graph._graph.tensors[weights].type = graph._graph.tensors[result].type
    graph.operator("RESHAPE", [weights, graph.constant(SHAPE)], [result])
    graph.outputs(result)
    graph.metadata("COMPRESSION_METADATA", metadata(*entry))
    return graph.build()


@pytest.mark.parametrize(
    ("dtype", "bits", "axis"),
    [("int8", 4, None), ("int8", 3, 0), ("int16", 7, 2), ("float32", 1, None)],
)
def test_the_metadata_form(dtype, bits, axis):
    indices, tables, values = compressed(dtype, bits, axis)
    model = listed_in_metadata(indices, tables, axis, 1, 1, bits)
    assert_gives(model, [], [values], 0)
    assert inspect_model(model).tflite_micro_arena_not_modelled == ["compressed weights"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ((1, 1, 4, 2), "its version is 2, and circlet knows 1"),
        ((1, 9, 4), "a table is buffer 9, but the number of buffers is 5"),
        ((1, 1, 5), "the indices take 38 bytes, but there are 30"),
        ((1, 0, 4), "out of range for a table of 0"),
        ((7, 1, 4), "60 int8 values take 60 bytes, but the buffer has 30"),
    ],
)
def test_refusals_of_metadata(entry, message):
    indices, tables, _ = compressed("int8", 4, None)
    with pytest.raises(circlet.CircletError, match=message):
        circlet.Interpreter(listed_in_metadata(indices, tables, None, *entry)).run()
