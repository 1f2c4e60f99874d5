"""LiteRT's classes, with its names for methods and arguments."""

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from circlet.custom import CustomFunction
from circlet.errors import CircletError
from circlet.interpreter import Interpreter as Engine
from circlet.litert.details import (
    Details,
    operator_details,
    tensor_details,
    weights_shown_by_channel,
)
from circlet.litert.engine import Keeper, running_subgraphs
from circlet.litert.errors import (
    DelegateError,
    LiteRTAttributeError,
    LiteRTRuntimeError,
    LiteRTTypeError,
    LiteRTValueError,
    checked_index,
)
from circlet.litert.tensors import Tensors
from circlet.model import Model, Shape, load_model
from circlet.native.forking import RunLock
from circlet.settings import DEFAULT_LIMITS, Limits


class OpResolverType(enum.Enum):
    """All four choose circlet's one set of kernels."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


_DELEGATING = (OpResolverType.AUTO, OpResolverType.BUILTIN)


class Interpreter:
    """Runs a .tflite or .circle model. The options that tune delegates have no effect."""

    _custom_operators: Mapping[str, CustomFunction] = {}

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[Any] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise LiteRTValueError(
                f"the resolver is {experimental_op_resolver_type!r}, "
                f"expected a member of circlet.litert.OpResolverType"
            )
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise LiteRTValueError(f"num_threads is {num_threads!r}, expected an int from 1")
        if experimental_delegates:
            raise DelegateError("circlet runs on the CPU, and takes no experimental_delegates")
        self._model = _load(model_path, model_content, limits)
        self._threads = num_threads or 1
        self._compresses = experimental_compress_quantization_zero_points
        self._keeper = Keeper() if experimental_preserve_all_tensors else None
        self._subgraphs = [
            Tensors(subgraph, self._keeper, limits) for subgraph in self._model.subgraphs
        ]
        self._main = self._subgraphs[0]
        self._engine: Engine | None = None
        self._is_like_xnnpack = (
            experimental_op_resolver_type in _DELEGATING
            or experimental_default_delegate_latest_features
        )
        self._by_channel: dict[int, set[int]] = {}  # by subgraph
        self._lock = RunLock()

    def __reduce__(self) -> NoReturn:
        raise LiteRTTypeError("cannot pickle LiteRT's interface; circlet.Interpreter can be")

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return self._compresses

    def allocate_tensors(self) -> None:
        """Check that the model can run on the inputs' present shapes, and work out the others."""
        with self._lock:
            self._main.require_no_views()
            self._main.allocate(self._started_engine())

    def resize_tensor_input(self, input_index: int, tensor_size: Any, strict: bool = False) -> None:
        """`input_index` is a tensor's index. If `strict`, only dynamic dimensions may change."""
        with self._lock:
            self._main.resize(input_index, _as_shape(tensor_size), strict)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copy `value` into an input or a variable tensor of the same dtype and shape."""
        with self._lock:
            if not self._main.write_plainly(tensor_index, value):
                self._main.write(tensor_index, value)

    def invoke(self) -> None:
        with self._lock:
            self._main.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        """A copy of a tensor's values. One that was not kept is a ValueError."""
        tensors = self._subgraph(subgraph_index) if subgraph_index else self._main
        with self._lock:
            return tensors.copy(tensor_index)

    def tensor(self, tensor_index: int) -> Callable[[], Any]:
        """A function that gives a view. Drop the view before the next `invoke`."""

        def view() -> Any:
            with self._lock:
                return self._main.view(tensor_index)

        return view

    def reset_all_variables(self) -> None:
        """Put all state back to what it was when the model was loaded."""
        if self._engine is not None:
            self._engine.reset()

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_input_details(self) -> list[Details]:
        return [self._get_tensor_details(index, 0) for index in self._main.subgraph.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._get_tensor_details(index, 0) for index in self._main.subgraph.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        specs = self._subgraph(subgraph_index).subgraph.tensors
        return [self._get_tensor_details(spec.index, subgraph_index) for spec in specs]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: list(names) for side, names in sides.items()}
            for key, sides in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        """The key may be left out if the model has exactly one signature."""
        if signature_key is None:
            keys = list(self.get_signature_list())
            if len(keys) != 1:
                raise LiteRTValueError(f"no key was given, but the model's signatures are {keys}")
            [signature_key] = keys
        return SignatureRunner(self, signature_key)

    # Private in LiteRT too, but scripts use them for want of public ones.

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> Details:
        tensors = self._subgraph(subgraph_index)
        index = checked_index(tensor_index, len(tensors.subgraph.tensors), "tensor")
        shape, repeats = tensors.shape(index), index in self._by_channel.get(subgraph_index, ())
        return tensor_details(tensors.subgraph, index, shape, self._compresses, repeats)

    def _get_op_details(self, op_index: int) -> Details:
        subgraph = self._main.subgraph
        index = checked_index(op_index, len(subgraph.operators), "operator")
        return operator_details(subgraph, subgraph.operators[index])

    def _get_ops_details(self) -> list[Details]:
        return [self._get_op_details(operator.index) for operator in self._main.subgraph.operators]

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            each.key: {"inputs": _by_name(each.inputs), "outputs": _by_name(each.outputs)}
            for each in self._model.signatures
        }

    def _subgraph(self, index: int) -> Tensors:
        return self._subgraphs[checked_index(index, len(self._subgraphs), "subgraph")]

    def _started_engine(self) -> Engine:
        """Made only now, so that a model that cannot run can still be described."""
        with self._lock:
            if self._engine is None:
                content, functions = self._model.content, self._custom_operators
                try:
                    self._engine = Engine(
                        content,
                        self._threads,
                        custom_operators=functions,
                        resizable=True,
                        limits=self._model.limits,
                    )
                except CircletError as error:
                    raise LiteRTRuntimeError(str(error)) from error
                if self._keeper:
                    self._engine.attach(self._keeper)
                if self._is_like_xnnpack:
                    graphs = running_subgraphs(self._engine)
                    self._by_channel = {
                        graph.index: weights_shown_by_channel(graph) for graph in graphs
                    }
            return self._engine


