from pathlib import Path
from typing import Any

import click
import numpy as np

from circlet.cli.options import PATH, input_options, json_option
from circlet.cli.terminal import print_json, say
from circlet.files.access import check_destination
from circlet.files.arrays import type_name
from circlet.files.labels import read_labels
from circlet.interpreter import Interpreter
from circlet.workbench.inputs import InputOptions, assign_inputs
from circlet.workbench.run import Output, Ranking, run_files, save_outputs, top_classes


@click.command("run")
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option("--labels", type=PATH, metavar="FILE", help="Print the top classes by these names.")
@click.option(
    "--top", type=click.IntRange(1), default=5, metavar="N", help="Classes to print (default 5)."
)
@click.option("-o", "--output", type=PATH, metavar="FILE.npz", help="Also save the outputs.")
@input_options
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    labels: Path | None,
    top: int,
    output: Path | None,
    options: InputOptions,
    as_json: bool,
) -> None:
    """Run a model on .npy files and pictures.

    Give each INPUT in the model's order, or as NAME=FILE.

    \b
    Example:
      circlet run model.tflite photo.jpg --range -1,1 --labels labels.txt
    """
    names = read_labels(labels) if labels else None
    net = Interpreter(model)
    paths = assign_inputs(inputs, net.inputs)
    if output:
        check_destination(output, filter(None, [model, labels, *paths]))
        if output.suffix.lower() != ".npz":
            raise click.UsageError(f"-o writes an .npz file, but {output.name!r} is not named so")
    outputs = run_files(net, paths, options)
    rankings = top_classes(outputs, names, top) if names else [None] * len(outputs)
    if output:
        save_outputs(output, outputs)
    if as_json:
        print_json({"outputs": list(map(_describe, outputs, rankings))})
    else:
        for result, ranking in zip(outputs, rankings, strict=True):
            _print_output(result, ranking)


def _describe(output: Output, ranking: Ranking | None) -> dict[str, Any]:
    name, values = output
    entry = {"name": name, "type": type_name(values), "shape": values.shape, "values": values}
    if ranking is not None:
        entry["top"] = [
            [{"index": number, "label": label, "score": score} for number, label, score in classes]
            for classes in ranking
        ]
    return entry


def _print_output(output: Output, ranking: Ranking | None) -> None:
    name, values = output
    say(f"{name}: {type_name(values)} {list(values.shape)}")
    if ranking is None:
        for line in np.array2string(values, separator=", ").split("\n"):
            say(line)
        return
    for sample, classes in enumerate(ranking):
        if len(ranking) > 1:
            say(f"sample {sample}")
        for number, label, score in classes:
            shown = f"{score:.4f}" if isinstance(score, float) else str(score)
            say(f"{shown:>8}  {label} (class {number})")
