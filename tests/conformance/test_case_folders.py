"""The fixtures in models/, and every case in ../shared if that folder is there."""

import json

import pytest

import circlet
from circlet.data.formats.cases import find_cases, read_case
from circlet.native.codegen.backends import available_instruction_sets
from circlet.workbench.conformance import check_case
from locations import FIXTURES, SHARED, run_python

SUITES = [FIXTURES, SHARED / "cases", SHARED / "reported", SHARED / "targets"]
CASES = find_cases([suite for suite in SUITES if suite.is_dir()])
WITH_ARENA = [case for case in CASES if b'"tflm_arena_bytes"' in (case / "case.json").read_bytes()]
INSTRUCTION_SETS = list(dict.fromkeys(isa.name for isa in available_instruction_sets()))


def name_of(folder):
    return f"{folder.parent.name}/{folder.name}"


@pytest.mark.parametrize("folder", CASES, ids=name_of)
def test_case(folder):
    assert check_case(folder) is None


@pytest.mark.parametrize("folder", WITH_ARENA, ids=name_of)
def test_arena_is_near_tflite_micros(folder):
    case = read_case(folder)
    net = circlet.Interpreter(case.model)
    for inputs in case.inputs:
        net.run(*inputs)
    assert net.arena_bytes <= 1.25 * case.details["tflm_arena_bytes"] + 1024


@pytest.mark.parametrize(
    "suite", ["fixtures", "cases/split-family", "cases/mlperf-tiny", "targets"]
)
@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_instruction_set(request, isa, suite):
    folder = FIXTURES if suite == "fixtures" else request.getfixturevalue("shared") / suite
    result = run_python("-m", "circlet", "test", folder, "--json", CIRCLET_ISA=isa)
    assert result.stdout, result.stderr
    assert [case for case in json.loads(result.stdout)["cases"] if case["failure"]] == []
    assert result.returncode == 0