class InterpreterWithCustomOps(Interpreter):
    """Each registerer is a dict of Python functions, as circlet.Interpreter's custom_operators."""

    def __init__(
        self,
        custom_op_registerers: Sequence[Mapping[str, CustomFunction]] | None = None,
        **kwargs: Any,
    ) -> None:
        functions: dict[str, CustomFunction] = {}
        for registerer in custom_op_registerers or ():
            if not isinstance(registerer, Mapping):
                raise LiteRTValueError(
                    f"the registerer {registerer!r} would add native kernels to LiteRT; "
                    f"expected a list of dicts from operators' names to Python functions"
                )
            functions |= registerer
        self._custom_operators = functions
        super().__init__(**kwargs)


class SignatureRunner:
    """Call it with arrays by name, for results by name. Threads that share it take turns."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None:
            raise LiteRTValueError("the interpreter is None; use its get_signature_runner()")
        signatures = {each.key: each for each in interpreter._model.signatures}
        if not signature_key or signature_key not in signatures:
            raise LiteRTValueError(
                f"the model has no signature {signature_key!r}, only {list(signatures)}"
            )
        signature = signatures[signature_key]
        self._interpreter = interpreter
        self._subgraph_index = signature.subgraph
        self._inputs, self._outputs = _by_name(signature.inputs), _by_name(signature.outputs)

    def __call__(self, /, **inputs: Any) -> dict[str, Any]:
        if inputs.keys() != self._inputs.keys():
            raise LiteRTValueError(f"got the inputs {list(inputs)}, expected {list(self._inputs)}")
        interpreter, subgraph = self._interpreter, self._subgraph_index
        tensors = interpreter._subgraphs[subgraph]
        with interpreter._lock:
            if not tensors.is_allocated or not all(
                tensors.write_plainly(self._inputs[name], value) for name, value in inputs.items()
            ):
                self._prepare(tensors, inputs)
            tensors.invoke()
            return {name: tensors.copy(index) for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._outputs)

    def _prepare(self, tensors: Tensors, inputs: Mapping[str, Any]) -> None:
        for name, value in inputs.items():
            if not hasattr(value, "shape"):
                kind = type(value).__name__
                raise LiteRTAttributeError(f"input {name!r} is a {kind}, expected an array")
            tensors.resize(self._inputs[name], _as_shape(value.shape), is_strict=False)
        tensors.allocate(self._interpreter._started_engine(), checks_shapes=False)
        for name, value in inputs.items():
            tensors.write(self._inputs[name], value)

    def _details(self, indices: Mapping[str, int]) -> dict[str, Details]:
        describe = self._interpreter._get_tensor_details
        return {name: describe(index, self._subgraph_index) for name, index in indices.items()}


def _load(path: Any, content: Any, limits: Limits) -> Model:
    if content is not None and not isinstance(content, bytes):
        raise LiteRTTypeError(f"model_content is {type(content).__name__}, expected bytes")
    if bool(path) == bool(content):
        raise LiteRTValueError("give either model_path or model_content, and only one of them")
    if path and not isinstance(path, str | bytes | os.PathLike):
        raise LiteRTTypeError(f"model_path is {type(path).__name__}, expected a path")
    try:
        return load_model(content or os.fsdecode(path), limits)
    except CircletError as error:
        raise LiteRTValueError(str(error)) from error


def _as_shape(lengths: Any) -> Shape:
    try:
        array = np.array(lengths, np.int32)
    except TypeError as error:
        raise LiteRTTypeError(f"{lengths!r} is no shape: {error}") from None
    except (ValueError, OverflowError) as error:
        raise LiteRTValueError(f"{lengths!r} is no shape: {error}") from None
    if array.ndim != 1:
        raise LiteRTValueError(f"the shape is {lengths!r}, expected a list of integers")
    return tuple(array.tolist())


def _by_name(indices: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(indices.items()))
