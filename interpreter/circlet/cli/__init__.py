"""The `circlet` command: arguments and printing only."""

import importlib
import pkgutil
import sys
from typing import Any

import click

from circlet import __version__
from circlet.cli import commands
from circlet.cli.terminal import printable, reporting
from circlet.errors import CircletError


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted(
            each.name.replace("_", "-") for each in pkgutil.iter_modules(commands.__path__)
        )

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(context):
            return None
        return importlib.import_module(f"{commands.__name__}.{name.replace('-', '_')}").command

    def invoke(self, context: click.Context) -> Any:
        try:
            with reporting():
                return super().invoke(context)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise  # click has its own endings for these
        except (CircletError, OSError) as error:
            lines = map(printable, str(error).split("\n"))
            raise click.ClickException("\n".join(lines)) from None
        except MemoryError:
            raise click.ClickException("there is not enough memory") from None
        except Exception as error:
            if sys.flags.dev_mode:
                raise
            raise click.ClickException(printable(f"internal error: {error!r}")) from None


@click.group("circlet", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="circlet")
def main() -> None:
    """Run .circle and .tflite models with a microcontroller's exact integers."""
