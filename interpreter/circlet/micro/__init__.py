"""Stands in for the `tflite_micro` package."""

from circlet.micro import runtime

__all__ = ["runtime"]
