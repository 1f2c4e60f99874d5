from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os.path import isdir
from pathlib import Path
from typing import Any, NamedTuple

import click

from circlet.cli.data_options import data_files, features_option, limit_option
from circlet.cli.options import (
    PATH,
    TakesNumbers,
    each_option,
    input_options,
    json_option,
    random_options,
    resizable_option,
    stream_options,
    target_option,
)
from circlet.cli.outputs import print_events, print_outputs, print_scenes
from circlet.cli.progress import progress_bar
from circlet.cli.terminal import print_json, say
from circlet.data.formats.access import check_destination
from circlet.data.formats.labels import read_labels
from circlet.data.formats.raw import prefixed_paths, write_prefixed
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.data.sources import Prefixed, Source, assign_inputs, format_of
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.events import find_events
from circlet.workbench.outputs import Output, check_labels, ranked_by
from circlet.workbench.pictures import draw_scene
from circlet.workbench.predictions import save_predictions
from circlet.workbench.run import run_batches, run_files, save_outputs
from circlet.workbench.stream import Stream
from circlet.workbench.vision import KINDS, Scene, find_in_pictures


class _Results(NamedTuple):
    """The options that say what is to become of the outputs."""

    top: int | None
    threshold: float | None
    kind: str | None
    draw: Path | None
    output: Path | None
    dump: Path | None
    output_prefix: str | None


@click.command("run", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option("--signature", metavar="KEY", help="Run this entry point, and use its names.")
@click.option("--labels", type=PATH, metavar="FILE", help="Print the top classes by these names.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Classes to print (default 5).")
@click.option(
    "--threshold", type=float, metavar="X", help="Least score of a box, a keypoint or an event."
)
@click.option("--kind", type=click.Choice(list(KINDS)), help="Of an output that does not tell.")
@click.option("--draw", type=PATH, metavar="FILE.png", help="Draw what was found on the picture.")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Save an .npz, or a .csv row for each sample."
)
@click.option("--dump", type=PATH, metavar="DIR", help="Save every intermediate tensor.")
@click.option("--input-prefix", metavar="IN", help="Read the raw files IN0, IN1, ...")
@click.option("--output-prefix", metavar="OUT", help="Write raw OUT0 and OUT0.shape, ...")
@input_options
@each_option
@features_option
@limit_option
@random_options
@stream_options
@resizable_option
@target_option()
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    signature: str | None,
    labels: Path | None,
    input_prefix: str | None,
    options: InputOptions,
    each: bool,
    features: tuple[str, ...],
    limit: int | None,
    seed: int | None,
    stream: Stream | None,
    resizable: bool,
    target: str,
    as_json: bool,
    **others: Any,
) -> None:
    """Run a model on files, or on numbers that you type.

    Give each INPUT in the model's order, or as NAME=INPUT. It may be a picture, a .npy, .npz,
    .csv, .txt, .json, .wav or raw .bin file, or numbers such as 1.5,2,3. A folder is a data set.

    \b
    Examples:
      circlet run model.tflite photo.jpg --range -1,1 --labels labels.txt
      circlet run model.tflite photos --labels labels.txt -o predictions.csv
      circlet run detector.tflite photo.jpg --draw boxes.png
      circlet run model.tflite speech.wav --stream --hop 320 -o features.npz
    """
    if input_prefix is not None and (inputs or seed is not None):
        raise click.UsageError("--input-prefix gives all inputs, so it takes no INPUT or --random")
    wanted, names = _Results(**others), read_labels(labels) if labels else None
    entry = EntryPoint(Interpreter(model, target=target, resizable=resizable), signature)
    specs = stream.fed(entry) if stream else entry.inputs
    sources: Sequence[str | Source] = inputs
    if input_prefix is not None:
        sources = [Prefixed(path) for path in prefixed_paths(input_prefix, len(specs))]
    for path, suffixes in _destinations(wanted, len(entry.outputs)):
        check_destination(path, data_files([model, labels], sources, specs), suffixes)
    picture = _only_picture(sources, specs, seed) if wanted.draw else None
    how: dict[str, Any] = {"signature": signature, "seed": seed, "stream": stream}
    how |= {"keys": Keys(features), "limit": limit}
    batches = partial(run_batches, entry.net, sources, options, **how)
    if wanted.output and wanted.output.suffix.lower() == ".csv":
        _check_no_results(wanted._replace(output=None))
        _save_table(batches, wanted.output, names, as_json)
    elif wanted.threshold is not None and (stream or options.hop):
        _check_no_results(wanted._replace(threshold=None))
        with progress_bar("Running") as report:
            events = find_events(batches(report=report), wanted.threshold, names)
        print_events(events, as_json)
    else:
        with _progress(stream or each, inputs) as report:
            how |= {"each": each or bool(limit), "dump": wanted.dump, "report": report}
            outputs = run_files(entry.net, sources, options, **how)
        scenes: list[Scene] = []
        if not options.raw or wanted.draw or wanted.kind or wanted.threshold is not None:
            how = {"threshold": wanted.threshold, "kind": wanted.kind, "signature": signature}
            scenes = find_in_pictures(entry.net, outputs, names, **how)
        _give_results(wanted, outputs, scenes, names, picture, as_json)


