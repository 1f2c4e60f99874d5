"""An Evaluation in words and tables, and as a page."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from circlet.workbench.kinds import with_number
from circlet.workbench.pages.charts import heat_map
from circlet.workbench.pages.errors import figure, output_errors, short
from circlet.workbench.pages.page import facts, heading, paragraph, write_page
from circlet.workbench.pages.sections import Section, filled_tables
from circlet.workbench.quality.classes import Accuracy
from circlet.workbench.quality.evaluate import Evaluation

_MATRIX_CLASSES = 20
_CONFUSIONS = 10


def write_evaluation_page(path: Path, title: str, result: Evaluation) -> None:
    parts, sections = [facts(summary(result))], [_overlaps(result), _errors(result, is_brief=False)]
    if accuracy := result.accuracy:
        labels = [each.label for each in accuracy.classes]
        parts += [
            heading("Confusion matrix"),
            paragraph("Each cell is shaded by its share of its row. Mistakes are orange."),
            heat_map(labels, accuracy.confusion, "true", "predicted"),
        ]
        sections += [_confusions(accuracy), _mistakes(accuracy), _classes(accuracy)]
    write_page(path, title, [*parts, *filled_tables(sections)])


def summary(result: Evaluation) -> dict[str, str]:
    lines = {role.capitalize(): ", ".join(names) for role, names in result.used.items() if names}
    lines["Samples"] = f"{result.samples:,}"
    if accuracy := result.accuracy:
        lines["Top-1"] = f"{accuracy.top1:.2%} ({accuracy.correct:,} right)"
        if result.classes_left_out:  # as with the first few samples of sorted data
            run = sum(each.samples > 0 for each in accuracy.classes)
            lines["Top-1"] += f" on only {run} of the {run + result.classes_left_out} classes"
        if accuracy.top5 is not None:
            lines["Top-5"] = f"{accuracy.top5:.2%}"
        if accuracy.ties:
            lines["Ties"] = f"{accuracy.ties:,} for the best score, given to the lowest class"
    if masks := result.segmentation:
        lines["Pixel accuracy"] = f"{masks.pixel_accuracy:.2%}"
        lines["Mean IoU"] = f"{masks.mean_iou:.2%} over {len(masks.classes)} classes"
    if found := result.anomalies:
        lines["AUC"] = f"{found.auc:.4f} of the reconstruction error"
        lines["Normal"] = f"{found.normal:,}, with a mean error of {found.normal_error:.4g}"
        lines["Anomalous"] = f"{found.anomalous:,}, with {found.anomalous_error:.4g}"
    return lines


def tables(result: Evaluation) -> Iterator[Section]:
    """For the terminal, where a large matrix would not fit."""
    if accuracy := result.accuracy:
        yield (
            _matrix(accuracy) if len(accuracy.classes) <= _MATRIX_CLASSES else _confusions(accuracy)
        )
    yield _overlaps(result)
    yield _errors(result, is_brief=True)


def _errors(result: Evaluation, is_brief: bool) -> Section:
    return output_errors(((each.name, each.errors) for each in result.outputs), is_brief)


def _overlaps(result: Evaluation) -> Section:
    classes = result.segmentation.classes if result.segmentation else []
    rows = [
        [with_number(c.index, short(c.label)), f"{c.pixels:,}", f"{c.iou:.2%}"] for c in classes
    ]
    return Section("Classes", ["Class", "Pixels", "IoU"], rows)


def _matrix(accuracy: Accuracy) -> Section:
    rows = [
        [with_number(each.index, short(each.label)), *(str(count or ".") for count in counts)]
        for each, counts in zip(accuracy.classes, accuracy.confusion, strict=True)
    ]
    headings = ["True, predicted", *(str(each.index) for each in accuracy.classes)]
    return Section("Confusion matrix", headings, rows)


def _confusions(accuracy: Accuracy) -> Section:
    labels, counts = [each.label for each in accuracy.classes], accuracy.confusion
    cells = [(true, other) for true, other in np.argwhere(counts).tolist() if true != other]
    cells = sorted(cells, key=lambda cell: -counts[cell])[:_CONFUSIONS]
    rows = [[labels[true], labels[other], f"{counts[true, other]:,}"] for true, other in cells]
    return Section("Commonest mistakes", ["True", "Predicted", "Samples"], rows)


def _mistakes(accuracy: Accuracy) -> Section:
    labels = {each.index: each.label for each in accuracy.classes}
    rows = [[each.sample, labels[each.true], labels[each.predicted]] for each in accuracy.mistakes]
    return Section("First mistakes", ["Sample", "True", "Predicted"], rows)


def _classes(accuracy: Accuracy) -> Section:
    rows = [
        [
            str(c.index),
            c.label,
            f"{c.samples:,}",
            figure(c.precision, ".1%"),
            figure(c.recall, ".1%"),
        ]
        for c in accuracy.classes
    ]
    return Section("Classes", ["#", "Label", "Samples", "Precision", "Recall"], rows)
