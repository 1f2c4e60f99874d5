"""Run .circle and .tflite models with a microcontroller's exact integers, fast."""

from circlet.errors import CircletError, ExecutionError, InputError, ModelError, UnsupportedError
from circlet.interpreter import Interpreter

__all__ = [
    "CircletError",
    "ExecutionError",
    "InputError",
    "Interpreter",
    "ModelError",
    "UnsupportedError",
]
