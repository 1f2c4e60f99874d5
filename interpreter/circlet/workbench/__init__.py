"""The jobs around a run, as plain functions that return data. docs/api.md lists them."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # for editors
    from circlet.data.formats.labels import read_labels
    from circlet.data.options import Frontend, InputOptions
    from circlet.data.pixels import Normalization
    from circlet.data.roles import Keys
    from circlet.workbench.bench import benchmark
    from circlet.workbench.calibration import MovingAverage, Percentiles, calibrate
    from circlet.workbench.conformance import check_cases
    from circlet.workbench.events import find_events
    from circlet.workbench.firmware.export import export_model
    from circlet.workbench.firmware.planning import plan_arena
    from circlet.workbench.inspection import inspect_model
    from circlet.workbench.outputs import Output
    from circlet.workbench.pictures import draw_scene
    from circlet.workbench.predictions import save_predictions
    from circlet.workbench.quality.device import diff_device
    from circlet.workbench.quality.diff import diff_models
    from circlet.workbench.quality.evaluate import evaluate
    from circlet.workbench.record import record_case
    from circlet.workbench.run import run_batches, run_files, save_outputs, top_classes
    from circlet.workbench.stream import Stream
    from circlet.workbench.vision import Scene, find_in_pictures

# Each is imported from its module when first asked for, so that one job does not load the others.
_EXPORTS = {
    "data.options": ["Frontend", "InputOptions"],
    "data.pixels": ["Normalization"],
    "data.roles": ["Keys"],
    "data.formats.labels": ["read_labels"],
    "workbench.bench": ["benchmark"],
    "workbench.calibration": ["MovingAverage", "Percentiles", "calibrate"],
    "workbench.conformance": ["check_cases"],
    "workbench.events": ["find_events"],
    "workbench.firmware.export": ["export_model"],
    "workbench.firmware.planning": ["plan_arena"],
    "workbench.inspection": ["inspect_model"],
    "workbench.outputs": ["Output"],
    "workbench.pictures": ["draw_scene"],
    "workbench.predictions": ["save_predictions"],
    "workbench.quality.device": ["diff_device"],
    "workbench.quality.diff": ["diff_models"],
    "workbench.quality.evaluate": ["evaluate"],
    "workbench.record": ["record_case"],
    "workbench.run": ["run_batches", "run_files", "save_outputs", "top_classes"],
    "workbench.stream": ["Stream"],
    "workbench.vision": ["Scene", "find_in_pictures"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = [
    "Frontend",
    "InputOptions",
    "Keys",
    "MovingAverage",
    "Normalization",
    "Output",
    "Percentiles",
    "Scene",
    "Stream",
    "benchmark",
    "calibrate",
    "check_cases",
    "diff_device",
    "diff_models",
    "draw_scene",
    "evaluate",
    "export_model",
    "find_events",
    "find_in_pictures",
    "inspect_model",
    "plan_arena",
    "read_labels",
    "record_case",
    "run_batches",
    "run_files",
    "save_outputs",
    "save_predictions",
    "top_classes",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"circlet.{_MODULES[name]}"), name)
