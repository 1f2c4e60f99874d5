"""What the writer makes is read back by LiteRT's bindings and by the standard library."""

import io
import struct
import zipfile

import flatbuffers
import numpy as np
import pytest

from circlet import UnsupportedError
from circlet.model import load_model
from circlet.model.writer import write_model
from circlet_schema import objects as schema
from locations import DIGITS, FIXTURES
from model_builder import ModelBuilder, serialize
from model_samples import dense_layer, edited
from peers import run_litert, run_micro

litert = pytest.importorskip("ai_edge_litert.schema_py_generated")
X = [[np.array([[5, -7, 90, 1]], np.int8)]]


def rewritten(content, **changes):
    return write_model(load_model(content), **changes)


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    if hasattr(value, "__dict__"):
        return {name: plain(member) for name, member in vars(value).items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def fields(content, bindings=litert):
    return plain(bindings.ModelT.InitFromPackedBuf(content, 0))


def with_field(monkeypatch, table, slots, write, format="tflite"):
    """The dense layer, with one more field in each table of a kind."""
    end = getattr(schema, f"{table}End")

    def amended(builder):
        builder.current_vtable += [0] * (slots - len(builder.current_vtable))
        write(builder)
        return end(builder)

    with monkeypatch.context() as patch:
        patch.setattr(schema, f"{table}End", amended)
        return dense_layer().build(format)


def test_every_field_of_real_models_survives():
    for path in [*DIGITS.glob("digits*"), *FIXTURES.glob("*/model.*")]:
        content, bindings = path.read_bytes(), litert if path.suffix == ".tflite" else schema
        copy = rewritten(content)
        assert copy[4:8] == content[4:8]
        assert fields(copy, bindings) == fields(content, bindings), path


def test_metadata_and_ranges_are_all_that_changes():
    content = dense_layer().build()
    copy = rewritten(content, metadata={"plan": b"abcd"}, ranges={(0, 2): (-1.5, 2.0)})
    expected = fields(content)
    expected["metadata"].append({"name": b"plan", "buffer": len(expected["buffers"])})
    expected["buffers"].append({"data": list(b"abcd"), "offset": 0, "size": 0})
    expected["subgraphs"][0]["tensors"][2]["quantization"] |= {"min": [-1.5], "max": [2.0]}
    assert fields(copy) == expected
    np.testing.assert_equal(run_micro(copy, X), run_micro(content, X))


def test_an_entry_is_replaced_without_garbage_but_never_over_weights():
    content = dense_layer().build()
    copy = rewritten(content, metadata={"note": b"other"})
    assert load_model(copy).metadata["note"] == b"other" and b"hello" not in copy
    shared = rewritten(edited(dense_layer(), {"metadata.0.buffer": 1}), metadata={"note": b"x"})
    np.testing.assert_equal(run_litert(shared, X), run_litert(content, X))


def test_weights_are_aligned_and_shared_bytes_stay_shared():
    graph = ModelBuilder()
    constants = [graph.constant(np.ones(size, np.int8)) for size in (1001, 1001, 3)]
    graph.outputs(*constants)
    content = bytearray(graph.build())
    first, second = (schema.Model.GetRootAs(content).Buffers(k)._tab for k in (1, 2))
    place = second.Pos + second.Offset(4)
    struct.pack_into("<I", content, place, first.Vector(first.Offset(4)) - 4 - place)
    root = litert.Model.GetRootAs(rewritten(content), 0)
    starts = [(table := root.Buffers(k)._tab).Vector(table.Offset(4)) for k in (1, 2, 3)]
    assert starts[0] == starts[1] and not any(start % 16 for start in starts)


def test_tflite_keeps_its_own_meanings(monkeypatch):
    graph = ModelBuilder()
    graph.outputs(graph.constant(np.ones((2, 32)), "int4", block_size=32, scale=[[1], [2]]))
    [tensor] = fields(rewritten(graph.build()))["subgraphs"][0]["tensors"][-1:]
    assert tensor["quantization"]["details"]["blockSize"] == 32
    content = with_field(monkeypatch, "SubGraph", 7, lambda b: b.PrependInt32Slot(5, 700, -1))
    assert fields(rewritten(content))["subgraphs"][0]["debugMetadataIndex"] == 700


def test_retired_fields_survive(monkeypatch):
    content = with_field(monkeypatch, "SubGraph", 7, lambda b: b.PrependInt8Slot(5, 1, 0), "circle")
    table = schema.Model.GetRootAs(rewritten(content)).Subgraphs(0)._tab
    assert table.GetSlot(4 + 2 * 5, 0, flatbuffers.number_types.Int8Flags) == 1

    def tag(builder):  # the same string as the key
        key = builder.current_vtable[2]
        [distance] = struct.unpack_from("<I", builder.Bytes, len(builder.Bytes) - key)
        builder.PrependUOffsetTRelativeSlot(3, key - distance, 0)

    copy = rewritten(with_field(monkeypatch, "SignatureDef", 5, tag))
    table = schema.Model.GetRootAs(copy).SignatureDefs(0)._tab
    assert table.String(table.Pos + table.Offset(4 + 2 * 3)) == b"main"


def test_data_after_the_flatbuffer_and_associated_files_survive():
    weights, stop = np.arange(8, dtype=np.int8).tobytes(), 2048
    changes = {"buffers.1.data": None, "buffers.1.offset": stop, "buffers.1.size": 8}
    file = io.BytesIO(edited(dense_layer(), changes).ljust(stop, b"\0") + weights + b"trailer")
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("labels.txt", "no\nyes\n")
    copy = rewritten(file.getvalue(), metadata={"long": bytes(3001)})
    np.testing.assert_equal(run_litert(copy, X), run_litert(file.getvalue(), X))
    assert copy.index(weights + b"trailer") % 64 == 0
    assert zipfile.ZipFile(io.BytesIO(copy)).read("labels.txt") == b"no\nyes\n"
    # Readers in C take the directory's offset as it stands.
    assert struct.unpack("<I", copy[-6:-2]) == (copy.index(b"PK\1\2"),)


def test_an_unknown_trailer_survives():
    assert rewritten(dense_layer().build() + b"signed").endswith(b"signed")


@pytest.mark.parametrize("table", ["Model", "Tensor", "FullyConnectedOptions", "TensorMap"])
def test_a_field_of_a_newer_schema_is_refused(monkeypatch, table):
    content = with_field(monkeypatch, table, 20, lambda b: b.PrependInt32Slot(19, 1, 0))
    with pytest.raises(UnsupportedError, match=f"without loss: {table} has a field in slot 19"):
        rewritten(content)


def test_options_of_a_newer_schema_are_refused():
    model = dense_layer().to_object()
    model.subgraphs[0].operators[0].builtinOptionsType = 200
    with pytest.raises(UnsupportedError, match="BuiltinOptions has a member with the tag 200"):
        rewritten(serialize(model))
