"""One subgraph's tensors, as LiteRT's caller sees them: set, run, then read."""

import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from circlet.budget import Budget
from circlet.errors import CircletError
from circlet.interpreter import Interpreter
from circlet.litert.claims import Claims, shared_error
from circlet.litert.engine import Keeper, infer_shapes, new_input, reset_variables
from circlet.litert.errors import LiteRTRuntimeError, LiteRTValueError, as_integer, checked_index
from circlet.model import Shape, Subgraph, TensorSpec, fits_signature
from circlet.model.element_types import PACKED_BITS
from circlet.model.tensors import describe_tensor
from circlet.runtime.executor import Executor
from circlet.settings import Limits
from circlet.values import to_type

_NOT_ALLOCATED = "call allocate_tensors() first, and again after resize_tensor_input()"


class _Lease:
    """The base of a view, which therefore lives for as long as any slice of that view."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class Tensors:
    """Inputs and results are private arrays, so nothing here points into a run's arena."""

    def __init__(self, subgraph: Subgraph, keeper: Keeper | None, limits: Limits) -> None:
        self._limits = limits
        self.subgraph = subgraph
        self.is_allocated = False
        self._plain_inputs: dict[int, np.ndarray] = {}  # any values of their dtype are valid
        self._places = {  # among the results; not of tensors that can be set after a run
            index: place
            for place, index in enumerate(subgraph.outputs)
            if index not in subgraph.inputs and not subgraph.tensors[index].is_variable
        }
        self._results: Sequence[np.ndarray] = ()  # of the last run, if it succeeded
        self._keeper = keeper
        self._input_shapes = {index: subgraph.tensors[index].shape for index in subgraph.inputs}
        self._inferred: dict[int, Shape] = {}
        self._put_off: Callable[[], dict[int, Shape]] | None = None  # gives newer shapes
        self._inputs: dict[int, np.ndarray] = {}
        self._variables: dict[int, np.ndarray] = {}
        self._arguments: list[np.ndarray] = []
        self._run: Callable[..., list[np.ndarray]] = _refuse_run
        self._leases: dict[weakref.ref, int] = {}  # with the threads that took them
        self._claims = Claims()

    def shape(self, index: int) -> Shape:
        if index in self._input_shapes:
            return self._input_shapes[index]
        if (written := self._written(index)) is not None:
            return written.shape
        self._update_inferred()
        return self._inferred.get(index, self.subgraph.tensors[index].shape)

    def resize(self, index: Any, shape: Shape, is_strict: bool) -> None:
        self.require_no_views()
        index = as_integer(index, "tensor")
        if 0 <= index < len(self.subgraph.tensors) and shape == self.shape(index):
            return
        if index not in self._input_shapes:
            raise LiteRTRuntimeError(
                f"tensor {index} cannot be resized; the inputs are {list(self.subgraph.inputs)}"
            )
        spec = self.subgraph.tensors[index]
        pattern = spec.raw.shape_signature or self._input_shapes[index]
        if min(shape, default=0) < 0 or (is_strict and not fits_signature(shape, pattern)):
            raise LiteRTRuntimeError(
                f"{_describe(spec)} cannot take the shape {list(shape)}; "
                f"its signature is {list(pattern)}"
            )
        self._claims.release(index)
        self._input_shapes[index] = shape
        self._inputs.pop(index, None)
        self._plain_inputs.pop(index, None)
        self.is_allocated, self._run, self._put_off = False, _refuse_run, None
        self._forget_results()

    def allocate(self, engine: Interpreter, checks_shapes: bool = True) -> None:
        """A caller that runs at once need not check: the run does, from a plan that it keeps."""
        if self.is_allocated:
            return
        subgraph, shapes = self.subgraph.index, list(self._input_shapes.values())
        self._put_off = partial(infer_shapes, engine, subgraph, shapes)
        try:
            self._arguments = engine.with_executor(self._make_inputs)
            if checks_shapes:
                self._inferred, self._put_off = self._put_off(), None
        except (CircletError, MemoryError) as error:
            raise LiteRTRuntimeError(
                f"with input shapes {list(map(list, shapes))}: {error}"
            ) from error
        self._variables = reset_variables(engine, subgraph)
        self.is_allocated, self._run = True, partial(engine.run_subgraph, subgraph)

    def invoke(self) -> None:
        self._claims.check(is_run=True)
        if self._leases:
            self.require_no_views()
        self._results = ()
        if self._keeper:
            self._forget_results()
        try:
            self._results = self._run(*self._arguments)
        except CircletError as error:
            self._forget_results()
            raise LiteRTRuntimeError(str(error)) from error

    def write_plainly(self, index: Any, value: Any) -> bool:
        """The short way, for an array that is exactly like the input. False if it is not."""
        try:
            target = self._plain_inputs[index]
            if value.dtype is target.dtype and value.shape == target.shape:
                self._claim(index)
                target[...] = value
                return True
        except (KeyError, TypeError, AttributeError):
            pass
        return False

    def write(self, index: Any, value: Any) -> None:
        spec = self._spec(index)
        if spec.index not in self._input_shapes and not spec.is_variable:
            raise LiteRTValueError(
                f"{_describe(spec)} cannot be set; the inputs are {list(self.subgraph.inputs)}"
            )
        array = _checked_value(value, spec, self.shape(spec.index))
        if spec.index in self._input_shapes and (spec.type == "string" or not array.size):
            self._input(spec.index, Budget(self._limits))  # LiteRT takes these before allocation
        target = self._read(spec.index)
        self._claim(spec.index)
        target[...] = array

    def copy(self, index: Any) -> Any:
        """A number without dimensions is a numpy scalar, as in LiteRT."""
        self._claims.check()
        try:
            array = self._results[self._places[index]]
        except (LookupError, TypeError):
            array = self._read(index)
        return array.copy() if array.ndim or array.dtype == object else array[()]

    def view(self, index: Any) -> Any:
        array = self._read(index)
        if index in self._inputs:
            self._claim(index)  # the view may be written to
        else:
            self._claims.check()
        if not array.ndim:
            return array[()]
        lease = _Lease(array)
        self._leases[weakref.ref(lease, self._leases.pop)] = threading.get_ident()
        return np.asarray(lease)

    def require_no_views(self) -> None:
        if self._leases:
            raise LiteRTRuntimeError(
                "there is a reference to internal data: a view from tensor() is still held, and "
                "would go stale; keep the function that tensor() gives, or use get_tensor()"
            )

    def _claim(self, index: int) -> None:
        if self._leases and set(self._leases.copy().values()) - {threading.get_ident()}:
            raise shared_error("holds a view from tensor()")
        self._claims.claim(index)

    def _spec(self, index: Any) -> TensorSpec:
        return self.subgraph.tensors[checked_index(index, len(self.subgraph.tensors), "tensor")]

    def _read(self, index: Any) -> np.ndarray:
        spec = self._spec(index)
        live = self._inputs.get(spec.index, self._variables.get(spec.index))
        if (array := self._written(spec.index) if live is None else live) is not None:
            return array
        if spec.read is None or spec.is_variable:
            raise LiteRTValueError(f"{_describe(spec)} {self._explain_absence(spec.index)}")
        try:
            return spec.read()
        except CircletError as error:
            raise LiteRTValueError(f"{_describe(spec)}: {error}") from error

    def _make_inputs(self, executor: Executor) -> list[np.ndarray]:
        """They count as the interpreter's memory."""
        executor.budget.begin()
        return [self._input(index, executor.budget) for index in self.subgraph.inputs]

    def _input(self, index: int, budget: Budget) -> np.ndarray:
        if index not in self._inputs:
            spec, shape = self.subgraph.tensors[index], self._input_shapes[index]
            self._inputs[index] = new_input(budget, spec, shape, _describe(spec))
            if not spec.dtype.hasobject and spec.type not in PACKED_BITS:
                self._plain_inputs[index] = self._inputs[index]
        return self._inputs[index]

    def _written(self, index: int) -> np.ndarray | None:
        if self._results and index in self._places:
            return self._results[self._places[index]]
        return self._keeper.values.get((self.subgraph.index, index)) if self._keeper else None

    def _forget_results(self) -> None:
        self._results = ()
        if self._keeper:
            self._keeper.values.clear()

    def _update_inferred(self) -> None:
        if self._put_off is not None:
            infer, self._put_off = self._put_off, None
            with suppress(CircletError):  # the run has reported it
                self._inferred = infer()

    def _explain_absence(self, index: int) -> str:
        is_port = index in self._input_shapes or index in self._places
        if not (is_port or self._keeper or self.subgraph.tensors[index].is_variable):
            return "is not kept; construct with experimental_preserve_all_tensors=True"
        if self.is_allocated or self.subgraph.index:
            return "has no values: the last invoke() failed or did not write it, or there was none"
        return f"has no memory: {_NOT_ALLOCATED}"


def _refuse_run(*inputs: np.ndarray) -> list[np.ndarray]:
    raise LiteRTRuntimeError(f"the model is not ready to run: {_NOT_ALLOCATED}")


def _describe(spec: TensorSpec) -> str:
    return describe_tensor(spec.index, spec.name)


def _checked_value(value: Any, spec: TensorSpec, shape: Shape) -> np.ndarray:
    """As in LiteRT nothing is cast, so a list of Python floats is float64."""
    try:
        if spec.type != "string":
            value = np.asarray(value)
            if value.dtype.newbyteorder("=") != spec.dtype or spec.dtype == object:
                raise ValueError(f"the value is {value.dtype}, expected {spec.type}")
        array = to_type(value, spec, "the value")
        if array.shape != shape:
            raise ValueError(f"the value has shape {list(array.shape)}, expected {list(shape)}")
    except (CircletError, ValueError, TypeError) as error:
        raise LiteRTValueError(f"cannot set {_describe(spec)}: {error}") from None
    return array
