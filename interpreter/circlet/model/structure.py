"""A checked, immutable model. Nothing here knows about flatbuffers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from circlet.errors import InputError
from circlet.settings import Limits

Shape = tuple[int, ...]
ABSENT = -1  # stands in an operator's inputs for an optional tensor that was left out


def fits_signature(shape: Shape, signature: Shape) -> bool:
    """-1 in the signature stands for any length."""
    pairs = zip(shape, signature, strict=False)
    return len(shape) == len(signature) and all(wanted in (-1, got) for got, wanted in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Quantization:
    """real = scale * (stored - zero point), for a whole tensor, by channel or by block."""

    scales: np.ndarray  # float32
    zero_points: np.ndarray  # int64, shaped like `scales`
    axis: int = 0  # the channel axis, where there are several scales
    block_size: int = 0  # above 0: a scale for every so many values along the last axis

    @property
    def scale(self) -> float:
        return float(self.scales.flat[0])

    @property
    def zero_point(self) -> int:
        return int(self.zero_points.flat[0])

    @property
    def is_per_tensor(self) -> bool:
        return self.scales.size == 1

    def broadcast(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The scales and zero points, shaped to broadcast against a tensor's values."""
        if self.block_size:
            blocks = np.arange(shape[-1]) // self.block_size
            return self.scales[..., blocks], self.zero_points[..., blocks]
        if self.is_per_tensor:
            return self.scales.reshape(()), self.zero_points.reshape(())
        if shape[self.axis : self.axis + 1] != self.scales.shape:
            raise InputError(
                f"shape {list(shape)} does not suit {self.scales.size} scales on axis {self.axis}"
            )
        lengths = (-1, *[1] * (len(shape) - 1 - self.axis))
        return self.scales.reshape(lengths), self.zero_points.reshape(lengths)

    def real_values(self, stored: np.ndarray) -> np.ndarray:
        """As float32, rounded once."""
        scales, zero_points = self.broadcast(stored.shape)
        exact = np.float32 if stored.itemsize <= 2 else np.float64
        steps = stored.astype(exact) - zero_points.astype(exact)
        with np.errstate(over="ignore"):
            return np.asarray(steps * scales, np.float32)

    def __repr__(self) -> str:
        if self.is_per_tensor:
            return f"<Quantization: scale {self.scale:.6g}, zero point {self.zero_point}>"
        place = f"blocks of {self.block_size}" if self.block_size else f"axis {self.axis}"
        return f"<Quantization: {self.scales.size} scales for {place}>"


class SparseLevel(NamedTuple):
    dense_size: int
    segments: np.ndarray | None  # these two are None in a dense level
    indices: np.ndarray | None


class Sparsity(NamedTuple):
    traversal_order: np.ndarray
    block_map: np.ndarray | None
    levels: tuple[SparseLevel, ...]


class Stored(NamedTuple):
    """Where the file keeps a tensor's values."""

    buffer: int  # tensors may share one
    size: int  # in bytes, as packed, sparse or compressed
    is_appended: bool  # after the flatbuffer, as in models of over 2 GB


class RawMetadata(NamedTuple):
    """Fields as the file has them, before checks and repairs: to show, never to compute with."""

    shape_signature: Shape = ()
    scales: np.ndarray | tuple[()] = ()
    zero_points: np.ndarray | tuple[()] = ()
    quantized_dimension: int = 0
    block_sources: tuple[int, int] | None = None  # the tensors of blockwise scales and zero points
    sparsity: Sparsity | None = None


@dataclass(frozen=True, eq=False, repr=False)
class TensorSpec:
    """A tensor as the file declares it."""

    index: int
    name: str
    type: str  # the schema's name in lower case: "float32", "int4", "string", "resource"
    dtype: np.dtype  # how numpy holds it: int8 for int4, object for strings and resources
    shape: Shape
    shape_signature: Shape  # -1 marks a dynamic dimension
    quantization: Quantization | None = None
    is_variable: bool = False
    is_list: bool = False  # a variant that is held as one tensor; `type` is that of its items
    # For a constant: gives its values, dense and read-only. Plain data is a view of the file.
    # A variable has it only if the file stores its first values.
    read: Callable[[], np.ndarray] | None = None
    # For a dense constant of 4 or 2 bits: the file's bytes, lowest bits first.
    packed: np.ndarray | None = None
    stored: Stored | None = None  # if it has bytes in the file
    raw: RawMetadata = field(default=RawMetadata())
    fault: str = ""  # only in a model that was loaded to be looked at

    def __repr__(self) -> str:
        grid = f",{repr(self.quantization).partition(':')[2][:-1]}" if self.quantization else ""
        return f"<Tensor {self.index} {self.name!r}: {self.type}{list(self.shape_signature)}{grid}>"


class Options:
    """One options table. Fields are attributes under the schema's names (`stride_w`).

    Enums are their names ("SAME", "RELU6"), tensor types are spelt as in `TensorSpec.type`,
    vectors are tuples (bytes for `[ubyte]`) and an absent vector or string is empty.
    """

    def __init__(self, table: str, fields: Mapping[str, Any]) -> None:
        vars(self).update(fields, table=table)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{vars(self).get('table')} has no field {name}")

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("options are read-only")


@dataclass(frozen=True, eq=False, repr=False)
class Operator:
    index: int
    name: str  # "CONV_2D", or a custom operator's own name
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Options | None = None
    is_custom: bool = False
    custom_options: bytes = b""
    intermediates: tuple[int, ...] = ()
    version: int = 1

    def __repr__(self) -> str:
        return f"<Operator {self.index} {self.name}: {list(self.inputs)} -> {list(self.outputs)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Subgraph:
    index: int
    name: str
    tensors: tuple[TensorSpec, ...]
    operators: tuple[Operator, ...]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    def __repr__(self) -> str:
        sizes = f"{len(self.operators)} operators, {len(self.tensors)} tensors"
        return f"<Subgraph {self.index} {self.name!r}: {sizes}>"


@dataclass(frozen=True, eq=False)
class Signature:
    """A named entry point. `inputs` and `outputs` map names to tensors of its subgraph."""

    key: str
    subgraph: int
    inputs: Mapping[str, int]
    outputs: Mapping[str, int]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    format: str  # "circle" or "tflite"
    subgraphs: tuple[Subgraph, ...]
    signatures: tuple[Signature, ...]
    metadata: Mapping[str, memoryview]
    description: str
    content: bytes  # the whole file
    limits: Limits  # under which it was read

    @property
    def operator_names(self) -> set[str]:
        return {operator.name for graph in self.subgraphs for operator in graph.operators}

    def __repr__(self) -> str:
        operators = sum(len(graph.operators) for graph in self.subgraphs)
        return f"<Model: {self.format}, {operators} operators, {len(self.content):,} bytes>"
