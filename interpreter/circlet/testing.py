"""Case folders as pytest tests."""

import os
from collections.abc import Callable
from pathlib import Path

import pytest

from circlet.data.formats.cases import find_cases
from circlet.workbench.conformance import check_case


def case_tests(root: str | os.PathLike[str]) -> Callable[[Path], None]:
    """One test for each case at or below `root`. Assign it to a name that starts with `test_`."""
    top = Path(root).resolve()  # other tests may change the working directory
    folders = find_cases([top])
    names = [
        folder.relative_to(top).as_posix() if folder != top else top.name for folder in folders
    ]

    @pytest.mark.parametrize("folder", folders, ids=names)
    def test_case(folder: Path) -> None:
        if failure := check_case(folder):
            pytest.fail(failure, pytrace=False)

    return test_case
