"""Scalars, vectors and pointers of a routine being written. Their operators emit LLVM IR."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

BOOL = np.dtype(bool)
POINTER = ir.PointerType()
_FLOATS = {2: ir.HalfType(), 4: ir.FloatType(), 8: ir.DoubleType()}


def llvm_type(dtype: np.dtype, lanes: int = 1) -> ir.Type:
    if dtype.kind == "f":
        element = _FLOATS[dtype.itemsize]
    else:
        element = ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)
    return element if lanes == 1 else ir.VectorType(element, lanes)


def constant(builder: ir.IRBuilder, number: float, dtype: DTypeLike, lanes: int = 1) -> Value:
    dtype = np.dtype(dtype)
    element = llvm_type(dtype)(float(number) if dtype.kind == "f" else int(number))
    return Value(builder, element, dtype).spread(lanes)


def _arithmetic(
    signed: str, unsigned: str = "", real: str = "", reverse: bool = False
) -> Callable[[Value, Operand], Value]:
    def operate(self: Value, other: Operand) -> Value:
        left, right = self.matched(other)[:: -1 if reverse else 1]
        name = {"f": real, "u": unsigned or signed}.get(self.dtype.kind, signed)
        return self.like(getattr(self.builder, name)(left.ir, right.ir))

    return operate


def _comparison(symbol: str) -> Callable[[Value, Operand], Value]:
    def compare(self: Value, other: Operand) -> Value:
        left, right = self.matched(other)
        real = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
        name = {"f": real, "i": "icmp_signed"}.get(self.dtype.kind, "icmp_unsigned")
        return self.like(getattr(self.builder, name)(symbol, left.ir, right.ir), BOOL)

    return compare


class Value:
    """A scalar or a vector. Integers wrap, and `//` and `%` truncate as in C."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value, dtype: DTypeLike) -> None:
        self.builder = builder
        self.ir = value
        self.dtype = np.dtype(dtype)
        self.lanes: int = value.type.count if isinstance(value.type, ir.VectorType) else 1

    __add__ = __radd__ = _arithmetic("add", real="fadd")
    __mul__ = __rmul__ = _arithmetic("mul", real="fmul")
    __sub__ = _arithmetic("sub", real="fsub")
    __rsub__ = _arithmetic("sub", real="fsub", reverse=True)
    __truediv__ = _arithmetic("", real="fdiv")
    __rtruediv__ = _arithmetic("", real="fdiv", reverse=True)
    __floordiv__ = _arithmetic("sdiv", "udiv")
    __mod__ = _arithmetic("srem", "urem")
    __lshift__ = _arithmetic("shl")
    __rlshift__ = _arithmetic("shl", reverse=True)
    __rshift__ = _arithmetic("ashr", "lshr")
    __and__ = _arithmetic("and_")
    __or__ = _arithmetic("or_")
    __xor__ = _arithmetic("xor")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")
    differs = _comparison("!=")

    def __neg__(self) -> Value:
        return self.like(self.builder.fneg(self.ir)) if self.dtype.kind == "f" else 0 - self

    def __bool__(self) -> bool:
        raise TypeError("a Value is not known until the routine runs: use Code.when or select")

    def like(self, value: ir.Value, dtype: DTypeLike | None = None) -> Value:
        return Value(self.builder, value, self.dtype if dtype is None else dtype)

    def matched(self, other: Operand) -> tuple[Value, Value]:
        """Both operands with one type and one number of lanes."""
        if not isinstance(other, Value):
            other = constant(self.builder, other, self.dtype)
        if other.dtype != self.dtype:
            raise TypeError(f"operands are {self.dtype} and {other.dtype}")
        lanes = max(self.lanes, other.lanes)
        return self.spread(lanes), other.spread(lanes)

    def spread(self, lanes: int) -> Value:
        """A scalar in every lane."""
        if lanes == self.lanes:
            return self
        empty = ir.VectorType(self.ir.type, lanes)(None)
        first = self.builder.insert_element(empty, self.ir, ir.IntType(32)(0))
        return self.like(first).shuffle([0] * lanes)

    def shuffle(self, order: Sequence[int], other: Value | None = None) -> Value:
        """Lanes by number; those of `other` are counted after this vector's."""
        mask = ir.VectorType(ir.IntType(32), len(order))(list(order))
        second = self if other is None else other
        return self.like(self.builder.shuffle_vector(self.ir, second.ir, mask))

    def widened(self, lanes: int) -> Value:
        """With more lanes, which hold anything."""
        undefined = self.like(self.ir.type(ir.Undefined))
        return self.shuffle([min(lane, self.lanes) for lane in range(lanes)], undefined)

    def part(self, start: int, lanes: int) -> Value:
        if lanes == 1:
            return self.like(self.builder.extract_element(self.ir, ir.IntType(32)(start)))
        return self.shuffle(range(start, start + lanes))

    def bit_length(self) -> Value:
        """Of integers of at least 0."""
        bits, is_never_zero = 8 * self.dtype.itemsize, ir.IntType(1)(0)
        name = f"llvm.ctlz.{f'v{self.lanes}' * (self.lanes > 1)}i{bits}"
        return bits - self.like(
            call_declared(self.builder, name, self.ir.type, self.ir, is_never_zero)
        )

    def view(self, dtype: DTypeLike) -> Value:
        """The same bits under another type."""
        dtype = np.dtype(dtype)
        lanes = self.lanes * self.dtype.itemsize // dtype.itemsize
        return self.like(self.builder.bitcast(self.ir, llvm_type(dtype, lanes)), dtype)

    def to(self, dtype: DTypeLike) -> Value:
        """The same numbers under another type. Floats truncate, and must fit."""
        dtype = np.dtype(dtype)
        convert = getattr(self.builder, _conversion(self.dtype, dtype))
        return self.like(convert(self.ir, llvm_type(dtype, self.lanes)), dtype)


