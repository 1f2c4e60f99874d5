"""Damages a model: its bytes, or one kind of field while the flatbuffer stays well formed."""

import functools
import io
import pickle
import re
import struct
import zipfile
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import flexbuffers

from circlet import ModelError
from circlet.model import load_model, read_flexbuffer_map
from circlet_schema import layout
from circlet_schema import objects as schema
from model_builder import serialize

EDGES = (
    *(0, 0, 1, 1, -1, -1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, -2, -3, -128, 127),
    *(255, 256, 1000, 3000, 32767, -32768, 65536, 2**20, 2**24, 2**30, 2**31 - 1, -(2**31)),
    *(2**32, 2**62, 2**63 - 1, -(2**63)),
)
REAL_EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, 1e-45, 1e-38, 1e-20, 1e-9, 1e9, 1e20, 3e38, np.inf, np.nan)
_PLAIN_TYPES = {
    number: np.dtype(name.lower())
    for number, name in layout.ENUMS["TensorType"][1].items()
    if re.fullmatch(r"U?INT(8|16|32|64)|FLOAT(16|32|64)|COMPLEX\d+|BOOL", name)
}


class _Field(NamedTuple):
    owner: Any
    attribute: str
    kind: str


def mutate(content: bytes, random: Random) -> bytes:
    """The result always differs."""
    while (mutant := _try_mutation(content, random)) == content:
        pass
    return mutant


def _try_mutation(content: bytes, random: Random) -> bytes:
    template = _template(content)
    if template is None or random.random() < 0.15:
        return _mutate_bytes(content, random)
    model = pickle.loads(template)
    for _ in range(random.choice((1, 1, 1, 2, 2, 3))):
        subgraph = random.choice(model.subgraphs)
        if subgraph.tensors and subgraph.operators:
            mutations = _MUTATIONS + (_metadata,) * (8 if model.metadata else 0)
            random.choice(mutations)(model, subgraph, random)
    _, mark, files = content.partition(b"PK\3\4")  # an archive that follows the flatbuffer
    archive = random.choice((mark + files, _mutate_bytes(mark + files, random))) if mark else b""
    return serialize(model, "circle" if content[4:8] == b"CIR0" else "tflite") + archive


def as_damaged_package(content: bytes, random: Random) -> bytes:
    manifest = b'{"models": ["model"], "pkg-inputs": ["0:0:0"]}'
    is_manifest_damaged = random.random() < 0.3
    if is_manifest_damaged:
        manifest = _mutate_bytes(manifest, random)
    with zipfile.ZipFile(package := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("metadata/MANIFEST"), manifest)
        archive.writestr(zipfile.ZipInfo("model"), content, zipfile.ZIP_DEFLATED)
    return package.getvalue() if is_manifest_damaged else _mutate_bytes(package.getvalue(), random)


@functools.lru_cache(16)
def _template(content: bytes) -> bytes | None:
    """The model's objects, pickled since that is the quickest way to copy them."""
    try:
        if load_model(content).content != content:
            return None
        model = schema.ModelT.InitFromPackedBuf(content)
        serialize(model)
    except Exception:  # a seed may itself be damaged, and the bindings verify nothing
        return None
    return pickle.dumps(model) if model.buffers else None


def _mutate_bytes(content: bytes, random: Random) -> bytes:
    data = bytearray(content)
    for _ in range(random.choice((1, 1, 2, 4, 8))):
        place, choice = random.randrange(len(data) or 1), random.random()
        word = place - place % 4
        if choice < 0.5:
            data[place : place + 1] = [random.choice((0, 1, 2, 128, 255, random.randrange(256)))]
        elif choice < 0.8:
            data[word : word + 4] = struct.pack("<I", random.choice(EDGES) % 2**32)
        elif choice < 0.96:
            data[word : word + 4] = content[random.randrange(0, len(content) or 1, 4) :][:4]
        else:
            del data[place : place + random.choice((1, 4, len(data)))]
    return bytes(data)


def other_number(value: Any, dtype: np.dtype, random: Random) -> Any:
    """A neighbour of `value` or an extreme, within the type."""
    if dtype.kind == "b":
        return not value
    if dtype.kind in "fc":
        with np.errstate(all="ignore"):
            scaled = dtype.type(value) * dtype.type(2.0 ** random.randint(-20, 20))
            return dtype.type(random.choice((scaled, random.choice(REAL_EDGES)))).item()
    value, bounds = int(value), np.iinfo(dtype)
    near = random.choice((value + 1, value - 1, 2 * value, -value, random.randint(0, 8)))
    return min(max(random.choice((near, random.choice(EDGES))), bounds.min), bounds.max)


def _other_list(values: Any, dtype: np.dtype, random: Random) -> list:
    items = [] if values is None else np.asarray(values).tolist()
    place, choice = random.randrange(len(items) or 1), random.random()
    if not items or choice < 0.12:
        items.insert(place, random.choice([*items, 1]))
    elif choice < 0.24:
        del items[place : random.choice((place + 1, len(items)))]
    elif choice < 0.32:
        random.shuffle(items)
    elif choice < 0.42:
        items = [other_number(items[place], dtype, random)] * len(items)
    else:
        items[place] = other_number(items[place], dtype, random)
    return items


