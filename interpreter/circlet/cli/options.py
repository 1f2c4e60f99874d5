"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from circlet.workbench.inputs import InputOptions
from circlet.workbench.pictures import Normalization

Numbers = tuple[float, ...]

PATH = click.Path(path_type=Path, readable=False)  # the readers have their own messages
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options on how inputs are read, and passes them on as one `options`."""

    @click.option("--raw", is_flag=True, help="Take and give stored values, not real ones.")
    @_numbers_option("--range", "ends", metavar="LO,HI", help="Real values of black and white.")
    @_numbers_option("--mean", metavar="M[,M,M]", help="Subtracted from pixels of 0 to 255.")
    @_numbers_option("--std", metavar="S[,S,S]", help="Divides pixels, after --mean.")
    @click.option(
        "--layout",
        type=click.Choice(["nhwc", "nchw"], case_sensitive=False),
        help="A picture's axes, where the input's shape allows both.",
    )
    @functools.wraps(command)
    def gather(
        raw: bool, ends: Numbers, mean: Numbers, std: Numbers, layout: str | None, **rest: Any
    ) -> None:
        command(options=InputOptions(raw, _normalization(ends, mean, std), layout), **rest)

    return gather


def _numbers_option(*names: str, **details: Any) -> Callable[[Any], Any]:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> Numbers:
        try:
            return () if text is None else tuple(map(float, text.strip("[]()").split(",")))
        except ValueError:
            raise click.BadParameter(f"got {text!r}, expected numbers between commas") from None

    return click.option(*names, callback=parse, **details)


def _normalization(ends: Numbers, mean: Numbers, std: Numbers) -> Normalization | None:
    if ends and (mean or std):
        raise click.UsageError("give either --range, or --mean and --std")
    if ends and len(ends) != 2:
        raise click.UsageError(f"--range takes two numbers, LO,HI, but got {len(ends)}")
    if ends:
        return Normalization.from_range(*ends)
    if bool(mean) != bool(std):
        raise click.UsageError("--mean and --std go together")
    if std and all(0 < value < 1 for value in std):
        scaled = [",".join(f"{255 * value:g}" for value in values) for values in (mean, std)]
        raise click.UsageError(
            "--mean and --std are for pixels from 0 to 255, and these look meant for 0 to 1; "
            "the same here is --mean {} --std {}".format(*scaled)
        )
    return Normalization(mean, std) if mean else None
