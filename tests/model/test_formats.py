"""Both formats, the places where they collide, and what older writers left behind."""

import struct

import flatbuffers
import numpy as np
import pytest

from circlet import UnsupportedError
from circlet.model import ABSENT, UNSUPPORTED_TYPES, default_options, load_model
from circlet_schema import objects as schema
from model_builder import ModelBuilder
from model_samples import dense_layer, edited, operator_of, tensors_of

WEIGHTS = "subgraphs.0.tensors.1"


def single_operator(name, *options, **fields):
    graph = ModelBuilder()
    graph.operator(name, [graph.input([1])], [graph.tensor([1])], *options, **fields)
    return graph


@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_structure(format):
    model = load_model(dense_layer().build(format))
    (subgraph,), (signature,) = model.subgraphs, model.signatures
    x, weights, _ = subgraph.tensors
    assert (model.format, model.description) == (format, "a dense layer")
    assert model.metadata["note"] == b"hello"
    assert (subgraph.inputs, subgraph.outputs) == ((0,), (2,))
    assert subgraph.operators[0].inputs == (0, 1, ABSENT)
    assert (signature.key, signature.inputs, signature.outputs) == ("main", {"x": 0}, {"y": 2})
    assert (x.name, x.dtype, x.shape, x.shape_signature) == ("x", np.int8, (1, 4), (-1, 4))
    assert (x.quantization.scale, x.quantization.zero_point, x.read) == (0.5, 3, None)
    assert weights.quantization.scales.tolist() == [0.25, 0.5]


