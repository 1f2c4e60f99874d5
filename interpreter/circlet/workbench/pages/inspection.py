"""An Inspection in words and tables, and as a page."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from circlet.workbench.inspection import Inspection, OperatorInfo, TensorInfo
from circlet.workbench.pages.charts import line_chart
from circlet.workbench.pages.markup import Markup
from circlet.workbench.pages.page import facts, heading, paragraph, write_page
from circlet.workbench.pages.sections import Section, filled_tables, first_few, place
from circlet.workbench.verdict import Issue, TargetInfo

_TENSOR = ("Type", "Shape", "Scale", "Zero point")


def write_inspection_page(path: Path, title: str, found: Inspection) -> None:
    parts = [facts(summary(found)), *filled_tables(problems(found)), *_arena_chart(found)]
    write_page(path, title, [*parts, *filled_tables(contents(found))])


def summary(found: Inspection) -> dict[str, str]:
    subgraphs = f" in {len(found.subgraphs)} subgraphs" if len(found.subgraphs) > 1 else ""
    lines = {
        "Format": f"{found.format}, {found.file_bytes:,} bytes",
        "Description": found.description,
        "Operators": f"{len(found.operators):,}{subgraphs}",
        "MACs": _macs(found),
        "Weights": f"{found.weight_bytes:,} bytes",
        "tflite-micro arena": _arena(found),
        "circlet": _verdict(found),
    }
    for target in found.targets:
        lines[target.name] = _target_verdict(target)
    return {name: text for name, text in lines.items() if text}


def problems(found: Inspection) -> Iterator[Section]:
    yield Section(
        "Unsupported", ["Why circlet cannot run it"], [[why] for why in found.unsupported]
    )
    reasons = [[key, why] for key, lacks in _refused_alone(found).items() for why in lacks]
    yield Section("Unsupported signatures", ["Signature", "Why circlet cannot run it"], reasons)
    for target in found.targets:
        yield _issues(f"Why {target.name} cannot run it", target.obstacles)
        yield _issues(f"Where {target.name} differs from circlet", target.differences)


def contents(found: Inspection) -> Iterator[Section]:
    for role, tensors in (("Input", found.inputs), ("Output", found.outputs)):
        yield Section(f"{role}s", [role, *_TENSOR], [[t.name, *_tensor_cells(t)] for t in tensors])
    entries = [
        [key, role, name, *_tensor_cells(tensor)]
        for key, signature in found.signatures.items()
        for role, named in (("input", signature.inputs), ("output", signature.outputs))
        for name, tensor in named.items()
    ]
    yield Section("Signatures", ["Signature", "Role", "Name", *_TENSOR], entries)
    cells = [[s.name, s.type, "" if s.shape is None else _shape(s.shape)] for s in found.state]
    yield Section("State", ["State", "Type", "Shape"], cells)
    notes = [[name, f"{each.size:,}", each.text or ""] for name, each in found.metadata.items()]
    yield Section("Metadata", ["Metadata", "Bytes", "Text"], notes)
    headings = ["#", "Operator", "Inputs", "Outputs", "MACs", "Weight bytes"]
    yield Section("Operators", headings, list(map(_operator_cells, found.operators)))


def _verdict(found: Inspection) -> str:
    if not (refused := _refused_alone(found)):
        return "cannot run it" if found.unsupported else "can run it"
    running = [repr(key) for key in found.signatures if key not in refused] or ["the main subgraph"]
    return f"can run {', '.join(running)}, but not {', '.join(map(repr, refused))}"


def _refused_alone(found: Inspection) -> dict[str, list[str]]:
    """The signatures that cannot run, unless nothing can."""
    refused = {key: each.unsupported for key, each in found.signatures.items() if each.unsupported}
    return {} if found.unsupported and len(refused) == len(found.signatures) else refused


def _target_verdict(target: TargetInfo) -> str:
    if not target.can_run:
        return "cannot run it"
    verdict = "can run it"
    if target.arena_peak_bytes is not None:
        verdict += f", in an arena of {target.arena_peak_bytes:,} bytes on a {target.cpu}"
    if target.lacks:
        return f"{verdict}, but its results are wrong"
    return f"{verdict}, but its results can differ" if target.differences else verdict


def _issues(title: str, issues: Iterable[Issue]) -> Section:
    """Operators with the same trouble share a row."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for each in issues:
        own = places.setdefault((each.operator or "", each.reason, each.remedy), [])
        if each.index is not None:
            own.append(place(each.subgraph, each.index))
    rows = [[first_few(own), *key] for key, own in places.items()]
    return Section(title, ["#", "Operator", title, "Remedy"], rows)


def _macs(found: Inspection) -> str:
    """Where a run may do other work than the sum of the operators, say what the sum is of."""
    terms = []
    if any(-1 in tensor.shape_signature[1:] for tensor in found.inputs):
        terms.append(f"for inputs of {' '.join(_shape(tensor.shape) for tensor in found.inputs)}")
    if any(operator.macs and operator.subgraph for operator in found.operators):
        terms.append("with each subgraph counted once")
    return ", ".join([f"{found.macs:,}", *terms])


def _arena(found: Inspection) -> str:
    if found.tflite_micro_arena_bytes is None:
        return "unknown"
    size = f"{found.tflite_micro_arena_bytes:,} bytes of activations"
    unknown = ", ".join(found.tflite_micro_arena_not_modelled)
    return f"at least {size} (not modelled: {unknown})" if unknown else size


def _arena_chart(found: Inspection) -> Iterator[Markup]:
    if not (size := found.tflite_micro_arena_bytes):
        return
    names = {place(each.subgraph, each.index): each.name for each in found.operators}
    uses = [use for use in found.tflite_micro_arena_over_time if use.operator is not None]
    if not uses:
        return
    ticks = [place(use.subgraph, use.operator) for use in uses]
    labels = [f"{tick} {names[tick]}" for tick in ticks]
    sizes = [use.live_bytes for use in uses]
    peak = sizes.index(max(sizes))
    yield heading("tflite-micro's arena over time")
    yield paragraph(f"The most is in use at operator {labels[peak]}: {sizes[peak]:,} bytes.")
    bound = "at least " if found.tflite_micro_arena_is_lower_bound else ""
    level = f"arena: {bound}{size:,} bytes", size
    yield line_chart(labels, sizes, "operators, in order", "bytes in use", [peak], [level], ticks)


def _shape(shape: Sequence[int]) -> str:
    return f"[{','.join(map(str, shape))}]"


def _tensor_cells(tensor: TensorInfo) -> list[str]:
    cells = [tensor.type, _shape(tensor.shape_signature)]
    if tensor.scale is not None:
        return [*cells, f"{tensor.scale:.6g}", str(tensor.zero_point)]
    return [*cells, f"{tensor.scale_count} scales" if tensor.scale_count else "", ""]


def _operands(tensors: Iterable[TensorInfo | None]) -> str:
    return " ".join(f"{each.type}{_shape(each.shape)}" for each in tensors if each)


def _operator_cells(operator: OperatorInfo) -> list[str]:
    calls = f" (calls {', '.join(map(str, operator.calls))})" if operator.calls else ""
    return [
        *(place(operator.subgraph, operator.index), operator.name + calls),
        *(_operands(operator.inputs), _operands(operator.outputs)),
        *(f"{count:,}" if count else "" for count in (operator.macs, operator.weight_bytes)),
    ]
