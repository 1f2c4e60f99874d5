"""Every tensor of one run, as a folder of .npy files with the stored values."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from circlet.data.formats.access import whole_folder
from circlet.data.formats.arrays import write_npy
from circlet.model import Subgraph, TensorSpec
from circlet.workbench.entry_point import EntryPoint

_NAME_LENGTH = 80


def run_and_dump(entry: EntryPoint, arrays: Sequence[np.ndarray], folder: Path) -> list[np.ndarray]:
    """Gives the outputs. Branches and loop bodies that ran get folders of their own."""
    specs = {
        (subgraph.index, spec.index): spec
        for subgraph in entry.net.model.subgraphs
        for spec in _computed(subgraph)
    }
    values = entry.trace(arrays, list(specs))
    with whole_folder(folder) as draft:
        for (subgraph, index), spec in specs.items():
            if (subgraph, index) in values and spec.type != "resource":
                place = draft if subgraph == entry.subgraph else draft / f"subgraph_{subgraph}"
                place.mkdir(exist_ok=True)
                write_npy(place / _file_name(spec), values[subgraph, index])
    return [values[entry.subgraph, spec.index] for spec in entry.outputs]


def _computed(subgraph: Subgraph) -> list[TensorSpec]:
    written = [index for operator in subgraph.operators for index in operator.outputs]
    return [subgraph.tensors[index] for index in (*subgraph.inputs, *written, *subgraph.outputs)]


def _file_name(spec: TensorSpec) -> str:
    harmless = re.sub(r"[^A-Za-z0-9-]+", "_", spec.name)[:_NAME_LENGTH].strip("_")
    return f"{spec.index}_{harmless or 'tensor'}.npy"
