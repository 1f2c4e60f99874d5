"""Stands in for `tflite_micro.runtime`, with its names and its spelling."""

import enum
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from circlet import interpreter
from circlet.errors import CircletError, InputError, ModelError
from circlet.graph.state import initial_value
from circlet.micro.errors import (
    MicroIndexError,
    MicroModelError,
    MicroRuntimeError,
    MicroTypeError,
    MicroValueError,
)
from circlet.model import BUILTIN_NAMES, TensorSpec, load_model
from circlet.settings import DEFAULT_TARGET

Item = TypeVar("Item")


class InterpreterConfig(enum.Enum):
    kAllocationRecording = 0
    kPreserveAllTensors = 1


class Interpreter:
    """circlet finds its own memory, so the two sizes are not used. Only `target` is new."""

    def __init__(
        self,
        model_data: bytes,
        custom_op_registerers: list[str],
        arena_size: int | None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,
        alt_decompression_memory_size: int = 0,
        *,
        target: str = DEFAULT_TARGET,
    ) -> None:
        _check_registerers(custom_op_registerers)
        if not isinstance(intrepreter_config, InterpreterConfig):
            raise MicroValueError(f"{intrepreter_config!r} is no InterpreterConfig")
        self._net = _translating(interpreter.Interpreter, _content(model_data), target=target)
        self._preserves = intrepreter_config is InterpreterConfig.kPreserveAllTensors
        self._inputs = list(map(_zeros, self._net.inputs))
        self._outputs: list[np.ndarray] | None = None
        self._preserved: dict[Any, np.ndarray] = {}

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        custom_op_registerers: list[str] | None = None,
        arena_size: int | None = None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,
        alt_decompression_memory_size: int = 0,
        *,
        target: str = DEFAULT_TARGET,
    ) -> Self:
        if model_path is None or not os.path.isfile(model_path):
            raise MicroValueError(f"{model_path!r} is no model file")
        content = Path(os.fsdecode(model_path)).read_bytes()
        options = arena_size, intrepreter_config, alt_decompression_memory_size
        return cls.from_bytes(content, custom_op_registerers, *options, target=target)

    @classmethod
    def from_bytes(
        cls,
        model_data: bytes,
        custom_op_registerers: list[str] | None = None,
        arena_size: int | None = None,
        intrepreter_config: InterpreterConfig = InterpreterConfig.kAllocationRecording,
        alt_decompression_memory_size: int = 0,
        *,
        target: str = DEFAULT_TARGET,
    ) -> Self:
        registerers = [] if custom_op_registerers is None else custom_op_registerers
        options = arena_size, intrepreter_config, alt_decompression_memory_size
        return cls(model_data, registerers, *options, target=target)

    def set_input(self, input_data: Any, index: int) -> None:
        """`index` is the input's position. The values must have its very type and shape."""
        if input_data is None:
            raise MicroValueError("the input data is None")
        own, given = _item(self._inputs, index, "input"), np.asarray(input_data)
        if given.dtype != own.dtype or given.shape != own.shape:
            raise MicroValueError(
                f"got {given.dtype} {list(given.shape)} for input {index}, "
                f"expected {own.dtype} {list(own.shape)}"
            )
        own[...] = given

    def invoke(self) -> int:
        if self._preserves:
            self._outputs = _translating(self._run_preserving)
        else:
            self._outputs = _translating(self._net.run, *self._inputs)
        return 0

    def reset(self) -> int:
        _translating(self._net.reset)
        self._preserved = {}
        return 0

    def get_output(self, index: int) -> Any:
        """A copy; for rank 0, a numpy scalar."""
        spec = _item(self._net.outputs, index, "output")
        return _copy(_zeros(spec) if self._outputs is None else self._outputs[index])

    def get_input_details(self, index: int) -> dict[str, Any]:
        return _details(_item(self._net.inputs, index, "input"))

    def get_output_details(self, index: int) -> dict[str, Any]:
        return _details(_item(self._net.outputs, index, "output"))

    def GetTensor(self, tensor_index: int, subgraph_index: int) -> dict[str, Any]:
        if not self._preserves:
            raise MicroRuntimeError("GetTensor() needs InterpreterConfig.kPreserveAllTensors")
        subgraph = _item(self._net.model.subgraphs, subgraph_index, "subgraph")
        values = self._values(subgraph.index, _item(subgraph.tensors, tensor_index, "tensor"))
        shape = np.array(values.shape, np.int32)
        return {"dtype": values.dtype.type, "shape": shape, "tensor_data": _copy(values)}

    def print_allocations(self) -> None:
        if self._preserves:
            raise MicroValueError("allocations are not recorded with kPreserveAllTensors")
        print(
            f"circlet's activations take {self._net.arena_bytes:,} bytes. For a device's arena, "
            f"run: circlet inspect MODEL --target {self._net.target}",
            file=sys.stderr,
        )

    def _run_preserving(self) -> list[np.ndarray]:
        places = [
            (subgraph.index, spec.index)
            for subgraph in self._net.model.subgraphs
            for spec in subgraph.tensors
            if spec.type != "resource" and (spec.is_variable or not spec.read)
        ]
        self._preserved |= self._net.trace(*self._inputs, tensors=places)
        return [self._values(0, spec).copy() for spec in self._net.outputs]

    def _values(self, subgraph: int, spec: TensorSpec) -> np.ndarray:
        if subgraph == 0 and spec in self._net.inputs:
            return self._inputs[self._net.inputs.index(spec)]
        if (subgraph, spec.index) in self._preserved:
            return self._preserved[subgraph, spec.index]
        if spec.is_variable:
            return initial_value(spec)
        return spec.read() if spec.read else _zeros(spec)


