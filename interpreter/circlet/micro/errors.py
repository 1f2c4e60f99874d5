"""Each is both the built-in exception that tflite-micro raises and a CircletError."""

import struct

from circlet.errors import CircletError, InputError, ModelError


class MicroValueError(InputError, ValueError):
    """A bad path, argument or input."""


class MicroIndexError(InputError, IndexError):
    """There is no such input, output or tensor."""


class MicroTypeError(InputError, TypeError):
    """An argument is of the wrong Python type."""


class MicroRuntimeError(CircletError, RuntimeError):
    """The model cannot be allocated or run."""


class MicroModelError(ModelError, RuntimeError, struct.error):
    """tflite-micro raises either type for a bad file, by where it trips."""
