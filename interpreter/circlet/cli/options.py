"""Options that several commands share."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from circlet.data.formats.literals import is_typed
from circlet.data.options import Frontend, InputOptions
from circlet.data.pixels import Normalization
from circlet.data.shapes import TooLongError
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.settings import DEFAULT_TARGET
from circlet.targets import TARGETS
from circlet.workbench.stream import Stream

Numbers = tuple[float, ...]


class Number(click.FloatRange):
    """NaN is in every range, and would pass any check that it is the bound of."""

    def convert(self, value: Any, parameter: click.Parameter | None, context: Any) -> float:
        if math.isnan(number := super().convert(value, parameter, context)):
            self.fail(f"{value!r} is not a number.", parameter, context)
        return number


PATH = click.Path(path_type=Path, readable=False)  # the readers have their own messages
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
each_option = click.option(
    "--each", is_flag=True, help="Take the file as a data set, with a sample in each row."
)
atol_option = click.option(
    "--atol", type=Number(0), metavar="X", help="How far a stored output may stray."
)
resizable_option = click.option(
    "--resizable", is_flag=True, help="Allow other sizes on axes that the model fixes."
)


def target_option(
    help: str = f"The runtime whose results to give (default {DEFAULT_TARGET}).", **details: Any
) -> Callable[[Any], Any]:
    details = {"default": DEFAULT_TARGET} | details
    return click.option("--target", type=click.Choice(TARGETS), help=help, **details)


class TakesNumbers(click.Command):
    """A command among whose arguments -1.5 is a number, not an option."""

    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        def shield(argument: str) -> str:
            return f" {argument}" if argument.startswith("-") and is_typed(argument) else argument

        return super().parse_args(context, list(map(shield, arguments)))


def random_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes on a `seed`, which is None without --random."""

    @click.option("--random", is_flag=True, help="Give random values to the inputs that remain.")
    @click.option("--seed", type=click.IntRange(0), metavar="N", help="Of --random (default 0).")
    @functools.wraps(command)
    def gather(random: bool, seed: int | None, **rest: Any) -> None:
        if seed is not None and not random:
            raise click.UsageError("--seed goes with --random")
        command(seed=(seed or 0) if random else None, **rest)

    return gather


def stream_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes on a `stream`, which is None without --stream."""

    @click.option("--stream", is_flag=True, help="Run a long input frame by frame, with state.")
    @click.option(
        "--carry", multiple=True, metavar="IN=OUT", help="Feed an output to the next frame's input."
    )
    @functools.wraps(command)
    def gather(stream: bool, carry: tuple[str, ...], **rest: Any) -> None:
        if carry and not stream:
            raise click.UsageError("--carry goes with --stream")
        if stream and rest["each"]:
            raise click.UsageError("give either --stream or --each")
        carried = {name: output for name, _, output in (pair.partition("=") for pair in carry)}
        if len(carried) < len(carry):
            raise click.UsageError("--carry names an input twice")
        try:
            command(stream=Stream(carry=carried) if stream else None, **rest)
        except TooLongError as error:
            raise InputError(
                f"{error}; --stream runs a long input frame by frame, and --each row by row"
            ) from None

    return gather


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
    @click.option(
        "--rate",
        type=click.IntRange(1000),
        metavar="HZ",
        help="The model's sample rate, to which sound is resampled.",
    )
    @click.option("--columns", metavar="A,B,C", help="Of a table, by heading or number, in order.")
    @click.option(
        "--hop", type=click.IntRange(1), metavar="N", help="Rows or samples from window to window."
    )
    @click.option("--frontend", type=PATH, metavar="MODEL", help="Makes features of a recording.")
    @click.option(
        "--frontend-hop", type=click.IntRange(1), metavar="N", help="From its frame to the next."
    )
    @functools.wraps(command)
    def gather(
        raw: bool,
        ends: Numbers,
        mean: Numbers,
        std: Numbers,
        layout: str | None,
        rate: int | None,
        columns: str | None,
        hop: int | None,
        frontend: Path | None,
        frontend_hop: int | None,
        **rest: Any,
    ) -> None:
        if frontend_hop and not frontend:
            raise click.UsageError("--frontend-hop goes with --frontend")
        target = rest.get("target", DEFAULT_TARGET)
        target = target if isinstance(target, str) else target[0]  # `diff` has a list
        options = InputOptions(
            raw=raw,
            normalization=_normalization(ends, mean, std),
            layout=layout,
            rate=rate,
            columns=[] if columns is None else [columns],
            hop=hop,
            frontend=Frontend(Interpreter(frontend, target=target), frontend_hop)
            if frontend
            else None,
        )
        command(options=options, **rest)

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