def _give_results(
    wanted: _Results,
    outputs: Sequence[Output],
    scenes: Sequence[Scene],
    labels: Sequence[str] | None,
    picture: Path | None,
    as_json: bool,
) -> None:
    if not scenes:
        _check_needs_no_scene(wanted)
        check_labels(outputs, labels)
    if wanted.top and (scenes or not any(ranked_by(output, labels) for output in outputs)):
        raise click.UsageError("--top needs a row of scores, and the classes' names: give --labels")
    if wanted.draw and picture:
        draw_scene(wanted.draw, picture, scenes[0])
    if wanted.output_prefix is not None:
        write_prefixed(wanted.output_prefix, [output.stored for output in outputs])
    if wanted.output:
        save_outputs(wanted.output, outputs)
    if scenes:
        print_scenes(scenes, outputs, as_json)
    else:
        print_outputs(outputs, labels, wanted.top or 5, as_json)


def _check_no_results(others: _Results) -> None:
    if any(other is not None for other in others):
        raise click.UsageError(
            "a .csv file and a stream's --threshold each go with no other result: "
            "no --top, --kind, --draw, --dump, --output-prefix, --threshold or -o"
        )


def _save_table(
    batches: Callable[..., Iterator[list[Output]]],
    path: Path,
    labels: Sequence[str] | None,
    as_json: bool,
) -> None:
    with progress_bar("Running") as report:
        count = save_predictions(path, batches(report=report), labels)
    if as_json:
        print_json({"file": str(path), "rows": count})
    else:
        say(f"wrote {count:,} row{'s' * (count != 1)} to {path}")


def _destinations(wanted: _Results, count: int) -> Iterator[tuple[Path, Sequence[str]]]:
    if wanted.output:
        yield wanted.output, [".npz", ".csv"]
    if wanted.draw:
        yield wanted.draw, [".png"]
    if (prefix := wanted.output_prefix) is not None:
        for path in prefixed_paths(prefix, count) + prefixed_paths(prefix, count, ".shape"):
            yield path, []


def _only_picture(
    inputs: Sequence[str | Source], specs: Sequence[TensorSpec], seed: int | None
) -> Path:
    paths = [source for source in assign_inputs(inputs, specs, seed) if isinstance(source, Path)]
    pictures = [path for path in paths if format_of(path) == "picture" and not path.is_dir()]
    if len(pictures) != 1:
        raise click.UsageError(f"--draw needs one picture among the inputs, not {len(pictures)}")
    return pictures[0]


def _progress(is_long: object, inputs: Sequence[str]) -> AbstractContextManager:
    """One run does not wait for the bar's library."""
    return progress_bar("Running") if is_long or any(map(isdir, inputs)) else nullcontext()


def _check_needs_no_scene(wanted: _Results) -> None:
    if wanted.draw:
        raise InputError(
            "the model does not tell what there is to draw: it ends in no detection operator "
            "and no mask of classes. Give --kind mask or --kind keypoints"
        )
    if wanted.threshold is not None:
        raise click.UsageError("--threshold is for a detector, keypoints, or --stream")
