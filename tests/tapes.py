"""A look at the plan that an interpreter has made, and calls that run without one."""

import circlet
from circlet.budget import Budget
from circlet.runtime.steps import NativeStep, StepNode
from circlet.runtime.tape import Tape


def only_plan(net):
    """Of the main subgraph's last run, or else of its declared shapes."""
    [plan] = net.with_executor(lambda executor: executor._latest[0])
    return plan


def is_native(net):
    """Whether its whole run is one native call."""
    plan = only_plan(net)
    return plan.entry is not None and not plan.tape.has_python


def forbid_the_python_path(monkeypatch):
    """From here on, a run that the native entry declines fails."""
    monkeypatch.delattr(circlet.Interpreter, "_run_converted")


def run_calls(*calls):
    Tape([NativeStep(StepNode(()), call) for call in calls], Budget()).replay()
