"""The runtimes that circlet stands in for: what each lacks, and what it gets wrong."""

from circlet.errors import InputError
from circlet.targets.cmsis_nn import CMSIS_NN
from circlet.targets.forms import NO_OPERAND, Form, Operand
from circlet.targets.luci import LUCI
from circlet.targets.luci_micro import LUCI_MICRO
from circlet.targets.rules import Finding, Target
from circlet.targets.tflite_micro import TFLITE_MICRO

__all__ = ["NO_OPERAND", "TARGETS", "Finding", "Form", "Operand", "Target", "find_target"]

TARGETS = {target.name: target for target in (TFLITE_MICRO, CMSIS_NN, LUCI, LUCI_MICRO)}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise InputError(f"the target is {name!r}, expected one of {', '.join(TARGETS)}")
    return TARGETS[name]
