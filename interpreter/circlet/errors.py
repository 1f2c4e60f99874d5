"""Every failure that circlet reports."""


class CircletError(Exception):
    """The base of all of circlet's errors."""


class ModelError(CircletError):
    """The file is no valid model."""


class DeclarationError(ModelError):
    """A wrong type, arity, option or quantisation, which no choice of input shapes can cure."""


class UnsupportedError(CircletError):
    """The model is valid, but needs something that circlet lacks."""


class InputError(CircletError):
    """What the caller passed does not suit the model."""


class ExecutionError(CircletError):
    """A run failed on its data: an index out of range, a division by zero."""
