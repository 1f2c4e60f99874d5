"""The generated code against the schema, and against the bindings that upstream publishes."""

import importlib
import inspect
import pkgutil
import re
from types import SimpleNamespace

import pytest

import generate_bindings
from circlet_schema import layout, objects

RENAMED = {"AdjX": "AdjointLhs", "AdjY": "AdjointRhs"}
# Where TFLite differs. test_formats.py shows that the loader reads these by the identifier.
TFLITE_FIELDS = {("Tensor", "ExternalBuffer"), ("SubGraph", "DebugMetadataIndex")}
TFLITE_VALUES = {
    ("TensorType", "UINT4"),
    ("QuantizationDetails", "BlockwiseQuantization"),
    ("QuantizationDetails", "MultiAxisQuantization"),
}


class SlotRecorder:
    """Stands in for a flatbuffers.Builder, to learn how a field is written."""

    def __getattr__(self, method):
        def record(slot, value, default):
            self.written = (slot, method.removeprefix("Prepend").removesuffix("Slot"), default)

        return record


def fields_of(bindings):
    """{(table, field): (slot, stored type, default)}"""
    fields = {}
    for name, function in vars(bindings).items():
        match = re.fullmatch(r"(\w+?)Add([A-Z]\w*)", name)
        if match and inspect.isfunction(function) and hasattr(bindings, match[1]):
            recorder = SlotRecorder()
            function(recorder, 0)
            fields[match[1], RENAMED.get(match[2], match[2])] = recorder.written
    return fields


def values_of(bindings):
    """{(enum or union, member): number}"""
    return {
        (name, member): value
        for name, definition in vars(bindings).items()
        if inspect.isclass(definition)
        for member, value in vars(definition).items()
        if isinstance(value, int) and not member.startswith("_")
    }


def circle_bindings():
    package = pytest.importorskip("circle_schema.v0_10.circle")
    names = {}
    for module in pkgutil.iter_modules(package.__path__):
        contents = vars(importlib.import_module(f"{package.__name__}.{module.name}"))
        names |= {name: item for name, item in contents.items() if name.startswith(module.name)}
    return SimpleNamespace(**names)


def differences(theirs, ours):
    assert len(theirs) > 300
    return {key for key, value in theirs.items() if ours.get(key) != value}


def test_bindings_agree_with_circle_schema():
    theirs = circle_bindings()
    assert differences(fields_of(theirs), fields_of(objects)) == set()
    assert differences(values_of(theirs), values_of(objects)) == set()


def test_bindings_agree_with_litert_but_for_the_known_collisions():
    theirs = pytest.importorskip("ai_edge_litert.schema_py_generated")
    assert differences(fields_of(theirs), fields_of(objects)) == TFLITE_FIELDS
    assert differences(values_of(theirs), values_of(objects)) == TFLITE_VALUES


def test_layout_has_the_fields_that_flatc_gives():
    fields = {}
    for table, entries in layout.TABLES.items():
        for name, (slot, kind, default) in entries.items():
            field = "".join(word.capitalize() for word in name.split("_"))
            stored = layout.ENUMS[kind][0] if kind in layout.ENUMS else kind
            method = "UOffsetTRelative" if default is None else stored.capitalize()
            fields[table, field] = (slot, method, default or 0)
            if kind in layout.UNIONS:
                fields[table, f"{field}Type"] = (slot - 1, "Uint8", 0)
    assert fields == fields_of(objects)


def test_layout_has_the_values_that_flatc_gives():
    members = {name: values for name, (_, values) in layout.ENUMS.items()}
    members |= {name: {0: "NONE"} | tags for name, tags in layout.UNIONS.items()}
    values = {(name, item): value for name in members for value, item in members[name].items()}
    assert values == values_of(objects)


def test_layout_is_up_to_date():
    expected = generate_bindings.render_layout(generate_bindings.SCHEMA.read_text())
    assert (generate_bindings.PACKAGE / "layout.py").read_text() == expected