def _fields(table: Any) -> Iterator[_Field]:
    """The numbers and lists of numbers in a table and all below it."""
    for name, (_, kind, _) in layout.TABLES[type(table).__name__[:-1]].items():
        attribute = _camel_case(name)
        value = getattr(table, attribute, None)
        if kind.strip("[]") in layout.TABLES or kind in layout.UNIONS:
            for child in value if isinstance(value, list) else filter(None, [value]):
                yield from _fields(child)
        elif kind != "string" and hasattr(table, attribute):
            yield _Field(table, attribute, kind)


@functools.cache
def _camel_case(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _change_within(table: Any, random: Random) -> None:
    if table is None or not (fields := list(_fields(table))):
        return
    owner, attribute, kind = random.choice(fields)
    element, value = kind.strip("[]"), getattr(owner, attribute)
    stored, names = layout.ENUMS.get(element, (element, None))
    if kind != element:
        value = _other_list(value, np.dtype(stored), random)
    elif names and random.random() < 0.9:
        value = random.choice(list(names))
    else:
        value = other_number(value, np.dtype(stored), random)
    setattr(owner, attribute, value)


def _values(model: Any, tensor: Any) -> np.ndarray | None:
    data = model.buffers[tensor.buffer].data if tensor.buffer < len(model.buffers) else None
    if data is None or not len(data):
        return None
    dtype = _PLAIN_TYPES.get(tensor.type, np.dtype(np.uint8))
    return np.frombuffer(bytes(data), dtype, len(data) // dtype.itemsize).copy()


def _store(model: Any, tensor: Any, values: np.ndarray) -> None:
    tensor.buffer = len(model.buffers)
    model.buffers.append(schema.BufferT(values.view(np.uint8)))


def _shape(tensor: Any) -> list[int]:
    return [] if tensor.shape is None else [int(length) for length in tensor.shape]


def _set_shape(model: Any, tensor: Any, shape: list[int]) -> None:
    """A constant gets as many values as it then needs, so that the kernel is reached."""
    values, count = _values(model, tensor), np.prod(np.array(shape, float).clip(-1, 1e9))
    tensor.shape = shape
    if values is not None and 0 <= count <= 2**14 and tensor.type in _PLAIN_TYPES:
        _store(model, tensor, np.resize(values, int(count)))


def _any_field(model: Any, subgraph: Any, random: Random) -> None:
    tensor = random.choice(subgraph.tensors)
    _change_within(random.choice((model, tensor, tensor.sparsity or subgraph)), random)


def _option(model: Any, subgraph: Any, random: Random) -> None:
    operator = random.choice(subgraph.operators)
    if operator.customOptions is not None:
        changed = _other_custom_options(bytes(operator.customOptions), random)
        operator.customOptions = np.frombuffer(changed, np.uint8)
    elif options := operator.builtinOptions or operator.builtinOptions2:
        _change_within(options, random)
    else:
        _one_shape(model, subgraph, random)


def _other_custom_options(data: bytes, random: Random) -> bytes:
    if not (options := dict(_flexbuffer_map(data))) or random.random() < 0.2:
        return _mutate_bytes(data, random)
    key = random.choice(list(options))
    value = options.pop(key)
    if isinstance(value, int | float) and random.random() < 0.85:
        options[key] = other_number(value, np.dtype(type(value)), random)
    elif random.random() < 0.8:
        options[key] = random.choice(("", "text", b"\0", [], [1, 2], {}, None, 1.5, True, np.nan))
    return bytes(flexbuffers.Dumps(options))


def _flexbuffer_map(data: bytes) -> dict:
    try:
        return read_flexbuffer_map(data)
    except ModelError:
        return {}


def _one_shape(model: Any, subgraph: Any, random: Random) -> None:
    tensor = random.choice(subgraph.tensors)
    _set_shape(model, tensor, _other_list(tensor.shape, np.dtype(np.int32), random))


def _one_length_everywhere(model: Any, subgraph: Any, random: Random) -> None:
    """Keeps the shapes in agreement."""
    old = random.choice(_shape(random.choice(subgraph.tensors)) or [1])
    _replace_lengths(model, subgraph, {old: other_number(old, np.dtype(np.int32), random)})


def _empty_but_long(model: Any, subgraph: Any, random: Random) -> None:
    """Such a tensor takes no memory, but a loop over its long axis takes time."""
    shape = _shape(random.choice(subgraph.tensors)) or [1]
    lengths = {random.choice(shape): 2 ** random.randint(16, 28), random.choice(shape): 0}
    _replace_lengths(model, subgraph, lengths)


def _replace_lengths(model: Any, subgraph: Any, lengths: dict[int, int]) -> None:
    for tensor in subgraph.tensors:
        if lengths.keys() & (shape := _shape(tensor)):
            _set_shape(model, tensor, [lengths.get(length, length) for length in shape])


def _rank(model: Any, subgraph: Any, random: Random) -> None:
    """Of all tensors that share it."""
    old = len(_shape(random.choice(subgraph.tensors)))
    new = random.choice((0, 1, 2, old + 1, 7, 17, 31, 32))
    for tensor in subgraph.tensors:
        if len(shape := _shape(tensor)) == old:
            _set_shape(model, tensor, ([1] * new + shape)[old:])


def _type(model: Any, subgraph: Any, random: Random) -> None:
    """Of one tensor, or of all that share it."""
    chosen, new = random.choice(subgraph.tensors), random.choice([*_PLAIN_TYPES, *range(20)])
    alike = [tensor for tensor in subgraph.tensors if tensor.type == chosen.type]
    for tensor in random.choice(([chosen], alike)):
        values, tensor.type = _values(model, tensor), new
        if values is not None and new in _PLAIN_TYPES:
            with np.errstate(all="ignore"):
                _store(model, tensor, values.real.astype(_PLAIN_TYPES[new]))


def _quantization(model: Any, subgraph: Any, random: Random) -> None:
    tensor, choice = random.choice(subgraph.tensors), random.random()
    old = tensor.quantization
    if choice < 0.1:
        tensor.quantization = None
    elif choice < 0.3 or old is None or old.scale is None:
        axis, count = random.choice([(0, 1), *enumerate(_shape(tensor))])
        scales = [random.choice((1.0, 0.01))] * min(count, 256)
        tensor.quantization = schema.QuantizationParametersT(scale=scales, quantizedDimension=axis)
    elif choice < 0.7:
        old.scale = _other_list(old.scale, np.dtype(np.float32), random)
    elif choice < 0.9:
        old.zeroPoint = _other_list(old.zeroPoint, np.dtype(np.int64), random)
    else:
        _change_within(old, random)


def _constant(model: Any, subgraph: Any, random: Random) -> None:
    tensor = random.choice([t for t in subgraph.tensors if t.buffer] or subgraph.tensors)
    values = _values(model, tensor)
    if values is None or not values.size:
        _one_length_everywhere(model, subgraph, random)
        return
    place = random.randrange(values.size)
    places = random.choice((place, place, slice(None)))
    values[places] = other_number(values[place], values.dtype, random)
    _store(model, tensor, values)


def _role(model: Any, subgraph: Any, random: Random) -> None:
    """A constant becomes an input or a variable, or an input a constant."""
    index = random.randrange(len(subgraph.tensors))
    tensor, inputs = subgraph.tensors[index], _indices(subgraph.inputs)
    if random.random() < 0.25:
        tensor.isVariable = not tensor.isVariable
    elif index not in inputs:
        subgraph.inputs = [*inputs, index]
    elif tensor.type in _PLAIN_TYPES:
        subgraph.inputs = [other for other in inputs if other != index]
        _store(model, tensor, np.ones(1, _PLAIN_TYPES[tensor.type]))
        _set_shape(model, tensor, _shape(tensor))


def _link(model: Any, subgraph: Any, random: Random) -> None:
    operator = random.choice(subgraph.operators)
    owner = random.choice((operator, operator, operator, subgraph))
    side = random.choice(("inputs", "inputs", "outputs"))
    indices = _indices(getattr(owner, side))
    place, other = random.randint(0, len(indices)), random.randrange(-1, len(subgraph.tensors))
    indices[place : place + random.choice((0, 1, 1, 1))] = random.choice(([other], [other], []))
    setattr(owner, side, indices)


def _indices(stored: Any) -> list[int]:
    return [] if stored is None else [int(index) for index in stored]


def _operator(model: Any, subgraph: Any, random: Random) -> None:
    """Another operator on the same tensors, or the same without its options."""
    operator = random.choice(subgraph.operators)
    if random.random() < 0.6:
        operator.builtinOptions = operator.builtinOptions2 = operator.customOptions = None
    if random.random() < 0.8:
        number = random.choice(list(layout.ENUMS["BuiltinOperator"][1]))
        operator.opcodeIndex = len(model.operatorCodes)
        model.operatorCodes.append(schema.OperatorCodeT(min(number, 127), None, 1, number))


def _metadata(model: Any, subgraph: Any, random: Random) -> None:
    entries = [entry for entry in model.metadata or () if entry.buffer < len(model.buffers)]
    if entries and (buffer := model.buffers[random.choice(entries).buffer]).data is not None:
        buffer.data = np.frombuffer(_mutate_bytes(bytes(buffer.data), random), np.uint8)
    else:
        _option(model, subgraph, random)


_MUTATIONS = (
    *(_any_field, _option, _option, _one_shape, _one_shape, _one_length_everywhere, _type, _type),
    *(_quantization, _quantization, _constant, _constant, _role, _link, _operator, _rank),
    _empty_but_long,
)
