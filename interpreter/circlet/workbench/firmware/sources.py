"""The text of each exported file."""

import math
from collections.abc import Iterator, Sequence
from string import Template
from typing import NamedTuple

import numpy as np

from circlet.data.formats.cases import Run
from circlet.model import Model, TensorSpec
from circlet.workbench.firmware import templates
from circlet.workbench.firmware.literals import C_TYPES, comment, initializer, literal

_BYTES = [f"0x{byte:02x}" for byte in range(256)]
# MicroMutableOpResolver's methods that are not the operator's name in title case.
_METHODS = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    "TFLM_DECODE": "Decode",
    "ethos-u": "EthosU",
    "TFLite_Detection_PostProcess": "DetectionPostprocess",
}


class Project(NamedTuple):
    name: str
    model: Model
    device: str
    arena: int
    runs: Sequence[Run]
    tolerances: Sequence[float]  # by output


def render(project: Project) -> dict[str, str]:
    """By file name."""
    operators = operator_names(project.model)
    fields = {
        "name": project.name,
        "NAME": project.name.upper(),
        "device": project.device,
        "model": initializer([_BYTES[byte] for byte in project.model.content]),
        "model_bytes": len(project.model.content),
        "arena": project.arena,
        "variables": _count_variables(project.model),
        "tensors": "\n".join(_describe_tensors(project)),
        "operator_count": max(len(operators), 1),
        "operators": "".join(
            f"  TF_LITE_ENSURE_STATUS(resolver.{resolver_method(name)}());\n" for name in operators
        ),
        "runs": len(project.runs),
        "arrays": "".join(_golden_arrays(project)),
        "copies": "".join(_copies(project)),
        "comparisons": "".join(_comparisons(project)),
    }
    return {
        f"{project.name}_{file}": Template(templates.NOTICE + text).substitute(fields)
        for file, text in templates.FILES.items()
    }


def operator_names(model: Model) -> list[str]:
    return sorted(model.operator_names)


def resolver_method(operator: str) -> str:
    if operator.startswith("Signal"):
        return f"Add{operator.removeprefix('Signal')}"
    return f"Add{_METHODS.get(operator) or operator.title().replace('_', '')}"


def _count_variables(model: Model) -> int:
    handles = (op for each in model.subgraphs for op in each.operators if op.name == "VAR_HANDLE")
    fields = ("container", "shared_name")
    return len({tuple(getattr(op.options, field, "") for field in fields) for op in handles})


def _ports(project: Project) -> Iterator[tuple[str, TensorSpec, list[np.ndarray]]]:
    """Each input and output, with its values in every run."""
    main = project.model.subgraphs[0]
    for position, index in enumerate(main.inputs):
        values = [run.inputs[position] for run in project.runs]
        yield f"input_{position}", main.tensors[index], values
    for position, index in enumerate(main.outputs):
        values = [run.outputs[position] for run in project.runs]
        yield f"output_{position}", main.tensors[index], values


def _describe_tensors(project: Project) -> Iterator[str]:
    main = project.model.subgraphs[0]
    yield f"#define {project.name.upper()}_INPUTS {len(main.inputs)}"
    yield f"#define {project.name.upper()}_OUTPUTS {len(main.outputs)}"
    for port, spec, _ in _ports(project):
        macro = f"#define {project.name.upper()}_{port.upper()}"
        yield f'\n// "{comment(spec.name)}"'
        yield f"typedef {C_TYPES[spec.type]} {project.name}_{port}_t;"
        yield f"{macro}_SHAPE {{{', '.join(map(str, spec.shape or [1]))}}}"
        yield f"{macro}_SIZE {math.prod(spec.shape)}"
        if quantization := spec.quantization:
            for field, values in {
                "SCALE": quantization.scales,
                "ZERO_POINT": quantization.zero_points,
            }.items():
                text = ", ".join(map(literal, values.flat))
                yield (
                    f"{macro}_{field} ({text})"
                    if values.size == 1
                    else f"{macro}_{field}S {{{text}}}"
                )


def _golden_arrays(project: Project) -> Iterator[str]:
    for port, spec, values in _ports(project):
        rows = (initializer(list(map(literal, each.flat)), "  ") for each in values)
        size = max(math.prod(spec.shape), 1)  # C++ has no empty arrays
        yield f"const {C_TYPES[spec.type]} {port}[{len(values)}][{size}] = {{\n"
        yield "".join(f"  {row},\n" for row in rows) + "};\n\n"


def _copies(project: Project) -> Iterator[str]:
    for k in range(len(project.model.subgraphs[0].inputs)):
        size = f"{project.name.upper()}_INPUT_{k}_SIZE"
        yield f"  if (input == {k}) memcpy(data, input_{k}[run], {size} * sizeof **input_{k});\n"


def _comparisons(project: Project) -> Iterator[str]:
    for k, tolerance in enumerate(project.tolerances):
        size = f"{project.name.upper()}_OUTPUT_{k}_SIZE"
        yield (
            f"  if (output == {k})\n"
            f"    return agrees(output_{k}[run], data, {size}, {float(tolerance)!r}, mismatch);\n"
        )
