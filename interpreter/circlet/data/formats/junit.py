"""Test results as JUnit XML, which CI servers display."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from circlet.data.formats.access import whole_file
from circlet.data.formats.cases import CaseResult
from circlet.data.formats.printable import printable


def write_junit(path: Path, results: Sequence[CaseResult]) -> None:
    totals = {
        "name": "circlet",
        "tests": str(len(results)),
        "failures": str(sum(result.failure is not None for result in results)),
        "errors": "0",
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    # XML cannot hold control characters, even escaped.
    for folder, failure, seconds in results:
        name = printable(folder.as_posix())
        case = ElementTree.SubElement(
            suite, "testcase", classname="circlet", name=name, time=f"{seconds:.3f}"
        )
        if failure is not None:
            message = printable(" ".join(failure.split()))
            ElementTree.SubElement(case, "failure", message=message).text = message
    ElementTree.indent(root)
    with whole_file(Path(path)) as file:
        ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)
