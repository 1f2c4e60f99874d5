"""The operators: one file for each operator or close family, found without any list."""

import importlib
from collections.abc import Iterable
from pathlib import Path

from circlet.model import Model
from circlet.native.forking import unforked
from circlet.runtime.registry import KERNELS, Kernel

_ROOT = Path(__file__).parent


def all_kernels() -> dict[str, Kernel]:
    _import(_ROOT.glob("*/*.py"))
    return KERNELS


def find_kernels(model: Model) -> dict[str, Kernel]:
    """The registry, with at least the model's operators. Importing all would slow start-up."""
    names = {operator.name for subgraph in model.subgraphs for operator in subgraph.operators}
    if quoted := [f'"{name}"'.encode() for name in names - KERNELS.keys()]:
        sources = ((path, path.read_bytes()) for path in _ROOT.glob("*/*.py"))
        _import(path for path, source in sources if any(name in source for name in quoted))
    return KERNELS if names <= KERNELS.keys() else all_kernels()


def _import(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.stem != "__init__":
            with unforked:
                importlib.import_module(f"{__name__}.{path.parent.name}.{path.stem}")
