"""Scalar expressions: the one definition of elementwise arithmetic.

An elementwise op writes its formula once, with ordinary operators on `Scalar`. NumPy evaluates
that formula over whole arrays, and the native engine turns it into vector instructions.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from .arrays import BOOL, I64, Array, DType

COMPARISONS = frozenset({"lt", "le", "eq"})


@dataclass(frozen=True, eq=False, slots=True)
class Scalar:
    """A primitive applied to other scalars. Plain numbers take the type of their partner."""

    primitive: str
    dtype: DType
    args: tuple[Scalar, ...] = ()
    literal: bytes | int | None = None
    """The bytes of a `constant` or of the table of a `lookup`, or the position of an `argument`."""

    def __add__(self, other: Operand) -> Scalar:
        return apply("add", self, other)

    def __radd__(self, other: Operand) -> Scalar:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Scalar:
        return apply("sub", self, other)

    def __rsub__(self, other: Operand) -> Scalar:
        return apply("sub", other, self)

    def __mul__(self, other: Operand) -> Scalar:
        return apply("mul", self, other)

    def __rmul__(self, other: Operand) -> Scalar:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Scalar:
        """Integers divide towards zero, and by zero to zero."""
        return apply("div", self, other)

    def __rtruediv__(self, other: Operand) -> Scalar:
        return apply("div", other, self)

    def __neg__(self) -> Scalar:
        return apply("neg", self)

    def __abs__(self) -> Scalar:
        return apply("abs", self)

    def __lt__(self, other: Operand) -> Scalar:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Scalar:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Scalar:
        return apply("lt", other, self)

    def __ge__(self, other: Operand) -> Scalar:
        return apply("le", other, self)

    def __and__(self, other: Operand) -> Scalar:
        return apply("and", self, other)

    def __or__(self, other: Operand) -> Scalar:
        return apply("or", self, other)

    def __xor__(self, other: Operand) -> Scalar:
        return apply("xor", self, other)

    def __invert__(self) -> Scalar:
        return self ^ Scalar("constant", self.dtype, literal=(~np.zeros((), self.dtype)).tobytes())

    def __lshift__(self, other: Operand) -> Scalar:
        return apply("shl", self, other)

    def __rshift__(self, other: Operand) -> Scalar:
        return apply("shr", self, other)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a value; use select()")

    def equals(self, other: Operand) -> Scalar:
        return apply("eq", self, other)

    def astype(self, dtype: DType) -> Scalar:
        """Convert as C does: floats truncate towards zero, integers wrap."""
        if dtype == self.dtype:
            return self
        return ~self.equals(0) if dtype == BOOL else Scalar("cast", dtype, (self,))


Operand: TypeAlias = Scalar | float


def constant(value: float, dtype: DType) -> Scalar:
    with np.errstate(all="ignore"):
        return Scalar("constant", dtype, literal=np.asarray(value).astype(dtype).tobytes())


def argument(position: int, dtype: DType) -> Scalar:
    """The current element of the formula's input number `position`."""
    return Scalar("argument", dtype, literal=position)


def load(table: Scalar, distance: Scalar) -> Scalar:
    """The element `distance` places after the argument `table` in its buffer; not range-checked."""
    return Scalar("load", table.dtype, (table, distance.astype(I64)))


def lookup(entries: Array, byte: Scalar) -> Scalar:
    """Entry number `byte`, a uint8, of a table of 256."""
    return Scalar("lookup", entries.dtype, (byte,), entries.tobytes())


def apply(primitive: str, *operands: Operand) -> Scalar:
    args = _of_one_type(operands)
    return Scalar(primitive, BOOL if primitive in COMPARISONS else args[0].dtype, args)


def _of_one_type(operands: Sequence[Operand]) -> tuple[Scalar, ...]:
    (dtype,) = {x.dtype for x in operands if isinstance(x, Scalar)}
    return tuple(x if isinstance(x, Scalar) else constant(x, dtype) for x in operands)


def select(condition: Scalar, then: Operand, otherwise: Operand) -> Scalar:
    sides = _of_one_type((then, otherwise))
    return Scalar("select", sides[0].dtype, (condition, *sides))


def maximum(a: Operand, b: Operand) -> Scalar:
    """NaN if either is."""
    return apply("max", a, b)


def minimum(a: Operand, b: Operand) -> Scalar:
    """NaN if either is."""
    return apply("min", a, b)


def clamp(x: Scalar, low: Operand, high: Operand) -> Scalar:
    return minimum(maximum(x, low), high)


def exp(x: Scalar) -> Scalar:
    return apply("exp", x)


def log(x: Scalar) -> Scalar:
    return apply("log", x)


def sqrt(x: Scalar) -> Scalar:
    return apply("sqrt", x)


def tanh(x: Scalar) -> Scalar:
    return apply("tanh", x)


def erf(x: Scalar) -> Scalar:
    return apply("erf", x)


def sigmoid(x: Scalar) -> Scalar:
    return 1 / (1 + exp(-x))


def elu(x: Scalar, alpha: float) -> Scalar:
    return select(x < 0, apply("expm1", x) * alpha, x)


def softplus(x: Scalar) -> Scalar:
    return maximum(x, 0) + apply("log1p", exp(-abs(x)))  # So that `exp` cannot overflow.


def round_even(x: Scalar) -> Scalar:
    return apply("round", x)


class Instruction(NamedTuple):
    """A `Scalar` whose arguments are positions in a `Formula`."""

    primitive: str
    dtype: DType
    args: Sequence[int]
    literal: bytes | int | None


@dataclass(frozen=True)
class Formula:
    """Scalar expressions as a list without repeats. Equal formulas compare and hash equal."""

    instructions: tuple[Instruction, ...]
    results: tuple[int, ...]

    @classmethod
    def of(cls, *results: Scalar) -> Formula:
        numbering: dict[Instruction, int] = {}
        position: dict[Scalar, int] = {}
        pending = list(reversed(results))  # Not recursive: a fused chain may be very long.
        while pending:
            node = pending[-1]
            if waiting := [arg for arg in node.args if arg not in position]:
                pending.extend(reversed(waiting))
                continue
            args = tuple(position[arg] for arg in pending.pop().args)
            instruction = Instruction(node.primitive, node.dtype, args, node.literal)
            position[node] = numbering.setdefault(instruction, len(numbering))
        return cls(tuple(numbering), tuple(position[result] for result in results))

    def __call__(self, *arguments: Scalar) -> list[Scalar]:
        """The results, with `arguments` in place of the formula's own."""
        values: list[Scalar] = []
        for primitive, dtype, args, literal in self.instructions:
            if primitive == "argument" and isinstance(literal, int):
                values.append(arguments[literal])
            else:
                values.append(Scalar(primitive, dtype, tuple(values[i] for i in args), literal))
        return [values[i] for i in self.results]

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.instructions, self.results))

    @cached_property
    def primitives(self) -> frozenset[str]:
        return frozenset(instruction.primitive for instruction in self.instructions)

    @property
    def is_identity(self) -> bool:
        return self.results == (0,) and self.instructions[0][::3] == ("argument", 0)
