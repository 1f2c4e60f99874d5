"""Run .circle and .tflite models with a microcontroller's exact integers, fast."""

from circlet.custom import CustomOperator
from circlet.errors import CircletError, ExecutionError, InputError, ModelError, UnsupportedError
from circlet.interpreter import Interpreter
from circlet.runtime.observers import Observer
from circlet.settings import Limits
from circlet.signatures import Signature

__version__ = "0.1.0"
__all__ = [
    "CircletError",
    "CustomOperator",
    "ExecutionError",
    "InputError",
    "Interpreter",
    "Limits",
    "ModelError",
    "Observer",
    "Signature",
    "UnsupportedError",
]
