"""The jobs around a run, as plain functions that return data."""

import importlib
from typing import Any

# Each is imported from its module when first asked for, so that one job does not load the others.
_MODULES = {
    "Keys": "..data.roles",
    "benchmark": ".bench",
    "check_cases": ".conformance",
    "diff_device": ".quality.device",
    "diff_models": ".quality.diff",
    "evaluate": ".quality.evaluate",
    "inspect_model": ".inspection",
    "record_case": ".record",
    "run_files": ".run",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name], __name__), name)
