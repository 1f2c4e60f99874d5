"""A target, and the words in which its table is written."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from circlet.model import Operator
from circlet.targets.forms import Form

Test = Callable[[Form], object]


class Finding(NamedTuple):
    """What a target does with one operator of a model."""

    reason: str
    remedy: str
    stops: bool  # the model does not run; otherwise it gives other results than circlet
    is_fault: bool  # circlet refuses the form under this target


Rule = Callable[[Form], Finding | None]
Table = Mapping[str, tuple[Rule, ...]]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    source: str
    builtins: Table  # each operator that it has, with the forms that it lacks or gets wrong
    customs: Table

    def has(self, operator: Operator) -> bool:
        return operator.name in self._table(operator)

    def examine(self, form: Form) -> Iterator[Finding]:
        """Nothing for an operator that it lacks altogether."""
        rules = self._table(form.operator).get(form.name, ())
        return filter(None, (rule(form) for rule in rules))

    def faults(self, form: Form) -> list[Finding]:
        """The wrong results and crashes that circlet never imitates. The form must be valid."""
        return [finding for finding in self.examine(form) if finding.is_fault]

    def _table(self, operator: Operator) -> Table:
        return self.customs if operator.is_custom else self.builtins


def _rule(*, stops: bool, is_fault: bool) -> Callable[[Test, str, str], Rule]:
    def make(test: Test, reason: str, remedy: str) -> Rule:
        finding = Finding(reason, remedy, stops, is_fault)
        return lambda form: finding if test(form) else None

    return make


refuses = _rule(stops=True, is_fault=False)
crashes = _rule(stops=True, is_fault=True)
miscomputes = _rule(stops=False, is_fault=True)
departs = _rule(stops=False, is_fault=False)  # circlet runs the form, and gives the right value


def each(names: str, *rules: Rule) -> Table:
    return dict.fromkeys(names.split(), rules)
