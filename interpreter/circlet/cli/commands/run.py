from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from os.path import isdir
from pathlib import Path
from typing import Any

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
from circlet.cli.outputs import print_events, print_outputs, print_scenes, ranked_by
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
from circlet.workbench.outputs import Output, check_labels
from circlet.workbench.pictures import draw_scene
from circlet.workbench.predictions import save_predictions
from circlet.workbench.run import run_batches, run_files, save_outputs
from circlet.workbench.stream import Stream
from circlet.workbench.vision import KINDS, find_in_pictures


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
    top: int | None,
    threshold: float | None,
    kind: str | None,
    draw: Path | None,
    output: Path | None,
    dump: Path | None,
    input_prefix: str | None,
    output_prefix: str | None,
    options: InputOptions,
    each: bool,
    features: tuple[str, ...],
    limit: int | None,
    seed: int | None,
    stream: Stream | None,
    resizable: bool,
    target: str,
    as_json: bool,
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
    names = read_labels(labels) if labels else None
    entry = EntryPoint(Interpreter(model, target=target, resizable=resizable), signature)
    specs = stream.fed(entry) if stream else entry.inputs
    sources: Sequence[str | Source] = inputs
    if input_prefix is not None:
        sources = [Prefixed(path) for path in prefixed_paths(input_prefix, len(specs))]
    for path, suffixes in _destinations(output, draw, output_prefix, len(entry.outputs)):
        check_destination(path, data_files([model, labels], sources, specs), suffixes)
    picture = _only_picture(sources, specs, seed) if draw else None
    how: dict[str, Any] = {"signature": signature, "seed": seed, "stream": stream}
    how |= {"keys": Keys(features), "limit": limit}
    batches = partial(run_batches, entry.net, sources, options, **how)
    if output and output.suffix.lower() == ".csv":
        _check_alone(top, kind, draw, dump, output_prefix, threshold)
        _save_table(batches, output, names, as_json)
        return
    if threshold is not None and (stream or options.hop):
        _check_alone(top, kind, draw, dump, output_prefix, output)
        with progress_bar("Running") as report:
            events = find_events(batches(report=report), threshold, names)
        print_events(events, as_json)
        return
    with _progress(stream or each, inputs) as report:
        how |= {"each": each or bool(limit), "dump": dump, "report": report}
        outputs = run_files(entry.net, sources, options, **how)
    asked: dict[str, Any] = {"threshold": threshold, "kind": kind, "signature": signature}
    is_plain = options.raw and not (draw or kind) and threshold is None
    scenes = [] if is_plain else find_in_pictures(entry.net, outputs, names, **asked)
    if not scenes:
        _check_plain(draw, threshold)
        check_labels(outputs, names)
    if top and (scenes or not any(ranked_by(result, names) for result in outputs)):
        raise click.UsageError("--top needs a row of scores, and the classes' names: give --labels")
    if draw and picture:
        draw_scene(draw, picture, scenes[0])
    if output_prefix is not None:
        write_prefixed(output_prefix, [result.stored for result in outputs])
    if output:
        save_outputs(output, outputs)
    if scenes:
        print_scenes(scenes, outputs, as_json)
    else:
        print_outputs(outputs, names, top or 5, as_json)


def _check_alone(*others: object) -> None:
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


def _destinations(
    output: Path | None, draw: Path | None, prefix: str | None, count: int
) -> Iterator[tuple[Path, Sequence[str]]]:
    if output:
        yield output, [".npz", ".csv"]
    if draw:
        yield draw, [".png"]
    if prefix is not None:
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


def _check_plain(draw: Path | None, threshold: float | None) -> None:
    if draw:
        raise InputError(
            "the model does not tell what there is to draw: it ends in no detection operator "
            "and no mask of classes. Give --kind mask or --kind keypoints"
        )
    if threshold is not None:
        raise click.UsageError("--threshold is for a detector, keypoints, or --stream")
