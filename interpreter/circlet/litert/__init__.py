"""Stands in for `ai_edge_litert.interpreter` and `tflite_runtime.interpreter`."""

from circlet.litert.delegates import Delegate, load_delegate
from circlet.litert.interpreter import (
    Interpreter,
    InterpreterWithCustomOps,
    OpResolverType,
    SignatureRunner,
)

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]
