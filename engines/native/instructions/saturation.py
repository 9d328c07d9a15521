"""Rounding a real value to an 8-bit code with the saturating conversions of x86.

`clamp(round(x) + zero, low, high)` as a byte takes a third fewer instructions that way.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....kernels.arrays import F32, I16, I32, DType, integer_range, is_integer
from ....kernels.scalar import Formula
from .. import arithmetic
from ..code import Code
from ..llvm import Register, lanes_of, value_type


class Saturation(NamedTuple):
    source: int
    """The instruction that gives `x`."""
    zero: int
    low: int
    high: int


@lru_cache(maxsize=1024)
def saturations(formula: Formula) -> dict[int, Saturation]:
    """The casts that end such a pattern, by their position.

    `x` must come from integers. A NaN would give the lowest code here, and 0 in the interpreter.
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


def saturate(code: Code, x: Register, pattern: Saturation, dtype: DType) -> Register:
    lanes = lanes_of(x)

    def clamped(value: Register, low: int, high: int, wide: DType, narrow: DType) -> Register:
        for primitive, bound in (("max", low), ("min", high)):
            operands = [value, arithmetic.number(bound, wide)]
            value = arithmetic.apply(code, primitive, operands, wide, wide)
        return arithmetic.cast(code, value, wide, narrow)

    # Whatever int32 does not hold converts to its lowest value, which is right only for negatives.
    x = arithmetic.apply(code, "min", [x, arithmetic.number(2**15, F32)], F32, F32)
    halves = clamped(_nearest_integers(code, x), *integer_range(I16), I32, I16)
    zero = code.splat(arithmetic.number(pattern.zero, I16), lanes)
    return clamped(code.intrinsic("sadd.sat", halves, zero), pattern.low, pattern.high, I16, dtype)


def _nearest_integers(code: Code, x: Register) -> Register:
    lanes = lanes_of(x)
    if lanes == 8:
        return code.isa.call(code, "llvm.x86.avx.cvt.ps2dq.256", value_type(I32, 8), x)
    parts = (code.shuffle(x, range(at, at + lanes // 2)) for at in (0, lanes // 2))
    low, high = (_nearest_integers(code, part) for part in parts)
    return code.shuffle(low, range(lanes), high)
