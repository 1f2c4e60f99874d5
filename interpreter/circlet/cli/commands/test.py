import sys
from pathlib import Path

import click

from circlet.cli.options import PATH, json_option
from circlet.cli.terminal import print_json, say, with_progress
from circlet.files.cases import find_cases
from circlet.workbench.conformance import check_case


@click.command("test")
@click.argument("roots", nargs=-1, required=True, type=PATH, metavar="DIR...")
@json_option
def command(roots: tuple[Path, ...], as_json: bool) -> None:
    """Check models against their stored results.

    A case is a folder at or below a DIR, with a model, data.npz and case.json.

    \b
    Example:
      circlet test models/fixtures
    """
    folders = with_progress(find_cases(roots), "Testing")
    results = {str(folder): check_case(folder) for folder in folders}
    failures = {folder: reason for folder, reason in results.items() if reason is not None}
    passed = len(results) - len(failures)
    if as_json:
        cases = [{"folder": folder, "failure": reason} for folder, reason in results.items()]
        print_json({"passed": passed, "failed": len(failures), "cases": cases})
    else:
        for folder, reason in failures.items():
            say(f"FAIL {folder}: {' '.join(reason.split())}")
        say(f"{passed} passed, {len(failures)} failed")
    sys.exit(1 if failures else 0)
