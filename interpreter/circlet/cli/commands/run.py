from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
import numpy as np

from circlet.cli.data_options import data_files
from circlet.cli.options import (
    PATH,
    TakesNumbers,
    each_option,
    input_options,
    json_option,
    random_options,
    resizable_option,
    stream_options,
)
from circlet.cli.progress import progress_bar
from circlet.cli.terminal import print_json, say
from circlet.data.formats.access import check_destination
from circlet.data.formats.arrays import type_name
from circlet.data.formats.labels import read_labels
from circlet.data.formats.raw import prefixed_paths, write_prefixed
from circlet.data.options import InputOptions
from circlet.data.sources import Prefixed, Source
from circlet.interpreter import Interpreter
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.run import Output, Ranking, run_files, save_outputs, top_classes
from circlet.workbench.stream import Stream


@click.command("run", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option("--signature", metavar="KEY", help="Run this entry point, and use its names.")
@click.option("--labels", type=PATH, metavar="FILE", help="Print the top classes by these names.")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Classes to print (default 5).")
@click.option("-o", "--output", type=PATH, metavar="FILE.npz", help="Also save the outputs.")
@click.option("--dump", type=PATH, metavar="DIR", help="Save every intermediate tensor.")
@click.option("--input-prefix", metavar="IN", help="Read the raw files IN0, IN1, ...")
@click.option("--output-prefix", metavar="OUT", help="Write raw OUT0 and OUT0.shape, ...")
@input_options
@each_option
@random_options
@stream_options
@resizable_option
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    signature: str | None,
    labels: Path | None,
    top: int | None,
    output: Path | None,
    dump: Path | None,
    input_prefix: str | None,
    output_prefix: str | None,
    options: InputOptions,
    each: bool,
    seed: int | None,
    stream: Stream | None,
    resizable: bool,
    as_json: bool,
) -> None:
    """Run a model on files, or on numbers that you type.

    Give each INPUT in the model's order, or as NAME=INPUT. It may be a picture, a .npy, .npz,
    .csv, .txt, .json, .wav or raw .bin file, or numbers such as 1.5,2,3.

    \b
    Examples:
      circlet run model.tflite photo.jpg --range -1,1 --labels labels.txt
      circlet run model.tflite speech.wav --stream --hop 320 -o features.npz
    """
    if input_prefix is not None and (inputs or seed is not None):
        raise click.UsageError("--input-prefix gives all inputs, so it takes no INPUT or --random")
    names = read_labels(labels) if labels else None
    entry = EntryPoint(Interpreter(model, resizable=resizable), signature)
    specs = stream.fed(entry) if stream else entry.inputs
    sources: Sequence[str | Source] = inputs
    if input_prefix is not None:
        sources = [Prefixed(path) for path in prefixed_paths(input_prefix, len(specs))]
    read = list(data_files([model, labels], sources, specs)) if output or output_prefix else []
    _check_destinations(output, output_prefix, len(entry.outputs), read)
    with progress_bar("Streaming") if stream else nullcontext() as report:
        outputs = run_files(
            entry.net,
            sources,
            options,
            signature=signature,
            stream=stream,
            each=each,
            seed=seed,
            dump=dump,
            report=report,
        )
    rankings = top_classes(outputs, names, top or 5)
    if top and all(ranking is None for ranking in rankings):
        raise click.UsageError("--top needs the classes' names: give --labels")
    if output_prefix is not None:
        write_prefixed(output_prefix, [result.stored for result in outputs])
    if output:
        save_outputs(output, outputs)
    if as_json:
        print_json({"outputs": list(map(_describe, outputs, rankings))})
    else:
        for result, ranking in zip(outputs, rankings, strict=True):
            _print_output(result, ranking, "frame" if stream else "sample")


def _check_destinations(
    output: Path | None, prefix: str | None, count: int, sources: list[object]
) -> None:
    if output:
        check_destination(output, sources, [".npz"])
    if prefix is not None:
        for path in prefixed_paths(prefix, count) + prefixed_paths(prefix, count, ".shape"):
            check_destination(path, sources)


def _describe(output: Output, ranking: Ranking | None) -> dict[str, Any]:
    name, values = output.name, output.values
    entry = {"name": name, "type": type_name(values), "shape": values.shape, "values": values}
    if ranking is not None:
        entry["top"] = [
            [{"index": number, "label": label, "score": score} for number, label, score in classes]
            for classes in ranking
        ]
    return entry


def _print_output(output: Output, ranking: Ranking | None, unit: str) -> None:
    name, values = output.name, output.values
    say(f"{name}: {type_name(values)} {list(values.shape)}")
    if ranking is None:
        for line in np.array2string(values, separator=", ").split("\n"):
            say(line)
        return
    for sample, classes in enumerate(ranking):
        if len(ranking) > 1:
            say(f"{unit} {sample}")
        for number, label, score in classes:
            shown = f"{score:.4f}" if isinstance(score, float) else str(score)
            say(f"{shown:>8}  {label} (class {number})")
