"""A fixed-point rescale in 32 bits, where its formula takes 64.

It becomes the two primitives that small processors have: `high_product(x, m)`, which is
`(x * m + 2**30) >> 31`, and `rounding_shift(x, n)`, which rounds halves up.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ...kernels.arrays import I32, I64, Array, integer_range
from ...kernels.fixed_point import rescaled
from ...kernels.intervals import Interval, unwrapped, wrapped
from ...kernels.scalar import (
    Formula,
    Scalar,
    apply,
    argument,
    clamp,
    constant,
    maximum,
    minimum,
    select,
)

Ranges: TypeAlias = tuple[Interval | None, ...]
"""What each argument of a formula lies in, where that is known."""

_HOLES = _VALUE, _MULTIPLIER, _SHIFT, _ZERO, _LOW, _HIGH = [argument(i, I64) for i in range(6)]
_PATTERN = clamp(rescaled(_VALUE, _MULTIPLIER, _SHIFT, twice=True) + _ZERO, _LOW, _HIGH)


def in_32_bits(formula: Formula, constants: Callable[[], list[Array | None]]) -> Formula:
    """`constants` gives the values of those arguments that have known ones."""
    if "shr" not in formula.primitives or "select" not in formula.primitives:
        return formula
    known = (None if each is None or each.dtype.kind != "i" else each for each in constants())
    ranges = (None if each is None else (int(each.min()), int(each.max())) for each in known)
    return _rewritten(formula, tuple(ranges))


@lru_cache(maxsize=1024)
def _rewritten(formula: Formula, ranges: Ranges) -> Formula:
    values: list[Scalar] = []
    for primitive, dtype, args, literal in formula.instructions:
        node = Scalar(primitive, dtype, tuple(values[i] for i in args), literal)
        found: dict[Scalar, Scalar] = {}
        if _matches(_PATTERN, node, found) and (narrow := _narrowed(found, ranges)) is not None:
            node = narrow.astype(I64)
        elif primitive == "cast" and (whole := _before_widening(node.args[0])) is not None:
            node = whole.astype(dtype) if dtype.kind in "iu" and dtype.itemsize <= 4 else node
        values.append(node)
    return Formula.of(*(values[i] for i in formula.results))


def _matches(pattern: Scalar, node: Scalar, found: dict[Scalar, Scalar]) -> bool:
    if pattern.primitive == "argument":
        return found.setdefault(pattern, node) is node
    if (pattern.primitive, pattern.dtype) != (node.primitive, node.dtype):
        return False
    pairs = zip(pattern.args, node.args, strict=True)
    return pattern.literal == node.literal and all(_matches(a, b, found) for a, b in pairs)


def _before_widening(x: Scalar) -> Scalar | None:
    is_widened = x.primitive == "cast" and x.dtype == I64 and np.can_cast(x.args[0].dtype, I32)
    return x.args[0].astype(I32) if is_widened else None


def _range(x: Scalar, ranges: Ranges) -> Interval:
    if x.primitive == "constant" and isinstance(x.literal, bytes):
        number = int(np.frombuffer(x.literal, x.dtype).item())
        return number, number
    if x.primitive == "argument" and isinstance(x.literal, int) and (own := ranges[x.literal]):
        return own
    if x.primitive in ("cast", "sub", "mul", "min", "max") and all(
        arg.dtype.kind in "iu" for arg in x.args
    ):
        return wrapped(unwrapped(x.primitive, *(_range(arg, ranges) for arg in x.args)), x.dtype)
    return integer_range(x.dtype)


def _in_int32(x: Scalar) -> Scalar:
    """An int64 that is known to fit."""
    if x.primitive == "sub":
        return _in_int32(x.args[0]) - _in_int32(x.args[1])
    return x.astype(I32) if (whole := _before_widening(x)) is None else whole


def _fits_shifted(span: Interval, left: int) -> bool:
    shifted = span[0] << left, span[1] << left
    return wrapped(shifted, I32) == shifted


def _narrowed(found: dict[Scalar, Scalar], ranges: Ranges) -> Scalar | None:
    """None unless the ranges prove that every step fits."""
    spans = [_range(found[hole], ranges) for hole in _HOLES]
    if any(wrapped(span, I32) != span for span in spans):
        return None
    values, (least_multiplier, _), (least_shift, most_shift), *bounds = spans
    if least_multiplier < 0 or most_shift > 62 or any(low != high for low, high in bounds):
        return None
    x, multiplier, shift = (_in_int32(found[hole]) for hole in _HOLES[:3])
    zero, low, high = (number for number, _ in bounds)
    if wrapped(ends := (low - zero, high - zero), I32) != ends:
        return None
    left = maximum(31 - shift, 0)
    if least_shift > 31:
        steps = apply("high_product", x, multiplier)
        if low < zero:  # Otherwise all negative results are clamped, however they are rounded.
            steps = steps + (x >> 31)
        steps = apply("rounding_shift", steps, shift - 31)
    elif least_shift > 0:
        if not _fits_shifted(values, 31 - least_shift):
            if least_multiplier // 2 <= max(map(abs, ends)):
                return None
            # What this changes is clamped in the end, before and after.
            lowest, highest = (constant(end, I32) >> left for end in integer_range(I32))
            x = minimum(maximum(x, lowest), highest)
        steps = apply("high_product", x << left, multiplier)
        if most_shift > 31:
            shifted = apply("rounding_shift", steps + (x >> 31), maximum(shift - 31, 1))
            steps = select(shift > 31, shifted, steps)
    else:
        return None
    if least_shift > 31 and abs(zero) < 2**30:
        return clamp(steps + zero, low, high)
    return clamp(steps, low - zero, high - zero) + zero