Operand = Value | float


def call_declared(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> Any:
    """Call a function from outside the routine by its name."""
    function = builder.module.globals.get(name)
    if function is None:
        types = [argument.type for argument in arguments]
        function = ir.Function(builder.module, ir.FunctionType(result, types), name)
    return builder.call(function, arguments)


def _conversion(source: np.dtype, target: np.dtype) -> str:
    grows = source == BOOL or target.itemsize > source.itemsize
    if source.kind == "f":
        resize = "fpext" if grows else "fptrunc"
        return {"f": resize, "i": "fptosi", "u": "fptoui"}[target.kind]
    if target.kind == "f":
        return "sitofp" if source.kind == "i" else "uitofp"
    return ("sext" if source.kind == "i" else "zext") if grows else "trunc"


def concatenate(vectors: Sequence[Value]) -> Value:
    """One vector from a power of two of equal ones."""
    if len(vectors) == 1:
        return vectors[0]
    half = len(vectors) // 2
    low, high = concatenate(vectors[:half]), concatenate(vectors[half:])
    return low.shuffle(range(2 * low.lanes), high)


class Pointer:
    """The address of elements of one type. `+` and `[]` count in elements; nothing is aligned."""

    def __init__(self, builder: ir.IRBuilder, address: ir.Value, dtype: DTypeLike = np.uint8):
        self.builder = builder
        self.ir = address
        self.dtype = np.dtype(dtype)

    def of(self, dtype: DTypeLike) -> Pointer:
        return Pointer(self.builder, self.ir, dtype)

    def __add__(self, elements: Value | int) -> Pointer:
        index = elements.to(np.int64).ir if isinstance(elements, Value) else _long(elements)
        address = self.builder.gep(self.ir, [index], source_etype=llvm_type(self.dtype))
        return Pointer(self.builder, address, self.dtype)

    def __getitem__(self, index: Value | int) -> Value:
        return (self + index).load()

    def __setitem__(self, index: Value | int, value: Value) -> None:
        (self + index).store(value)

    def load(self, lanes: int = 1) -> Value:
        value = self.builder.load(self.ir, typ=llvm_type(self.dtype, lanes), align=1)
        return Value(self.builder, value, self.dtype)

    def store(self, value: Value) -> None:
        self.builder.store(value.ir, self.ir, align=1)

    def address(self) -> Value:
        return Value(self.builder, self.builder.ptrtoint(self.ir, ir.IntType(64)), np.int64)


def pointer_to(address: Value, dtype: DTypeLike = np.uint8) -> Pointer:
    return Pointer(address.builder, address.builder.inttoptr(address.ir, POINTER), dtype)


def _long(number: int) -> Any:
    return ir.IntType(64)(int(number))
