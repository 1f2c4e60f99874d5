"""The operators: one file for each operator or close family, imported when a model needs it."""

import importlib
from collections.abc import Iterable

from circlet.graph.kernel import Kernel
from circlet.kernels.index import INTERNAL_MODULES, MODULES
from circlet.model import Model
from circlet.native.forking import unforked
from circlet.runtime.registry import INTERNAL_KERNELS, KERNELS


def all_kernels() -> dict[str, Kernel]:
    _import(MODULES.values())
    return KERNELS


def find_kernels(model: Model) -> dict[str, Kernel]:
    """The registry, with at least the model's operators. Importing all would slow start-up."""
    _import(MODULES[name] for name in model.operator_names - KERNELS.keys() if name in MODULES)
    return KERNELS


def internal_kernel(name: str) -> Kernel:
    """Of an operator that only passes make."""
    if name not in INTERNAL_KERNELS:
        _import([INTERNAL_MODULES[name]])
    return INTERNAL_KERNELS[name]


def _import(modules: Iterable[str]) -> None:
    for module in set(modules):
        with unforked:
            importlib.import_module(f"{__name__}.{module}")
