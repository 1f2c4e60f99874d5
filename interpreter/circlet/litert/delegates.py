"""Delegates are native plug-ins of LiteRT's, so circlet refuses them."""

from collections.abc import Mapping
from typing import Any

from circlet.litert.errors import DelegateError


class Delegate:
    def __init__(self, library: str, options: Mapping[str, Any] | None = None) -> None:
        raise DelegateError(f"circlet runs on the CPU, and cannot load the delegate {library!r}")


def load_delegate(library: str, options: Mapping[str, Any] | None = None) -> Delegate:
    """Always raises, so that a script takes its path for a machine without the accelerator."""
    return Delegate(library, options)
