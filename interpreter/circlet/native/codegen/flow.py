"""Loops, branches, variables and calls of a routine being written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from circlet.native.codegen.values import (
    POINTER,
    Pointer,
    Value,
    call_declared,
    constant,
    llvm_type,
)


class Variable:
    """A value that changes in a loop or a branch. LLVM keeps it in a register."""

    def __init__(self, slot: Pointer, initial: Value) -> None:
        self._slot = slot
        self._lanes = initial.lanes
        self.value = initial

    @property
    def value(self) -> Value:
        return self._slot.load(self._lanes)

    @value.setter
    def value(self, value: Value) -> None:
        self._slot.store(value)


class Flow:
    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def constant(self, number: float, dtype: DTypeLike = np.int64, lanes: int = 1) -> Value:
        return constant(self.builder, number, dtype, lanes)

    def vector(self, numbers: Sequence[int], dtype: DTypeLike) -> Value:
        return Value(self.builder, llvm_type(np.dtype(dtype), len(numbers))(list(numbers)), dtype)

    def integer(self, number: Value | int) -> Value:
        return number.to(np.int64) if isinstance(number, Value) else self.constant(number)

    def stack(self, dtype: DTypeLike, lanes: int) -> Pointer:
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            slot = self.builder.alloca(llvm_type(np.dtype(dtype), lanes))
        slot.type = POINTER  # llvmlite would insist on loading the allocated type
        return Pointer(self.builder, slot, dtype)

    def variable(self, initial: Value) -> Variable:
        return Variable(self.stack(initial.dtype, initial.lanes), initial)

    @contextmanager
    def forever(self) -> Iterator[Any]:
        """A loop without a test. Yields a function that leaves it when its condition holds."""
        body, after = self.builder.append_basic_block(), self.builder.append_basic_block()

        def leave_if(condition: Value) -> None:
            rest = self.builder.append_basic_block()
            self.builder.cbranch(condition.ir, after, rest)
            self.builder.position_at_end(rest)

        self.builder.branch(body)
        self.builder.position_at_end(body)
        yield leave_if
        self.builder.branch(body)
        self.builder.position_at_end(after)

    @contextmanager
    def loop(
        self, start: Value | int, stop: Value | int, step: Value | int = 1, once: bool = False
    ) -> Iterator[Value]:
        """Like `range`. `once` promises at least one round, which spares the first test."""
        counter = self.variable(self.integer(start))
        with self.forever() as leave_if:
            if not once:
                leave_if(counter.value >= self.integer(stop))
            yield counter.value
            counter.value += self.integer(step)
            if once:
                leave_if(counter.value >= self.integer(stop))

    def when(self, condition: Value) -> Any:
        """`with code.when(c):`"""
        return self.builder.if_then(condition.ir)

    def either(self, condition: Value) -> Any:
        """`with code.either(c) as (then, otherwise):`, then `with then:` and `with otherwise:`"""
        return self.builder.if_else(condition.ir)

    def finish(self, status: Value | int = 0) -> None:
        self.builder.ret(self.integer(status).ir)

    def call(self, address: Value, *arguments: Value | int, result: DTypeLike = np.int64) -> Value:
        """Call the C function at an address. Pointers travel as int64."""
        values = [(a if isinstance(a, Value) else self.constant(a)).ir for a in arguments]
        signature = ir.FunctionType(llvm_type(np.dtype(result)), [v.type for v in values])
        function = self.builder.inttoptr(address.ir, ir.PointerType(signature))
        return Value(self.builder, self.builder.call(function, values), result)

    def call_named(self, name: str, *arguments: Value) -> Value:
        """Call a function of C's library that gives the type of its first argument."""
        values = [argument.ir for argument in arguments]
        return arguments[0].like(call_declared(self.builder, name, values[0].type, *values))

    def clock(self) -> Value:
        """The CPU's tick counter; always 0 where there is none."""
        return Value(self.builder, self.intrinsic("readcyclecounter", ir.IntType(64)), np.int64)

    def read_shared(self, word: Pointer) -> Value:
        """An int64 that other threads write, and after it all that they wrote before."""
        loaded = self.builder.load_atomic(word.ir, "seq_cst", 8, typ=ir.IntType(64))
        return Value(self.builder, loaded, np.int64)

    def write_shared(self, word: Pointer, value: int) -> None:
        self.builder.store_atomic(self.constant(value).ir, _typed(word), "release", 8)

    def exchange_if(self, word: Pointer, expected: int, value: int) -> Value:
        """Atomically replace an expected int64. Gives whether it was there."""
        numbers = self.constant(expected).ir, self.constant(value).ir
        outcome = self.builder.cmpxchg(_typed(word), *numbers, "seq_cst")
        return Value(self.builder, self.builder.extract_value(outcome, 1), bool)

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        """Call `llvm.<name>`. LLVM mends the type suffix of an overloaded one."""
        return call_declared(self.builder, f"llvm.{name}", result, *arguments)


def _typed(word: Pointer) -> ir.Value:
    """llvmlite's atomic instructions still want a pointer that has a type."""
    return word.builder.inttoptr(word.address().ir, ir.IntType(64).as_pointer())
