"""Guard mode catches each kind of fault, in a routine that has it on purpose."""

import os
import signal

import pytest

from locations import ROOT, run_python

pytestmark = pytest.mark.skipif(os.name != "posix", reason="guard mode needs mprotect")

SCRIPT = """
import sys
from typing import NamedTuple

import numpy as np, pytest

import circlet
from circlet.kernels import all_kernels
from circlet.native.program import Program
from circlet.native.routine import Address, Call, Routine
from comparison import Input, Output, single_operator
from guard import calls, hooks

class Copy(Routine):
    statement: str

    class Record(NamedTuple):
        source: Address
        target: Address

    def emit(self, code, record, begin, end):
        source, target = (address.of(np.float32) for address in record)
        with code.loop(begin, end) as i:
            exec(self.statement)

def execute(op, recorder):
    names = globals() | {"recorder": recorder, "source": op.inputs[0].array}
    exec(sys.argv[2], names)
    record = Copy.Record(names["source"], op.output.array)
    recorder.launch(Call(Copy(sys.argv[1]), record, 3, cost=1))

kernels = all_kernels()
kernels["NEG"] = kernels["NEG"]._replace(execute=execute)
hooks.install(pytest.MonkeyPatch())
values = np.float32([1, 2, 3])
try:
    print(circlet.Interpreter(single_operator("NEG", [Input(values)], [Output()])).run(values)[0])
except circlet.ExecutionError:
    print(calls.faults[0].splitlines()[-1].removeprefix("AssertionError: "))
"""
COPY = "target[i] = source[i]"
SCRATCH = "source = recorder.scratch([3], np.float32)"
UNSTABLE = "the result depends on slack, or on the order of the items"


def skipping_relocation(word):
    return f"""
from itertools import islice
Program.pointers = lambda self, position, real=Program.pointers: islice(
    real(self, position), {1 - word}, {2 - word})
"""


def run(statement, setup):
    path = os.pathsep.join(
        str(ROOT / name) for name in ("interpreter", "generated", "tests", "tools")
    )
    return run_python("-X", "faulthandler", "-c", SCRIPT, statement, setup, PYTHONPATH=path)


@pytest.mark.parametrize(
    ("statement", "setup"),
    [
        pytest.param("target[i] = source[i + 1]", "", id="reads past the end"),
        pytest.param("target[i - 1] = source[i]", "", id="writes before the start"),
        pytest.param("source[i] = target[i]", "", id="writes an input"),
        pytest.param("target[i] = source[i + 17]", SCRATCH, id="reads past the slack"),
    ],
)
def test_a_stray_access_kills_the_process_and_names_the_routine(statement, setup):
    result = run(statement, setup)
    assert -result.returncode in (signal.SIGSEGV, signal.SIGBUS)
    assert f"Copy(statement={statement!r})" in result.stderr


@pytest.mark.parametrize(
    ("statement", "setup", "shown"),
    [
        pytest.param(COPY, "", "[1. 2. 3.]", id="is right"),
        pytest.param("target[i & 1] = source[i & 1]", "", "[ 1.  2. nan]", id="leaves a gap"),
        pytest.param(COPY, SCRATCH, "[nan nan nan]", id="reads unwritten scratch"),
        pytest.param("target[i] = source[i + 16]", SCRATCH, UNSTABLE, id="uses the slack"),
        pytest.param("target[0] = source[i]", "", UNSTABLE, id="has dependent items"),
        pytest.param(COPY, skipping_relocation(0), "[nan nan nan]", id="reads the arena's input"),
        pytest.param(COPY, skipping_relocation(1), "[nan nan nan]", id="writes the arena's output"),
    ],
)
def test_poison_shows(statement, setup, shown):
    result = run(statement, setup)
    assert result.stdout.strip() == shown, result.stderr
