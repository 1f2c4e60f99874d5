"""What a model is made of and what it needs, whether or not it can run."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from circlet.arguments import checked
from circlet.data.formats.arrays import type_name
from circlet.errors import CircletError, ModelError
from circlet.graph.calls import entry_points
from circlet.interpreter import Interpreter
from circlet.kernels import find_kernels
from circlet.model import ABSENT, Model, Operator, Shape, TensorSpec, load_model
from circlet.model.flow import called_subgraphs
from circlet.runtime.support import find_unsupported
from circlet.workbench.costs import Shapes, count_macs
from circlet.workbench.micro.arena import Arena, simulate_arena
from circlet.workbench.micro.builds import CPUS, HOST
from circlet.workbench.micro.lifetimes import Lifetimes
from circlet.workbench.verdict import TargetInfo, judge

logger = logging.getLogger("circlet.inspect")
_LONGEST_TEXT = 200  # of a metadata entry that is shown


@dataclass(frozen=True)
class TensorInfo:
    index: int
    name: str
    type: str
    shape: Shape
    shape_signature: Shape
    scale: float | None  # these two only where the whole tensor has one
    zero_point: int | None
    scale_count: int
    is_constant: bool


@dataclass(frozen=True)
class OperatorInfo:
    subgraph: int
    index: int
    name: str
    inputs: list[TensorInfo | None]
    outputs: list[TensorInfo]
    calls: list[int]  # subgraphs
    macs: int
    weight_bytes: int


@dataclass(frozen=True)
class SignatureInfo:
    subgraph: int
    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    unsupported: list[str]  # why circlet cannot run it


@dataclass(frozen=True)
class StateInfo:
    name: str
    type: str
    shape: Shape | None


@dataclass(frozen=True)
class MetadataInfo:
    size: int
    text: str | None


@dataclass(frozen=True)
class ArenaUse:
    subgraph: int
    operator: int | None  # None at the subgraph's start
    live_bytes: int


@dataclass(frozen=True)
class Inspection:
    format: str
    description: str
    file_bytes: int
    subgraphs: list[str]
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    signatures: dict[str, SignatureInfo]
    state: list[StateInfo]
    metadata: dict[str, MetadataInfo]
    operators: list[OperatorInfo]
    macs: int
    weight_bytes: int
    unsupported: list[str]  # why circlet cannot run it
    targets: list[TargetInfo]
    tflite_micro_arena_bytes: int | None
    tflite_micro_arena_is_lower_bound: bool
    tflite_micro_arena_not_modelled: list[str]
    tflite_micro_arena_over_time: list[ArenaUse]

    def __repr__(self) -> str:
        sizes = f"{len(self.operators)} operators, {self.macs:,} MACs"
        return f"<Inspection: {self.format}, {sizes}, {self.weight_bytes:,} bytes of weights>"


@checked
def inspect_model(
    source: str | os.PathLike[str] | bytes | bytearray | memoryview,
    targets: Iterable[str] = (),
    cpu: str = CPUS[0],
) -> Inspection:
    """`targets` are the other runtimes to check, by their names in `TARGETS`, on that `cpu`."""
    model = load_model(source, keeps_faults=True)
    net, refusals, flaw = _try_loading(model)
    shapes = [
        Shapes(each, net.planned_shapes(each.index) if net else {}) for each in model.subgraphs
    ]
    arena = _try_planning(model, shapes)
    operators = [
        _describe_operator(operator, own) for own in shapes for operator in own.subgraph.operators
    ]
    return Inspection(
        format=model.format,
        description=model.description,
        file_bytes=len(model.content),
        subgraphs=[subgraph.name for subgraph in model.subgraphs],
        inputs=[_describe_tensor(index, shapes[0]) for index in model.subgraphs[0].inputs],
        outputs=[_describe_tensor(index, shapes[0]) for index in model.subgraphs[0].outputs],
        signatures=_describe_signatures(model, shapes, refusals),
        state=list(_actual_state(net) if net else _declared_state(model)),
        metadata={name: _describe_metadata(data) for name, data in model.metadata.items()},
        operators=operators,
        macs=sum(operator.macs for operator in operators),
        weight_bytes=_total_size(spec for each in model.subgraphs for spec in each.tensors),
        unsupported=refusals.get(0, []),
        targets=[judge(model, shapes, name, cpu, flaw) for name in dict.fromkeys(targets)],
        tflite_micro_arena_bytes=arena.size if arena else None,
        tflite_micro_arena_is_lower_bound=bool(arena and arena.unknown),
        tflite_micro_arena_not_modelled=arena.unknown if arena else [],
        tflite_micro_arena_over_time=[
            ArenaUse(subgraph, operator.index if operator else None, live)
            for subgraph, operator, live in (arena.moments if arena else ())
        ],
    )


def optimized_graphs(source: str | os.PathLike[str] | bytes) -> str:
    """What each entry point that can run does on its declared shapes, as text."""
    net = Interpreter(source)
    runnable = net.with_executor(lambda executor: executor.environment.entry_points)
    return "\n\n".join(map(net.optimized_graph, runnable))


def _try_loading(model: Model) -> tuple[Interpreter | None, Mapping[int, list[str]], str]:
    """Also gives the reasons of each entry point that cannot run, and why the model is invalid."""
    try:
        net = Interpreter(model.content)
    except CircletError as error:
        reasons = [
            *_faults(model),
            *find_unsupported(model, find_kernels(model), entry_points(model)),
        ]
        flaw = str(error) if isinstance(error, ModelError) else ""
        return None, dict.fromkeys(entry_points(model), reasons or [str(error)]), flaw
    return net, net.with_executor(lambda executor: executor.refusals), ""


def _faults(model: Model) -> Iterator[str]:
    for subgraph in model.subgraphs:
        place = f"subgraph {subgraph.index}: " if len(model.subgraphs) > 1 else ""
        yield from (place + spec.fault for spec in subgraph.tensors if spec.fault)


def _try_planning(model: Model, shapes: Sequence[Shapes]) -> Arena | None:
    try:
        return simulate_arena(Lifetimes(model, shapes, HOST))
    except CircletError as error:
        logger.warning("tflite-micro's arena is unknown: %s", error)
        return None


def _describe_tensor(index: int, shapes: Shapes) -> TensorInfo:
    spec = shapes.subgraph.tensors[index]
    whole = spec.quantization if spec.quantization and spec.quantization.is_per_tensor else None
    return TensorInfo(
        *(index, spec.name, spec.type, shapes[index], _signature(spec, shapes[index])),
        scale=whole.scale if whole else None,
        zero_point=whole.zero_point if whole else None,
        scale_count=spec.quantization.scales.size if spec.quantization else 0,
        is_constant=spec.read is not None and not spec.is_variable,
    )


def _signature(spec: TensorSpec, shape: Shape) -> Shape:
    if len(shape) != len(spec.shape):
        return shape
    return tuple(-1 if mark < 0 else n for mark, n in zip(spec.shape_signature, shape, strict=True))


def _describe_operator(operator: Operator, shapes: Shapes) -> OperatorInfo:
    return OperatorInfo(
        *(shapes.subgraph.index, operator.index, operator.name),
        inputs=[None if i == ABSENT else _describe_tensor(i, shapes) for i in operator.inputs],
        outputs=[_describe_tensor(index, shapes) for index in operator.outputs],
        calls=called_subgraphs(operator),
        macs=count_macs(operator, shapes),
        weight_bytes=_total_size(
            shapes.subgraph.tensors[index] for index in operator.inputs if index != ABSENT
        ),
    )


def _total_size(specs: Iterable[TensorSpec]) -> int:
    return sum(each.size for each in {spec.stored for spec in specs} if each)


def _describe_signatures(
    model: Model, shapes: Sequence[Shapes], refusals: Mapping[int, list[str]]
) -> dict[str, SignatureInfo]:
    def describe(named: Mapping[str, int], subgraph: int) -> dict[str, TensorInfo]:
        return {name: _describe_tensor(index, shapes[subgraph]) for name, index in named.items()}

    return {
        each.key: SignatureInfo(
            each.subgraph,
            describe(each.inputs, each.subgraph),
            describe(each.outputs, each.subgraph),
            refusals.get(each.subgraph, []),
        )
        for each in model.signatures
    }


def _actual_state(net: Interpreter) -> Iterable[StateInfo]:
    return (
        StateInfo(name, type_name(array), array.shape) for name, array in net.save_state().items()
    )


def _declared_state(model: Model) -> Iterable[StateInfo]:
    """What the file shows without kernels: not the buffers that operators keep."""
    specs = (spec for subgraph in model.subgraphs for spec in subgraph.tensors if spec.is_variable)
    handles = (StateInfo(name, "resource", None) for name in dict.fromkeys(_variable_names(model)))
    return [*(StateInfo(spec.name, spec.type, spec.shape) for spec in specs), *handles]


def _variable_names(model: Model) -> Iterator[str]:
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            if operator.name == "VAR_HANDLE":
                yield getattr(operator.options, "shared_name", "")


def _describe_metadata(data: memoryview) -> MetadataInfo:
    text = bytes(data).rstrip(b"\0").decode("latin-1") if len(data) <= _LONGEST_TEXT else ""
    return MetadataInfo(len(data), text if text and text.isascii() and text.isprintable() else None)
