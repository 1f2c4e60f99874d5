"""Builds small Circle and TFLite models, for tests and fixtures.

    graph = ModelBuilder()
    x = graph.input([1, 4], "int8", scale=0.5, zero_point=3)
    weights = graph.constant(np.ones((2, 4), np.int8), scale=[0.1, 0.2])
    y = graph.tensor([1, 2], "int8", scale=1.0)
    graph.operator("FULLY_CONNECTED", [x, weights, None], [y], "FullyConnectedOptions",
                   fused_activation_function="RELU")
    graph.outputs(y)
    content = graph.build("tflite")

Tensors are their indices. Nothing is checked, so that wrong models can be built too; for what has
no parameter here, edit the result of `to_object` and `serialize` it.
"""

import copy
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from circlet_schema import layout
from circlet_schema import objects as schema

ALIGNMENT = 16
PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
TFLITE_BLOCKWISE_TAG = 2
FIRST_VERSIONS = {"BROADCAST_TO": 2}  # LiteRT has no version 1 of it


class SubgraphBuilder:
    def __init__(self, model: schema.ModelT, name: str) -> None:
        self.index = len(model.subgraphs)
        self._model = model
        self._graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        model.subgraphs.append(self._graph)

    def tensor(
        self,
        shape: Sequence[int],
        type: DTypeLike = "float32",
        *,
        scale: ArrayLike | None = None,
        zero_point: ArrayLike | None = None,
        axis: int = 0,
        name: str | None = None,
        signature: Sequence[int] | None = None,
        variable: bool = False,
        sparsity: schema.SparsityParametersT | None = None,
    ) -> int:
        """`type` is a numpy dtype or the schema's name. `signature` has -1 where a size varies."""
        index = len(self._graph.tensors)
        tensor = schema.TensorT(
            shape=[int(length) for length in shape],
            type=_enum_value("TensorType", type),
            name=f"tensor_{index}" if name is None else name,
            isVariable=variable,
            shapeSignature=None if signature is None else list(signature),
            hasRank=True,
            sparsity=sparsity,
        )
        if scale is not None:
            scales = np.ravel(scale).astype(np.float32)
            zero_points = np.ravel(0 if zero_point is None else zero_point).astype(np.int64)
            if zero_points.size == 1:
                zero_points = zero_points.repeat(scales.size)
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=zero_points, quantizedDimension=axis
            )
        self._graph.tensors.append(tensor)
        return index

    def input(self, shape: Sequence[int], type: DTypeLike = "float32", **details: Any) -> int:
        self._graph.inputs.append(self.tensor(shape, type, **details))
        return self._graph.inputs[-1]

    def constant(
        self, values: ArrayLike, type: DTypeLike | None = None, block_size: int = 0, **details: Any
    ) -> int:
        """Stores `values` as `type`, by default their own; Python numbers take 32 bits.

        With a `block_size`, `scale` and `zero_point` are shaped [..., blocks], and the scales are
        stored as `scale_type`, by default float16. With a `sparsity`, `values` are the stored
        ones and `shape` is that of the dense tensor.
        """
        array = np.asarray(values)
        if type is None and not isinstance(values, np.ndarray | np.generic):
            type = {"i": "int32", "f": "float32"}.get(array.dtype.kind)
        name = _type_name(array.dtype if type is None else type)
        blocks = self._blockwise(block_size, details) if block_size else None
        index = self.tensor(details.pop("shape", array.shape), name, **details)
        tensor = self._graph.tensors[index]
        tensor.quantization = blocks or tensor.quantization
        stored = np.asarray(values, object) if name == "string" else array  # keeps trailing zeros
        tensor.buffer = _add_buffer(self._model, encode(stored, name))
        return index

    def operator(
        self,
        name: str,
        inputs: Sequence[int | None],
        outputs: Sequence[int],
        options: str | None = None,
        /,
        *,
        version: int | None = None,
        intermediates: Sequence[int] = (),
        custom_options: bytes | Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        """A name that is no builtin's makes a custom operator. A map becomes a FlexBuffer."""
        operator = schema.OperatorT(
            opcodeIndex=self._code_index(name, version or FIRST_VERSIONS.get(name, 1)),
            inputs=[-1 if index is None else index for index in inputs],
            outputs=list(outputs),
            intermediates=list(intermediates) or None,
        )
        if options is not None:
            _set_options(operator, options, fields)
        elif fields:
            raise TypeError(f"{', '.join(fields)}: name the options table that has them")
        if isinstance(custom_options, Mapping):
            from flatbuffers import flexbuffers

            custom_options = flexbuffers.Dumps(dict(custom_options))
        if custom_options is not None:
            operator.customOptions = np.frombuffer(custom_options, np.uint8)
        self._graph.operators.append(operator)

    def outputs(self, *tensors: int) -> None:
        self._graph.outputs = list(tensors)

    def signature(self, key: str, inputs: Mapping[str, int], outputs: Mapping[str, int]) -> None:
        """Makes this subgraph a named entry point."""
        self._model.signatureDefs.append(
            schema.SignatureDefT(
                inputs=[schema.TensorMapT(*entry) for entry in inputs.items()],
                outputs=[schema.TensorMapT(*entry) for entry in outputs.items()],
                signatureKey=key,
                subgraphIndex=self.index,
            )
        )

    def _blockwise(self, size: int, details: dict[str, Any]) -> schema.QuantizationParametersT:
        scales = self.constant(details.pop("scale"), details.pop("scale_type", "float16"))
        zero_point = details.pop("zero_point", None)
        zero_points = -1 if zero_point is None else self.constant(zero_point, "int32")
        return schema.QuantizationParametersT(
            detailsType=schema.QuantizationDetails.BlockwiseQuantization,
            details=schema.BlockwiseQuantizationT(scales, zero_points, size),
        )

    def _code_index(self, name: str, version: int) -> int:
        is_builtin = hasattr(schema.BuiltinOperator, name)
        number = getattr(schema.BuiltinOperator, name if is_builtin else "CUSTOM")
        code = schema.OperatorCodeT(min(number, 127), None if is_builtin else name, version, number)
        known = [vars(other) for other in self._model.operatorCodes]
        if vars(code) in known:
            return known.index(vars(code))
        self._model.operatorCodes.append(code)
        return len(known)


class ModelBuilder(SubgraphBuilder):
    """A model, and the builder of its main subgraph."""

    def __init__(self, description: str | None = None) -> None:
        model = schema.ModelT(
            operatorCodes=[],
            subgraphs=[],
            description=description,
            buffers=[schema.BufferT()],
            metadata=[],
            signatureDefs=[],
        )
        super().__init__(model, "main")

    def subgraph(self, name: str = "") -> SubgraphBuilder:
        """A further subgraph. Options take it, or its `index`."""
        return SubgraphBuilder(self._model, name)

    def metadata(self, name: str, data: bytes) -> None:
        self._model.metadata.append(schema.MetadataT(name, _add_buffer(self._model, data)))

    def to_object(self, format: str = "tflite") -> schema.ModelT:
        """A copy in the generated object API, with the format's own numbers."""
        model = copy.deepcopy(self._model)
        if format == "tflite":
            model.version = 3
            for tensor in (tensor for graph in model.subgraphs for tensor in graph.tensors):
                if tensor.type == schema.TensorType.UINT4:
                    tensor.type = schema.TensorType.TFLITE_UINT4
                if tensor.quantization and tensor.quantization.details:
                    tensor.quantization.detailsType = TFLITE_BLOCKWISE_TAG
        return model

    def build(self, format: str = "tflite") -> bytes:
        return serialize(self.to_object(format), format)


def serialize(model: schema.ModelT, format: str = "tflite") -> bytes:
    aligned = copy.copy(model)
    aligned.buffers = [_AlignedBuffer(**vars(buffer)) for buffer in model.buffers or ()]
    builder = flatbuffers.Builder()
    builder.Finish(aligned.Pack(builder), {"tflite": b"TFL3", "circle": b"CIR0"}[format])
    return bytes(builder.Output())


def encode(values: np.ndarray, type_name: str) -> bytes:
    """A tensor's bytes in a file."""
    if type_name == "string":
        texts = [text.encode() if isinstance(text, str) else text for text in values.flat]
        offsets = accumulate(map(len, texts), initial=4 * (len(texts) + 2))
        return np.array([len(texts), *offsets], "<i4").tobytes() + b"".join(texts)
    if type_name in PACKED_BITS:
        bits = np.unpackbits(values.astype(np.uint8).reshape(-1, 1), axis=1, bitorder="little")
        return np.packbits(bits[:, : PACKED_BITS[type_name]], bitorder="little").tobytes()
    if type_name == "bfloat16":  # by truncation
        return (values.astype(np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
    return values.astype(type_name).tobytes()


class _AlignedBuffer(schema.BufferT):
    """flatc's Python code ignores `force_align`, and the peers' kernels rely on it."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        if self.data is not None:
            builder.Prep(ALIGNMENT, len(self.data))
        return super().Pack(builder)


def _add_buffer(model: schema.ModelT, data: bytes) -> int:
    model.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
    return len(model.buffers) - 1


def _type_name(type: DTypeLike) -> str:
    if isinstance(type, str) and hasattr(schema.TensorType, type.upper()):
        return type.lower()
    dtype = np.dtype(type)
    return "string" if dtype.kind in "SUO" else dtype.name


def _enum_value(enum: str, value: Any) -> int:
    if isinstance(value, int | np.integer):
        return int(value)
    name = _type_name(value).upper() if enum == "TensorType" else value
    return getattr(getattr(schema, enum), name)


def _set_options(operator: schema.OperatorT, table: str, fields: Mapping[str, Any]) -> None:
    arguments = {
        re.sub("_(.)", lambda match: match[1].upper(), name): _option_value(table, name, value)
        for name, value in fields.items()
    }
    options = getattr(schema, f"{table}T")(**arguments)
    if hasattr(schema.BuiltinOptions, table):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        operator.builtinOptions = options
    else:
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, table)
        operator.builtinOptions2 = options


def _option_value(table: str, name: str, value: Any) -> Any:
    if name not in layout.TABLES[table]:
        raise TypeError(f"{table} has no field {name}, only {', '.join(layout.TABLES[table])}")
    kind = layout.TABLES[table][name][1]

    def convert(item: Any) -> Any:
        if kind.strip("[]") in layout.ENUMS:
            return _enum_value(kind.strip("[]"), item)
        if isinstance(item, SubgraphBuilder):
            return item.index
        return item.item() if isinstance(item, np.generic) else item

    return [convert(item) for item in value] if kind.startswith("[") else convert(value)
