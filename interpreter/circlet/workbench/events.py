"""When a stream's scores reach a threshold."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from circlet.arguments import checked
from circlet.data.roles import Clock
from circlet.errors import InputError
from circlet.workbench.outputs import Output, class_names


class Event(NamedTuple):
    """From the start of the first window whose score is high enough to the end of the last."""

    start: float
    end: float
    unit: str  # "s" for sound, and else "rows"
    output: str
    number: int
    label: str
    score: float  # the highest


@checked
def find_events(
    batches: Iterable[Sequence[Output]], threshold: float, labels: Sequence[str] | None = None
) -> list[Event]:
    """In the order of their starts, from what `run_batches` gives for one recording.

    A dip of up to half a window does not end an event.
    """
    tracks: dict[tuple[int, int], list[Event]] = {}
    first = 0
    for outputs in batches:
        if not outputs or (clock := outputs[0].clock) is None:
            raise InputError("events need one recording that is cut into frames: give --stream")
        names = class_names(outputs, labels)
        if not any(names):
            raise InputError("events need an output with scores: name its classes with --labels")
        for position, (output, known) in enumerate(zip(outputs, names, strict=True)):
            scores = output.values.reshape(-1, len(known)) if known else np.empty((0, 0))
            if len(known) > 1 and scores.dtype.kind in "iu" and 0 < threshold < 1:
                raise InputError(
                    f"the scores of output {output.name!r} are stored integers, and a threshold "
                    f"of {threshold:g} is none: give a whole number, or leave out --raw"
                )
            for frame, number in np.argwhere(scores >= threshold).tolist():
                start, score = (first + frame) * clock.hop, scores[frame, number].item()
                times = round(start, 9), round(start + clock.length, 9), clock.unit
                event = Event(*times, output.name, number, known[number], score)
                _extend(tracks.setdefault((position, number), []), event, clock)
        first += len(outputs[0].values)
    return sorted(event for track in tracks.values() for event in track)


def _extend(track: list[Event], event: Event, clock: Clock) -> None:
    if track and event.end - track[-1].end <= max(1.5 * clock.hop, clock.length / 2):
        track[-1] = track[-1]._replace(end=event.end, score=max(event.score, track[-1].score))
    else:
        track.append(event)
