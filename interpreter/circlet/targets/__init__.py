"""The runtimes that circlet stands in for: how each computes, what it lacks and gets wrong.

A table is imported when it is first asked for, and a run under the default needs none.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from circlet.errors import InputError
from circlet.settings import DEFAULT_TARGET
from circlet.targets.arithmetic import DEFAULT_CLAUSES, Arithmetic

if TYPE_CHECKING:
    from circlet.targets.rules import Target

TARGETS = (DEFAULT_TARGET, "cmsis-nn", "luci", "luci-micro")


def check_target(name: str) -> str:
    if not isinstance(name, str) or name not in TARGETS:
        raise InputError(f"the target is {name!r}, expected one of {', '.join(TARGETS)}")
    return name


def find_target(name: str) -> "Target":
    module = check_target(name).replace("-", "_")
    return getattr(import_module(f"{__name__}.{module}"), module.upper())


@cache
def find_arithmetic(target: str, operator: str, source_type: str, other_type: str) -> Arithmetic:
    own = () if target == DEFAULT_TARGET else find_target(target).arithmetic
    types, arithmetic = {source_type, f"{source_type}:{other_type}"}, Arithmetic()
    for clause in (*DEFAULT_CLAUSES, *own):
        if operator in clause.operators and types.intersection(clause.types):
            arithmetic = arithmetic._replace(**clause.changes)
    return arithmetic
