import sys
from pathlib import Path

import click

from circlet.cli.options import PATH, json_option, target_option
from circlet.cli.progress import progress_bar
from circlet.cli.terminal import print_json, say
from circlet.data.formats.access import check_destination
from circlet.data.formats.cases import FILE_NAMES, find_cases
from circlet.data.formats.junit import write_junit
from circlet.workbench.conformance import check_cases


@click.command("test")
@click.argument("roots", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option("--junit", type=PATH, metavar="FILE.xml", help="Also write a JUnit report.")
@target_option("Check every case on this runtime, and not on its own.", default=None)
@json_option
def command(roots: tuple[Path, ...], junit: Path | None, target: str | None, as_json: bool) -> None:
    """Check models against their stored results.

    A case is a folder at or below a DIR, with a model, data.npz and case.json; or an nnpackage
    with its metadata/tc. A zipped nnpackage may stand for a DIR.

    \b
    Example:
      circlet test models/fixtures --junit report.xml
    """
    if junit:
        files = (case / name for case in find_cases(roots) for name in FILE_NAMES)
        check_destination(junit, files, [".xml"])
    with progress_bar("Testing") as report:
        checked = check_cases(roots, report, target=target)
    if junit:
        write_junit(junit, checked)
    results = {str(result.folder): result.failure for result in checked}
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
