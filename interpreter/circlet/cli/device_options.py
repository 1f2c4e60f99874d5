"""Options of the commands that prepare a model for tflite-micro."""

from collections.abc import Callable

import click

from circlet.workbench.micro.builds import CPUS, TARGETS_WITH_ARENA


def device_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, choices, told in (
        ("--cpu", CPUS, "The core that the arena is for."),
        ("--target", TARGETS_WITH_ARENA, "The kernels that the device has."),
    ):
        choice = click.Choice(choices)
        command = click.option(name, type=choice, default=choices[0], show_default=True, help=told)(
            command
        )
    return command
