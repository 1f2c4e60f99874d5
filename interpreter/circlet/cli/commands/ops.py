import click

from circlet.cli.options import json_option
from circlet.cli.terminal import print_json, print_table, say
from circlet.workbench.operators import refused_operators, supported_operators


@click.command("ops")
@json_option
def command(as_json: bool) -> None:
    """List the operators and their element types.

    \b
    Example:
      circlet ops | grep CONV
    """
    supported = supported_operators().items()
    if as_json:
        print_json([{"name": name, "types": types} for name, types in supported])
        return
    print_table(["Operator", "Types"], ((name, ", ".join(types)) for name, types in supported))
    if refused := refused_operators():
        say("")
        print_table(["Refused", "Reason"], refused.items())
