"""Rounding a real value to an 8-bit code, `clamp(round(x) + zero, low, high)`, in fewer steps."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import BOOL, F32, I32, DType, integer_range, is_integer
from ...kernels.scalar import Formula, Scalar, minimum, select
from . import arithmetic
from .code import Code
from .llvm import Register

ROUNDER = 1.5 * 2**23
"""Adding this leaves the nearest integer in the low bits of a float32."""


class Saturation(NamedTuple):
    source: int
    """The instruction that gives `x`."""
    zero: int
    low: int
    high: int


@lru_cache(maxsize=1024)
def saturations(formula: Formula) -> dict[int, Saturation]:
    """The casts that end such a pattern, by their position.

    `x` must depend on integers, which makes a NaN rare. It gives the lowest code here, and 0 in
    the interpreter.
    """
    steps, found = formula.instructions, dict[int, Saturation]()
    from_integers: list[bool] = []
    for position, (primitive, dtype, args, _) in enumerate(steps):
        from_integers.append(is_integer(dtype) or any(from_integers[arg] for arg in args))
        if primitive != "cast" or dtype.kind not in "iu" or dtype.itemsize > 1:
            continue
        raised, high = _with_whole_number(formula, args[0], "min")
        shifted, low = _with_whole_number(formula, raised, "max")
        rounded, zero = _with_whole_number(formula, shifted, "add")
        if steps[rounded].primitive != "round" or low is None or high is None:
            continue
        least, most = integer_range(dtype)
        if least <= low <= high <= most and from_integers[rounded]:
            found[position] = Saturation(steps[rounded].args[0], zero or 0, low, high)
    return found


def _with_whole_number(formula: Formula, position: int, primitive: str) -> tuple[int, int | None]:
    """`x` and `n`, if the instruction is `primitive(x, n)` for a small whole `n`; else itself."""
    step = formula.instructions[position]
    if step.primitive == primitive and step.dtype == F32:
        other = formula.instructions[step.args[1]]
        if other.primitive == "constant" and isinstance(other.literal, bytes):
            number = np.frombuffer(other.literal, F32).item()
            if abs(number) < 256 and number.is_integer():
                return step.args[0], int(number)
    return position, None


def without_round_trips(formula: Formula) -> Formula:
    """A code that is only made to be read as a float again, as before a residual, stays one."""
    if not (patterns := saturations(formula)):
        return formula
    values: list[Scalar] = []
    for position, (primitive, dtype, args, literal) in enumerate(formula.instructions):
        source, shift = _with_whole_number(formula, position, "sub")
        step = formula.instructions[source]
        pattern = patterns.get(step.args[0]) if step[:2] == ("cast", F32) else None
        if pattern is None:
            values.append(Scalar(primitive, dtype, tuple(values[i] for i in args), literal))
            continue
        x, zero, low, high = values[pattern.source], *pattern[1:]
        raised = select(x > low - zero, x, low - zero)  # Unlike `maximum`, it lets no NaN through.
        rounded = minimum(raised, high - zero) + ROUNDER
        values.append(rounded - (ROUNDER - zero + (shift or 0)))
    return Formula.of(*(values[i] for i in formula.results))


def saturate_by_adding(code: Code, x: Register, pattern: Saturation, dtype: DType) -> Register:
    def step(primitive: str, value: Register, number: float, element: DType) -> Register:
        operands = [value, arithmetic.number(number, element)]
        return arithmetic.apply(code, primitive, operands, element, element)

    lowest = arithmetic.number(pattern.low - pattern.zero, F32)
    is_above = arithmetic.apply(code, "lt", [lowest, x], F32, BOOL)  # A NaN is not.
    x = arithmetic.apply(code, "select", [is_above, x, lowest], F32, F32)
    x = step("min", x, pattern.high - pattern.zero, F32)
    odd = pattern.zero % 2  # That much of the zero point would turn ties the other way.
    bits = arithmetic.apply(
        code, "bitcast", [step("add", x, ROUNDER + pattern.zero - odd, F32)], F32, I32
    )
    return step("add", arithmetic.cast(code, bits, I32, dtype), odd, dtype)
