"""A ModelDiff or a DeviceDiff in words and tables, and as a page."""

import math
from collections.abc import Iterator
from pathlib import Path

from circlet.workbench.pages.charts import bar_chart
from circlet.workbench.pages.errors import figure, output_errors, short
from circlet.workbench.pages.page import facts, heading, paragraph, write_page
from circlet.workbench.pages.sections import Section, filled_tables, first_few, place
from circlet.workbench.quality.causes import Causes
from circlet.workbench.quality.device import DeviceDiff, DumpedTensor
from circlet.workbench.quality.diff import ModelDiff
from circlet.workbench.quality.losses import TensorPair


def write_diff_page(path: Path, title: str, result: ModelDiff | DeviceDiff) -> None:
    rows: list[TensorPair] | list[DumpedTensor]
    if isinstance(result, ModelDiff):
        signals = (row for row in (*result.inputs, *result.layers) if row.causes)
        rows = sorted(signals, key=lambda row: -(row.loss_db or 0))
        values = [_or_nan(row.loss_db) for row in rows]
        unit, legend = "dB", "How far each layer lowers the SQNR, worst first."
    else:
        rows = result.tensors
        values = [_differing(row) for row in rows]
        unit, legend = "%", "The share of values that are not equal. Orange is the first to differ."
    culprit = result.worst if isinstance(result, ModelDiff) else result.first_difference
    marked = [position for position, row in enumerate(rows) if row is culprit]
    chart = bar_chart(list(map(_step, rows)), values, unit, marked)
    parts = [facts(summary(result)), heading("Error by layer"), paragraph(legend), chart]
    write_page(path, title, [*parts, *filled_tables(tables(result, is_whole=True))])


def summary(result: ModelDiff | DeviceDiff) -> dict[str, str]:
    return _model_summary(result) if isinstance(result, ModelDiff) else _device_summary(result)


def tables(result: ModelDiff | DeviceDiff, is_whole: bool = False) -> Iterator[Section]:
    """For the terminal, names are abridged and the figures few."""
    shown = str if is_whole else short
    if isinstance(result, DeviceDiff):
        headings = ["#", "Layer", "Agrees", "Unequal", "Largest error", "Tensor"]
        rows = [[*_device_cells(row), f"{row.tensor} {shown(row.name)}"] for row in result.tensors]
        yield Section("Tensors", headings, rows)
        return
    headings = ["#", "Layer", "SQNR dB", "Loss dB", "Cosine", "Saturated", "Tensor"]
    rows = [[*_layer_cells(row), shown(row.name)] for row in (*result.inputs, *result.layers)]
    yield Section("Layers", headings, rows)
    headings = ["#", "Layer", "Own dB", "Clipping dB", "Rounding dB", "Data range", "Stored range"]
    layers = (*result.inputs, *result.layers)
    rows = [[*_place(row), *_cause_cells(row.causes)] for row in layers if row.causes]
    has_causes = any(row.errors.differing for row in layers) and not _is_between_targets(result)
    yield Section("Causes", headings, rows if has_causes else [])
    yield output_errors(((row.name, row.errors) for row in result.outputs), not is_whole)


def _model_summary(result: ModelDiff) -> dict[str, str]:
    paired = len({row.operator_index for row in result.layers})
    lines = {
        "Samples": f"{result.samples:,}",
        "Layers paired": f"{paired} of {paired + len(result.unpaired)}",
    }
    rows = [*result.inputs, *result.layers]
    uneven = [f"{_step(row)} in {row.other_shape:,} samples" for row in rows if row.other_shape]
    lists = {
        "Only in A": result.first_unpaired,
        "Only in B": result.unpaired,
        "Shapes differ": uneven,
    }
    lines |= {title: first_few(names) for title, names in lists.items() if names}
    if _is_between_targets(result):
        lines["Targets"] = "{} for A, {} for B".format(*result.targets)
    if _is_between_targets(result) and (first := result.first_difference):
        counts = f"{first.errors.differing:,} of {first.errors.values:,} values"
        lines["First to differ"] = f"{_step(first)} {short(first.name)!r}, in {counts}"
    elif worst := result.worst:
        lines["Loses most"] = f"{_step(worst)} {short(worst.name)!r}, {worst.loss_db:.1f} dB"
        if worst.causes and worst.causes.main:
            lines["Mostly by"] = _explain(worst.causes)
    elif not any(row.errors.differing or row.other_shape for row in (*rows, *result.outputs)):
        lines["Difference"] = "none in what is paired"
    if result.accuracies:
        ours, theirs = result.accuracies
        lines["Accuracy"] = f"{ours.top1:.2%} for A, {theirs.top1:.2%} for B"
    return lines


def _is_between_targets(result: ModelDiff) -> bool:
    return result.targets[0] != result.targets[1]


def _explain(causes: Causes) -> str:
    if causes.main == "weights and inputs":
        return "its weights, or the rounding of its inputs"
    ranges = map(_range, (causes.data_range, causes.stored_range))
    return "{}: the data spans {}, and the tensor holds {}".format(causes.main, *ranges)


def _cause_cells(causes: Causes) -> list[str]:
    figures = (causes.own_db, causes.clipping_db, causes.rounding_db)
    ranges = (causes.data_range, causes.stored_range)
    return [*(figure(value, "z.1f") for value in figures), *map(_range, ranges)]


def _range(ends: tuple[float, float] | None) -> str:
    return "{:z.3g} to {:z.3g}".format(*ends) if ends else "-"


def _device_summary(result: DeviceDiff) -> dict[str, str]:
    agreeing = sum(row.difference is None for row in result.tensors)
    lines = {"Tensors that agree": f"{agreeing} of {len(result.tensors)}"}
    if first := result.first_difference:
        lines["First to differ"] = f"{_step(first)}, tensor {first.tensor} {short(first.name)!r}"
        lines["File"] = f"{first.file}: {first.difference}"
    return lines


def _layer_cells(row: TensorPair) -> list[str]:
    decibels = (figure(value, "z.1f") for value in (row.errors.sqnr_db, row.loss_db))
    return [*_place(row), *decibels, figure(row.errors.cosine, ".5f"), figure(row.saturated, ".2%")]


def _device_cells(row: DumpedTensor) -> list[str]:
    errors = row.errors
    counts = [f"{errors.differing:,}", figure(errors.max_error)] if errors else ["-", "-"]
    return [*_place(row), "no" if row.difference else "yes", *counts]


def _differing(row: DumpedTensor) -> float:
    return 100 * row.errors.differing / (row.errors.values or 1) if row.errors else 100


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _step(row: TensorPair | DumpedTensor) -> str:
    return " ".join(_place(row)).strip()


def _place(row: TensorPair | DumpedTensor) -> list[str]:
    subgraph = row.subgraph if isinstance(row, DumpedTensor) else 0
    return [place(subgraph, "" if row.operator_index is None else row.operator_index), row.operator]
