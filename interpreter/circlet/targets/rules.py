"""A target, and the kinds of rule in its table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from circlet.errors import ModelError
from circlet.model import Operator
from circlet.targets.arithmetic import Clause
from circlet.targets.forms import Form

# What a rule raises on an operator that lacks an input, a dimension or an option.
MALFORMED = (ModelError, LookupError, TypeError, ValueError, ArithmeticError)
Test = Callable[[Form], object]


class Finding(NamedTuple):
    """What a target does with one operator of a model."""

    reason: str
    remedy: str
    lack: str = ""  # names a form that it does not have: it stops there, or gives nonsense
    stops: bool = False


class Rule(NamedTuple):
    check: Callable[[Form], Finding | None]
    is_fault: bool = False  # a measured wrong result or crash, which circlet refuses to imitate


Table = Mapping[str, tuple[Rule, ...]]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    source: str
    builtins: Table  # each operator that it has, with the forms that it lacks or gets wrong
    customs: Table
    common: tuple[Rule, ...] = ()  # for every operator
    arithmetic: tuple[Clause, ...] = ()  # where it is not the default's

    def has(self, operator: Operator) -> bool:
        return operator.name in self._table(operator)

    def examine(self, form: Form) -> list[Finding]:
        """What stops the operator, or else where its results are not circlet's."""
        if not self.has(form.operator):
            remedy = "supply a kernel for it" if form.operator.is_custom else "export without it"
            return [lacking(form.name, remedy)]
        found: list[Finding] = []
        try:
            found.extend(self._findings(form, only_faults=False))
        except MALFORMED:
            if not any(each.stops for each in found):
                return [lacking(f"{form.name} with malformed operands", "export the model again")]
        return [each for each in found if each.stops] or found

    def faults(self, form: Form) -> list[Finding]:
        """The form must be valid."""
        return list(self._findings(form, only_faults=True))

    def _findings(self, form: Form, only_faults: bool) -> Iterator[Finding]:
        for rule in (*self._table(form.operator).get(form.name, ()), *self.common):
            if (rule.is_fault or not only_faults) and (finding := rule.check(form)):
                yield finding

    def _table(self, operator: Operator) -> Table:
        return self.customs if operator.is_custom else self.builtins


def lacking(lack: str, remedy: str) -> Finding:
    return Finding(f"lacks {lack}", remedy, lack, stops=True)


def garbling(lack: str, remedy: str) -> Finding:
    return Finding(f"gives nonsense, and no error, for {lack}", remedy, lack)


def refuses(test: Test, form: str, remedy: str) -> Rule:
    """`form` follows the operator's name, as in "with more than 10 inputs"."""
    return Rule(lambda op: lacking(f"{op.name} {form}", remedy) if test(op) else None)


def crashes(test: Test, form: str, remedy: str) -> Rule:
    def check(op: Form) -> Finding | None:
        lack = f"{op.name} {form}"
        return Finding(f"crashes in {lack}", remedy, lack, stops=True) if test(op) else None

    return Rule(check, is_fault=True)


def garbles(test: Test, form: str, remedy: str) -> Rule:
    """It has no such kernel, but fails to notice."""
    return Rule(lambda op: garbling(f"{op.name} {form}", remedy) if test(op) else None)


def departs(test: Test, reason: str, remedy: str) -> Rule:
    """circlet runs the form, and gives the right value."""
    return Rule(lambda op: Finding(reason, remedy) if test(op) else None)


def miscomputes(test: Test, reason: str, remedy: str) -> Rule:
    return departs(test, reason, remedy)._replace(is_fault=True)


def each(names: str, *rules: Rule) -> Table:
    return dict.fromkeys(names.split(), rules)


def when(types: str, rule: Rule, at: int = 0) -> Rule:
    """The rule, only where an operand has one of these types."""
    names = types.split()
    return rule._replace(check=lambda op: rule.check(op) if op[at].type in names else None)
