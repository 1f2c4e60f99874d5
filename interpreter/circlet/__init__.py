"""Run .circle and .tflite models with a microcontroller's exact integers, fast."""

from circlet.errors import CircletError, ExecutionError, InputError, ModelError, UnsupportedError

__all__ = ["CircletError", "ExecutionError", "InputError", "ModelError", "UnsupportedError"]
