"""Each way in which a file can be wrong, with its message."""

import contextlib
import gzip
import io
import json
import random
import re
import struct
import tarfile
import zipfile

import numpy as np
import pytest

from circlet import CircletError, ModelError, UnsupportedError
from circlet.model import load_model
from circlet_schema import objects as schema
from model_builder import ModelBuilder, serialize
from model_samples import dense_layer, edited, sparse_model

X, WEIGHTS, Y = (f"subgraphs.0.tensors.{index}" for index in range(3))
OPERATOR = "subgraphs.0.operators.0"
LEVEL = f"{X}.sparsity.dimMetadata"


def refused(message, error=ModelError):
    return pytest.raises(error, match=re.escape(message))


def zipped(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("model.tflite", content)
    return file.getvalue()


def strings():
    graph = ModelBuilder()
    graph.outputs(graph.constant([b"a", b"bc"]))
    return graph


def blockwise():
    graph = ModelBuilder()
    graph.outputs(graph.constant(np.ones((2, 4)), "int4", 2, scale=np.ones((2, 2))))
    return graph


def sparse():
    return sparse_model(np.eye(4, dtype=np.float32), [0, 1, 2], {1: 2}, [1])


def branching():
    graph = ModelBuilder()
    branch = graph.subgraph()
    graph.operator("CALL_ONCE", [], [], "CallOnceOptions", init_subgraph_index=branch)
    graph.operator("STABLEHLO_CASE", [], [], "StablehloCaseOptions", branch_subgraph_indices=[1])
    branch.operator("CALL", [], [], "CallOptions", subgraph=graph.subgraph())
    return graph


FOREIGN_FILES = {
    "empty": b"",
    "filled with zeros": bytes(5000),
    "truncated: it has 3 bytes": b"\x1c\0\0",
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\r\noid sha256:00\r\n",
    "an HTML page": b"\xef\xbb\xbf\n<!DOCTYPE html><html></html>",
    "an XML document": b'<?xml version="1.0"?><Error/>',
    "a JSON document": b'{"error": "not found"}',
    "a gzip archive": gzip.compress(b"model", mtime=0),
    "a zip archive": zipped(b"model"),
    "a tar archive": tarfile.TarInfo("model.tflite").tobuf(),
    "an HDF5 file": b"\x89HDF\r\n\x1a\n\0\0",
    "a protocol buffer, such as an ONNX model": b"\x08\x07\x12\x07pytorch",
    "of an unknown kind: bytes 4 to 8 are b'TFL2'": b"\x1c\0\0\0TFL2",
}

FAULTS = [
    (dense_layer, "subgraphs", [], "the model has no subgraph"),
    (dense_layer, "subgraphs.0.inputs", [3], "a graph input is tensor 3, but the number of"),
    (dense_layer, "subgraphs.0.inputs", [0, 0], "tensor 0 ('x') is an input, and already an input"),
    (dense_layer, "subgraphs.0.inputs", [], "(FULLY_CONNECTED) reads tensor 0 ('x'), which is no"),
    (dense_layer, "subgraphs.0.outputs", [-1], "a graph output is tensor -1"),
    (dense_layer, "subgraphs.0.operators", [], "the output tensor 2 ('y') is never written"),
    (dense_layer, "operatorCodes", [schema.OperatorCodeT(32)], "a custom operator has no name"),
    (dense_layer, "metadata.0.buffer", 9, "the metadata 'note' is buffer 9"),
    (dense_layer, "signatureDefs.0.subgraphIndex", 1, "signature 'main': its graph is subgraph 1"),
    (dense_layer, "signatureDefs.0.inputs.0.tensorIndex", 7, "'main': an input is tensor 7"),
    (dense_layer, "buffers.1.offset", 1 << 63, "the data stored after the flatbuffer should be"),
    (dense_layer, f"{OPERATOR}.opcodeIndex", 1, "operator 0 is operator code 1"),
    (dense_layer, f"{OPERATOR}.inputs", [0, -2], "0 (FULLY_CONNECTED): an input is tensor -2"),
    (dense_layer, f"{OPERATOR}.inputs", [2], "reads tensor 2 ('y')"),
    (dense_layer, f"{OPERATOR}.outputs", [-1], "an output is tensor -1"),
    (dense_layer, f"{OPERATOR}.outputs", [0], "writes tensor 0 ('x'), which is already an input"),
    (dense_layer, f"{OPERATOR}.outputs", [1], "writes tensor 1 ('weights'), which is a constant"),
    (dense_layer, f"{OPERATOR}.outputs", [2, 2], "which is already an output of operator 0"),
    (dense_layer, f"{OPERATOR}.intermediates", [3], "an intermediate is tensor 3"),
    (dense_layer, f"{OPERATOR}.builtinOptions.weightsFormat", 9, "the option weights_format is 9"),
    (dense_layer, f"{X}.shape", [-1, 4], "the shape [-1, 4] has a negative dimension"),
    (dense_layer, f"{X}.shape", [0, *[1 << 30] * 3], "more elements than memory can address"),
    (dense_layer, f"{X}.type", 99, "tensor 0 ('x'): element type 99 does not exist"),
    (dense_layer, f"{X}.quantization.scale", [np.nan], "finite and above 0, but is nan"),
    (dense_layer, f"{X}.quantization.scale", [np.inf], "finite and above 0, but is inf"),
    (dense_layer, f"{X}.quantization.zeroPoint", [128], "128 is outside the range of int8"),
    (dense_layer, f"{Y}.quantization.scale", [0], "tensor 2 ('y'): a scale must be finite"),
    (dense_layer, f"{WEIGHTS}.buffer", 9, "its data is buffer 9, but the number of buffers is 3"),
    (dense_layer, f"{WEIGHTS}.shape", [2, 5], "10 int8 values take 10 bytes, but the buffer has 8"),
    (dense_layer, f"{WEIGHTS}.shape", [2, 3], "6 int8 values take 6 bytes, but the buffer has 8"),
    (dense_layer, f"{WEIGHTS}.type", 13, "a resource cannot be a constant"),
    (dense_layer, f"{WEIGHTS}.quantization.scale", [1, -1], "but is -1.0"),
    (dense_layer, f"{WEIGHTS}.quantization.zeroPoint", [0] * 3, "3 zero points for 2 scales"),
    (dense_layer, f"{WEIGHTS}.quantization.quantizedDimension", 1, "2 scales for the 4 channels"),
    (dense_layer, f"{WEIGHTS}.quantization.quantizedDimension", 2, "axis is 2, but the rank is 2"),
    (strings, f"{X}.shape", [1], "the shape holds 1 strings, but the buffer holds 2"),
    (strings, f"{X}.shape", [9], "9 strings need a header of 44 bytes, but the buffer has 19"),
    (strings, "buffers.1.data", struct.pack("<5i", 2, 16, 17, 21, 0), "within bytes 16 to 20"),
    (strings, "buffers.1.data", struct.pack("<5i", 2, 16, 19, 17, 0), "offsets must rise"),
    (blockwise, f"{WEIGHTS}.quantization.details.blockSize", 3, "blocks of 3 do not fill"),
    (blockwise, f"{WEIGHTS}.quantization.details.blockSize", 4, "4 scales for 2 blocks"),
    (blockwise, f"{WEIGHTS}.quantization.details.scales", 5, "of the scales is tensor 5"),
    (blockwise, f"{WEIGHTS}.quantization.details.scales", 1, "must be constant floats"),
    (blockwise, f"{WEIGHTS}.quantization.details.zeroPoints", 1, "8 zero points for 4 blocks"),
    (sparse, f"{X}.sparsity.traversalOrder", [0, 1, 1], "the traversal order [0, 1, 1]"),
    (sparse, f"{X}.sparsity.blockMap", [2], "the block map [2] must name distinct axes below 2"),
    (sparse, f"{LEVEL}.0.format", 2, "sparse format 2 does not exist"),
    (sparse, f"{LEVEL}.0.denseSize", 5, "has size 5, but its axis has 4"),
    (sparse, f"{LEVEL}.2.denseSize", 0, "sparse blocks of 0 do not fill axis 1"),
    (sparse, f"{LEVEL}.1.arrayIndices", None, "lacks segments or indices"),
    (sparse, f"{LEVEL}.1.arrayIndices.values", [0, 0, 1, 2], "index 2 is outside an axis of 2"),
    (sparse, f"{LEVEL}.1.arraySegments.values", [0, 2, 1, 3, 4], "bounds that rise from 0 to 4"),
    (sparse, "buffers.1.data", bytes(4), "8 float32 values take 32 bytes, but the buffer has 4"),
    (branching, f"{OPERATOR}.builtinOptions.initSubgraphIndex", 3, "(CALL_ONCE) is subgraph 3"),
    (branching, f"{OPERATOR}.builtinOptions.initSubgraphIndex", 0, "calls itself: 0 -> 0"),
    (branching, "subgraphs.1.operators.0.builtinOptions.subgraph", 0, "itself: 0 -> 1 -> 0"),
    (
        branching,
        "subgraphs.0.operators.1.builtinOptions2.branchSubgraphIndices",
        [1, -1],
        "graph -1",
    ),
    (branching, "subgraphs.2.outputs", [0], "subgraph 2: a graph output is tensor 0"),
]


@pytest.mark.parametrize("description", FOREIGN_FILES)
def test_foreign_files(description):
    with refused(f"not a Circle or TFLite model: the file is {description}"):
        load_model(FOREIGN_FILES[description])


def test_unreadable_sources(tmp_path):
    with refused("absent.tflite: cannot read the model: No such file"):
        load_model(tmp_path / "absent.tflite")
    for path in (tmp_path, "nul\0byte"):
        with refused("cannot read the model"):
            load_model(path)
    with refused("expected a path or bytes, got int"):
        load_model(3)


@pytest.mark.parametrize(("sample", "path", "value", "message"), FAULTS)
def test_faults(sample, path, value, message):
    load_model(sample().build())
    with refused(message):
        load_model(edited(sample(), {path: value}))


@pytest.mark.parametrize(
    ("sample", "shape", "message"),
    [
        (dense_layer, [1] * 33, "the rank is 33; the limit rank is 32"),
        (sparse, [1 << 20, 1 << 20], "the limit sparse_elements is 268,435,456"),
    ],
)
def test_limits(sample, shape, message):
    with refused(message, UnsupportedError):
        load_model(edited(sample(), {f"{X}.shape": shape}))


def test_a_file_cut_anywhere_is_called_truncated():
    content = dense_layer().build()
    for size in range(1, len(content.rstrip(b"\0"))):
        with refused("truncated"):
            load_model(content[:size])


class Shared:
    """A table that is written once, however often it is listed."""

    def __init__(self, table):
        self.table, self.offset = table, None

    def Pack(self, builder):
        self.offset = self.offset or self.table.Pack(builder)
        return self.offset


@pytest.mark.parametrize(
    "subgraphs",
    [
        [Shared(schema.SubGraphT([Shared(schema.TensorT())] * 1000))] * 1000,
        [schema.SubGraphT([Shared(schema.TensorT(name="n" * 10_000))] * 1000)],
        [schema.SubGraphT([Shared(schema.TensorT([5000], type=5, buffer=1))] * 1000)],
    ],
    ids=["tables", "names", "string buffers"],
)
def test_shared_offsets_buy_no_work(subgraphs):
    graph = ModelBuilder()
    graph.constant([b""] * 5000)
    model = graph.to_object()
    model.subgraphs = subgraphs
    with refused("refers to the same bytes so often"):
        load_model(serialize(model))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("sample", [dense_layer, strings, blockwise, sparse, branching])
@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_mutated_bytes_raise_only_circlet_errors(sample, format):
    generator, original, loaded = random.Random(0), sample().build(format), 0
    for _ in range(400):
        content = bytearray(original)
        for _ in range(generator.randint(1, 3)):
            value = generator.choice([0, 1, 2, 0x7F, 0x80, 0xFF, generator.randrange(256)])
            content[generator.randrange(len(content))] = value
        with contextlib.suppress(CircletError):
            read_constants(load_model(content))
            loaded += 1
    assert 0 < loaded < 400


def read_constants(model):
    for subgraph in model.subgraphs:
        for tensor in subgraph.tensors:
            if tensor.read:
                values = tensor.read()
                assert (values.shape, values.dtype) == (tensor.shape, tensor.dtype)


def test_every_valid_real_model_loads(shared):
    cases = list(shared.glob("cases/*/*/case.json"))
    assert cases
    for case in cases:
        if json.loads(case.read_text()).get("expect") != "error":
            read_constants(load_model(next(case.parent.glob("model.*"))))