def test_the_identifier_decides_and_not_the_name(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(dense_layer().build("circle"))
    assert load_model(path).format == load_model(str(path)).format == "circle"


@pytest.mark.parametrize("wrap", [lambda data: data, memoryview, lambda data: np.asarray(data)])
def test_later_changes_to_the_source_do_not_reach_the_model(wrap):
    source = bytearray(dense_layer().build())
    weights = tensors_of(wrap(source))[1]
    source[:] = bytes(len(source))
    assert weights.read().tolist() == [[1] * 4] * 2


@pytest.mark.parametrize(("format", "code"), [("circle", -1), ("tflite", 20)])
def test_uint4_has_two_numbers(format, code):
    graph = ModelBuilder()
    graph.constant([15], "uint4")
    content = graph.build(format)
    assert schema.Model.GetRootAs(content).Subgraphs(0).Tensors(0).Type() == code
    assert tensors_of(content)[0].type == "uint4"


@pytest.mark.parametrize(
    ("format", "type"), [("circle", "huffman-compressed"), ("tflite", "externally stored")]
)
def test_slot_10_of_a_tensor(format, type):
    assert (
        tensors_of(edited(dense_layer(), {f"{WEIGHTS}.compressionType": 1}, format))[1].type == type
    )


@pytest.mark.parametrize(
    ("format", "tag", "type", "block_size"),
    [
        ("tflite", 2, "int4", 2),
        ("circle", 3, "int4", 2),
        ("tflite", 3, "multi-axis quantised", None),
        ("circle", 2, "int4", None),
    ],
)
def test_tags_of_quantisation_details(format, tag, type, block_size):
    graph = ModelBuilder()
    graph.constant([[1, 2]], "int4", scale=[[0.5]], block_size=2)
    tensor = tensors_of(edited(graph, {f"{WEIGHTS}.quantization.detailsType": tag}, format))[1]
    assert tensor.type == type
    assert (tensor.quantization and tensor.quantization.block_size) == block_size


def test_tflite_fields_as_litert_writes_them():
    litert = pytest.importorskip("ai_edge_litert.schema_py_generated")

    graph = single_operator("BATCH_MATMUL", "BatchMatMulOptions")
    graph.tensor([4])
    model = litert.ModelT.InitFromPackedBuf(graph.build())
    model.subgraphs[0].debugMetadataIndex = 7
    model.subgraphs[0].operators[0].builtinOptions.adjY = True
    model.subgraphs[0].tensors[2].externalBuffer = 1 << 31  # its low byte is 0
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    options = operator_of(builder.Output()).options
    assert (options.adjoint_lhs, options.adjoint_rhs) == (False, True)
    assert tensors_of(builder.Output())[2].type == "externally stored"


@pytest.mark.parametrize(
    ("byte", "word", "name"),
    [
        (0, 0, "ADD"),
        (3, 0, "CONV_2D"),
        (0, 3, "CONV_2D"),
        (127, 150, "GELU"),
        (-2, 0, "INSTANCE_NORM"),
        (-6, -6, "RMS_NORM"),
        (-1, 0, "builtin operator -1"),
        (127, 9999, "builtin operator 9999"),
    ],
)
def test_operator_codes(byte, word, name):
    changes = {"operatorCodes.0.deprecatedBuiltinCode": byte, "operatorCodes.0.builtinCode": word}
    assert operator_of(edited(dense_layer(), changes, "circle")).name == name


@pytest.mark.parametrize(
    ("name", "table", "fields"),
    [
        ("CONV_2D", "Conv2DOptions", {"padding": "VALID", "stride_w": 2, "dilation_h_factor": 3}),
        ("INSTANCE_NORM", "InstanceNormOptions", {"epsilon": 0.25}),
        ("CAST", "CastOptions", {"in_data_type": "int8", "out_data_type": "bool"}),
        ("RESHAPE", "ReshapeOptions", {"new_shape": (-1, 1)}),
        ("VAR_HANDLE", "VarHandleOptions", {"container": "", "shared_name": "größe"}),
        ("STABLEHLO_DOT_GENERAL", "StablehloDotGeneralOptions", {"precision_config": ("HIGH",)}),
        ("STABLEHLO_CUSTOM_CALL", "StablehloCustomCallOptions", {"custom_attributes": b"\0\xff"}),
    ],
)
def test_options(name, table, fields):
    options = operator_of(single_operator(name, table, **fields).build("circle")).options
    assert vars(options) == vars(default_options(table)) | fields


def test_default_options():
    convolution = default_options("Conv2DOptions")
    assert (convolution.padding, convolution.stride_w, convolution.dilation_w_factor) == (
        "SAME",
        0,
        1,
    )
    assert default_options("AddOptions").pot_scale_int16 is True
    assert default_options("UniqueOptions").idx_out_type == "int32"
    assert default_options("ReshapeOptions").new_shape == ()


def test_options_of_a_later_schema_are_left_out():
    content = edited(dense_layer(), {"subgraphs.0.operators.0.builtinOptionsType": 200})
    assert operator_of(content).options is None


def test_data_after_the_flatbuffer():
    graph = single_operator("Mine")
    graph.constant([0, 0])
    changes = {
        "buffers.1.data": None,
        "buffers.1.offset": 1001,
        "buffers.1.size": 8,
        "subgraphs.0.operators.0.largeCustomOptionsOffset": 1009,
        "subgraphs.0.operators.0.largeCustomOptionsSize": 5,
    }
    content = edited(graph, changes).ljust(1001, b"\0") + struct.pack("<2i", 7, -8) + b"large"
    values, operator = tensors_of(content)[2].read(), operator_of(content)
    assert values.tolist() == [7, -8]
    assert values.flags.aligned
    assert (operator.name, operator.is_custom, operator.custom_options) == ("Mine", True, b"large")


@pytest.mark.parametrize("type", ["mxfp4", "ggml_q4_0", "float8_e5m2", "variant"])
def test_types_that_cannot_be_held_still_load(type):
    code = getattr(schema.TensorType, type.upper())
    tensor = tensors_of(edited(dense_layer(), {f"{WEIGHTS}.type": code}))[1]
    assert (tensor.type, tensor.dtype) == (type, object)
    with pytest.raises(UnsupportedError, match=UNSUPPORTED_TYPES[type]):
        tensor.read()


def test_quantisation_as_converters_leave_it():
    graph = ModelBuilder()
    bias = graph.constant([1, 2], scale=[0.5, 0.25], axis=3)
    dead_channel = graph.constant([[0], [1]], "int8", scale=[0, 0.5])
    real = graph.input([1], scale=0.5)
    no_scales = graph.input([1], "int8", scale=[])
    indices = graph.input([1], "int32", scale=0)
    unused = graph.tensor([1], "int8", scale=0)
    graph.outputs(bias, dead_channel)
    tensors = tensors_of(graph.build())
    assert tensors[bias].quantization.axis == 0
    assert tensors[dead_channel].quantization.scales.tolist() == [0, 0.5]
    assert [tensors[k].quantization for k in (real, no_scales, indices, unused)] == [None] * 4


@pytest.mark.parametrize(("stored", "expected"), [(None, [0, 0]), ([5], [5, 5]), ([1, 2], [1, 2])])
def test_zero_points_are_spread_over_the_channels(stored, expected):
    content = edited(dense_layer(), {f"{WEIGHTS}.quantization.zeroPoint": stored})
    assert tensors_of(content)[1].quantization.zero_points.tolist() == expected


def test_tensors_that_need_no_writer():
    graph = ModelBuilder()
    empty, state = graph.tensor([0, 3]), graph.tensor([2], variable=True)
    graph.operator("CONCATENATION", [empty, state], [state])
    graph.outputs(state, state)
    tensors = tensors_of(edited(graph, {"buffers": None}))
    assert tensors[empty].read().shape == (0, 3)
    assert (tensors[state].is_variable, tensors[state].read) == (True, None)


def test_an_input_with_a_buffer_is_an_input():
    assert tensors_of(edited(dense_layer(), {"subgraphs.0.inputs": [0, 1]}))[1].read is None


def test_a_signature_left_over_from_before_a_cut_is_dropped():
    assert load_model(edited(dense_layer(), {"subgraphs.0.outputs": [0]})).signatures == ()
