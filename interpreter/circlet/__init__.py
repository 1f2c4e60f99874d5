"""Run .circle and .tflite models with a microcontroller's exact integers, fast."""

# These load here, on a shallow stack. Deep in our imports they would work across the end of
# CPython's first block of frames, which maps and unmaps memory for each call.
import logging  # noqa: F401

import llvmlite.binding  # noqa: F401
import numpy  # noqa: F401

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
