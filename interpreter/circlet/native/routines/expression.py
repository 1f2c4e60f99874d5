"""Element-wise functions composed into one."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Formula, Function, carrier_of


class Step(NamedTuple):
    function: Function
    arguments: tuple[int, ...]  # the operands are numbered first, and then the steps' results
    offset: int  # of its parameters, in bytes


class Expression(Function):
    """Its result is that of the last step."""

    steps: tuple[Step, ...]

    @property
    def cost(self) -> int:  # type: ignore[override]
        return sum([step.function.cost for step in self.steps])

    def lanes(self, code: Code) -> int:
        return max(min([step.function.lanes(code) for step in self.steps]), code.lanes)

    def prepare_steps(self, code: Code, parameters: Pointer) -> list[Callable[..., Value]]:
        return [step.function.prepare(code, parameters + step.offset) for step in self.steps]

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        functions = self.prepare_steps(code, parameters)

        def evaluate(*operands: Value) -> Value:
            values, lanes = list(operands), operands[0].lanes
            for step, function in zip(self.steps, functions, strict=True):
                values.append(function(*(values[i] for i in step.arguments)).spread(lanes))
            return values[-1]

        return evaluate


class Scalar(Function):
    """Of no operands. Parameters: its value."""

    dtype: str
    cost = 0

    @staticmethod
    def holding(value: np.ndarray) -> Formula:
        return Formula(_scalar_of(value.dtype), value)

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        value = parameters.of(self.dtype).load()
        return lambda: value


@functools.cache
def _scalar_of(dtype: np.dtype) -> Scalar:
    return Scalar(carrier_of(dtype))


@functools.lru_cache(1024)
def _expression(steps: tuple[tuple[Function, tuple[int, ...], int], ...]) -> Expression:
    """The same object each time, which is then quick to compare."""
    return Expression(tuple(Step(*step) for step in steps))


class Term:
    """A formula applied to other terms, and to operands, which are given by their positions."""

    def __init__(self, formula: Formula, *arguments: "Term | int") -> None:
        self.formula = formula
        self.arguments = arguments


Argument = Term | int


def scalar(value: float, dtype: DTypeLike) -> Term:
    return Term(Scalar.holding(np.array(value, dtype)))


def compose(result: Term, operand_count: int) -> Formula:
    """One formula for a whole term. A term that it holds twice is computed once."""
    if result.arguments == tuple(range(operand_count)):
        return result.formula
    terms: dict[Term, int] = {}
    _number(result, terms, operand_count)
    arguments = [tuple([terms.get(a, a) for a in term.arguments]) for term in terms]  # type: ignore[arg-type]
    return join([term.formula for term in terms], arguments)


def _number(term: Term, numbers: dict[Term, int], first: int) -> None:
    for argument in term.arguments:
        if isinstance(argument, Term) and argument not in numbers:
            _number(argument, numbers, first)
    numbers[term] = first + len(numbers)


def join(formulas: Sequence[Formula], arguments: Sequence[tuple[int, ...]]) -> Formula:
    """The `Expression` that has these steps."""
    steps, constants = [], b""
    for (function, parameters), own in zip(formulas, arguments, strict=True):
        steps.append((function, own, 0 if parameters is None else len(constants)))
        constants += b"" if parameters is None else parameters.tobytes()
    return Formula(
        _expression(tuple(steps)), np.frombuffer(constants, np.uint8) if constants else None
    )