def convert_bytearray_to_object(model_bytearray: bytes) -> Any:
    """A `ModelT` of Circle's schema, which extends TFLite's."""
    from circlet.model.unpacking import Unpacked  # the bindings are slow to import

    return _translating(Unpacked, _translating(load_model, _content(model_bytearray))).root


def get_builtin_code_from_operator_code(opcode: Any) -> int:
    """Of an `OperatorCode` or an `OperatorCodeT`."""
    if hasattr(opcode, "BuiltinCode"):
        return int(max(opcode.BuiltinCode(), opcode.DeprecatedBuiltinCode()))
    return int(max(opcode.builtinCode, opcode.deprecatedBuiltinCode))


def count_resource_variables(model: Any) -> int:
    """Their distinct names, in a model's bytes or its `ModelT`."""
    root = model if hasattr(model, "subgraphs") else convert_bytearray_to_object(model)
    codes = list(map(get_builtin_code_from_operator_code, root.operatorCodes or ()))
    operators = (operator for graph in root.subgraphs for operator in graph.operators or ())
    handles = (op for op in operators if BUILTIN_NAMES.get(codes[op.opcodeIndex]) == "VAR_HANDLE")
    return len({handle.builtinOptions.sharedName for handle in handles})


def _translating(function: Callable[..., Item], *arguments: Any, **keywords: Any) -> Item:
    try:
        return function(*arguments, **keywords)
    except ModelError as error:
        raise MicroModelError(str(error)) from error
    except InputError as error:
        raise MicroValueError(str(error)) from error
    except CircletError as error:
        raise MicroRuntimeError(str(error)) from error


def _content(model_data: Any) -> bytes:
    if model_data is None:
        raise MicroValueError("the model is None")
    if not isinstance(model_data, bytes | bytearray | memoryview):
        raise MicroTypeError(f"the model is a {type(model_data).__name__}, expected bytes")
    return bytes(model_data)


def _check_registerers(names: Any) -> None:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise MicroValueError(f"custom_op_registerers is {names!r}, expected a list of strings")
    if names:
        raise MicroRuntimeError(
            f"circlet cannot call the C function {names[0]!r}; give a Python function for its "
            "operators in the custom_operators of circlet.Interpreter"
        )


def _item(items: Sequence[Item], index: Any, what: str) -> Item:
    if index is not None and not isinstance(index, int | np.integer):
        raise MicroTypeError(f"the {what} index is {index!r}, expected an integer")
    if index is None or index < 0:
        raise MicroValueError(f"the {what} index is {index}, expected 0 or more")
    if index >= len(items):
        raise MicroIndexError(f"there is no {what} {index}; the number of {what}s is {len(items)}")
    return items[int(index)]


def _zeros(spec: TensorSpec) -> np.ndarray:
    if spec.dtype.hasobject:
        raise MicroValueError(f"{spec.name!r} is a {spec.type} tensor, which tflite-micro lacks")
    return np.zeros(spec.shape, spec.dtype)


def _copy(values: np.ndarray) -> Any:
    return values.copy() if values.ndim else values[()]


def _details(spec: TensorSpec) -> dict[str, Any]:
    stored = spec.raw
    return {
        "dtype": spec.dtype.type,
        "shape": np.array(spec.shape, np.int32),
        "quantization_parameters": {
            "scales": np.array(stored.scales, np.float32),
            "zero_points": np.array(stored.zero_points).astype(np.int32),
            "quantized_dimension": stored.quantized_dimension if len(stored.scales) else 0,
        },
    }
