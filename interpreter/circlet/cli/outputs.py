"""What `circlet run` prints: values, ranked classes, scenes and events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.cli.terminal import print_json, print_table, say
from circlet.data.formats.arrays import type_name
from circlet.workbench.events import Event
from circlet.workbench.kinds import with_number
from circlet.workbench.outputs import Output, ranked_by
from circlet.workbench.run import top_classes
from circlet.workbench.vision import Scene

_RANKED_AT_ONCE = 1024  # a long stream's rankings would take many times the memory of its scores


def print_outputs(
    outputs: Sequence[Output], labels: Sequence[str] | None, top: int, as_json: bool
) -> None:
    if as_json:
        described = [_describe(output, labels, top) for output in outputs]
        print_json({"outputs": described} | _samples(outputs))
        return
    for output in outputs:
        say(f"{output.name}: {type_name(output.values)} {list(output.values.shape)}")
        if names := ranked_by(output, labels):
            _print_ranking(output, names, top)
        elif output.samples:
            for number, sample in enumerate(output.samples):
                text = np.array2string(output.values[number, ...], separator=", ")
                say(f"{sample}  {' '.join(text.split())}")
        else:
            for line in np.array2string(output.values, separator=", ").split("\n"):
                say(line)


def print_scenes(scenes: Sequence[Scene], outputs: Sequence[Output], as_json: bool) -> None:
    if as_json:
        described = [_describe(output._replace(labels=()), None, 1) for output in outputs]
        found = [
            {kind: list(map(_entry, items)) for kind, items in _findings(scene).items()}
            for scene in scenes
        ]
        print_json({"outputs": described, "scenes": found} | _samples(outputs))
        return
    for number, scene in enumerate(scenes):
        if len(scenes) > 1 or outputs[0].samples:
            say(_sample_name(outputs[0], number, len(scenes)))
        [items] = _findings(scene).values()
        if not items:
            say("nothing reaches the threshold")
            continue
        figures = items[0]._fields[2:]
        rows = [
            [
                with_number(*item[:2]),
                *(f"{x:.1%}" if scene.shares else f"{x:.3f}" for x in item[2:]),
            ]
            for item in items
        ]
        print_table(["Point" if scene.keypoints else "Class", *map(str.title, figures)], rows)


def print_events(events: Sequence[Event], as_json: bool) -> None:
    if as_json:
        print_json({"events": list(map(_entry, events))})
        return
    has_several = len({event.output for event in events}) > 1
    for start, end, unit, output, _, label, score in events:
        span = (
            f"{start:.2f} s to {end:.2f} s" if unit == "s" else f"rows {start:.0f} to {end - 1:.0f}"
        )
        say(f"{span}  {_score(score)}  {label}" + f" ({output})" * has_several)
    if not events:
        say("nothing reaches the threshold")


def _findings(scene: Scene) -> dict[str, Any]:
    pairs = scene._asdict().items()
    return {kind: items for kind, items in pairs if isinstance(items, list)}


def _entry(item: Any) -> dict[str, Any]:
    return {"index" if key == "number" else key: value for key, value in item._asdict().items()}


def _samples(outputs: Sequence[Output]) -> dict[str, Any]:
    return {"samples": outputs[0].samples} if outputs and outputs[0].samples else {}


def _describe(output: Output, labels: Sequence[str] | None, top: int) -> dict[str, Any]:
    name, values = output.name, output.values
    entry = {"name": name, "type": type_name(values), "shape": values.shape, "values": values}
    if names := ranked_by(output, labels):
        [ranking] = top_classes([output], names, top)
        entry["top"] = [list(map(_entry, classes)) for classes in ranking or ()]
    return entry


def _print_ranking(output: Output, labels: Sequence[str], top: int) -> None:
    rows = output.values.reshape(-1, len(labels))
    for first in range(0, len(rows), _RANKED_AT_ONCE):
        part = output._replace(values=rows[first : first + _RANKED_AT_ONCE])
        for sample, classes in enumerate(top_classes([part], labels, top)[0] or (), first):
            if len(rows) > 1 or output.samples:
                say(_sample_name(output, sample, len(rows)))
            for number, label, score in classes:
                say(f"{_score(score):>8}  {label} (class {number})")


def _sample_name(output: Output, number: int, count: int) -> str:
    if len(output.samples) == count:
        return output.samples[number]
    return f"{'frame' if output.clock else 'sample'} {number}"


def _score(score: float) -> str:
    return f"{score:.4f}" if isinstance(score, float) else str(score)
