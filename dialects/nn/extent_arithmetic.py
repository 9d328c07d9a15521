"""What elementwise ops make of extents. A truth is the extent 0 or 1.

Ops are known by their ONNX names, since their classes are built on this module.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import gcd, isfinite
from typing import TypeAlias

from ...kernels.extents import Extent, Symbolic, at_most, ceil_div, maximum, minimum
from ..tensor import Dim, tractable
from .premises import presume_order, rely_on_order

INTEGER_OPS = frozenset(
    ("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Relu", "Min", "Max", "Not", "And", "Or")
) | frozenset(("Xor", "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"))
REAL_OPS = frozenset(("Add", "Sub", "Mul", "Div", "Neg", "Floor", "Ceil"))

_EXACT_IN_FLOAT32 = 2**24
_FINEST = 2**8
"""A float with a larger denominator, such as 0.7, is not exact for long when it is multiplied."""


@dataclass(frozen=True)
class Ratio:
    """A float that is `top / bottom`: exactly if `bottom` is a power of two, or else rounded."""

    top: Extent
    bottom: int


Element: TypeAlias = Dim | Ratio


class Arithmetic:
    """Exact for either sign, and simplest where the sign is known."""

    def __init__(self) -> None:
        self.measured: set[Symbolic] = set()
        """Extents of real tensors, which are not negative even if their form allows it."""

    def on_integers(self, name: str | None, operands: Sequence[Extent], *, fmod: bool) -> Dim:
        match name, *operands:
            case "Add", a, b:
                return a + b
            case "Sub", a, b:
                return a - b
            case "Mul", a, b:
                return a * b
            case "Div", a, b:
                return self.quotient(a, b)
            case "Mod", a, b if b != 0:
                rely_on_order(1, self.magnitude(b))
                quotient = self.quotient(a, b) if fmod else a // b
                return None if quotient is None else a - quotient * b
            case "Neg", a:
                return -a
            case "Abs", a:
                return self.magnitude(a)
            case "Relu", a:
                return self.positive_part(a)
            case "Min" | "And", *_:
                return reduce(minimum, operands)
            case "Max" | "Or", *_:
                return reduce(maximum, operands)
            case "Not", a:
                return 1 - a
            case "Xor", a, b:
                return self.differ(a, b)
            case "Equal", a, b:
                return 1 - self.differ(a, b)
            case ("Less", a, b) | ("Greater", b, a):
                return self.less(a, b)
            case ("GreaterOrEqual", a, b) | ("LessOrEqual", b, a):
                return 1 - self.less(a, b)
            case _:
                return None

    def on_reals(self, name: str | None, operands: Sequence[Ratio]) -> Element:
        match name, *operands:
            case "Floor", a:
                return a.top // a.bottom
            case "Ceil", a:
                return ceil_div(a.top, a.bottom)
            case _ if any(a.bottom.bit_count() > 1 for a in operands):
                return None
            case "Neg", a:
                return real(-a.top, a.bottom)
            case "Add", a, b:
                return real(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)
            case "Sub", a, b:
                return real(a.top * b.bottom - b.top * a.bottom, a.bottom * b.bottom)
            case "Mul", a, b:
                return real(a.top * b.top, a.bottom * b.bottom)
            case "Div", a, Ratio(int(top), bottom) if top > 0:
                return real(a.top * bottom, a.bottom * top)
            case _:
                return None

    def is_natural(self, a: Extent) -> bool:
        return at_most(0, a) or any(at_most(extent, a) for extent in self.measured)

    def positive_part(self, a: Extent) -> Extent:
        return a if self.is_natural(a) else 0 if self.is_natural(-a) else maximum(a, 0)

    def magnitude(self, a: Extent) -> Extent:
        return self.positive_part(a) + self.positive_part(-a)

    def less(self, a: Extent, b: Extent) -> Extent:
        return 1 if self.is_natural(b - a - 1) else minimum(self.positive_part(b - a), 1)

    def differ(self, a: Extent, b: Extent) -> Extent:
        return maximum(self.less(a, b), self.less(b, a))

    def quotient(self, a: Extent, b: Extent) -> Dim:
        """Rounded towards zero."""
        if b == 0:
            return None
        if not self.is_natural(b):
            return self.quotient(-a, -b) if self.is_natural(-b) else None
        rely_on_order(1, b)
        if a // b * b == a:
            return a // b
        return self.positive_part(a) // b - self.positive_part(-a) // b


def real(top: Extent, bottom: int = 1) -> Element:
    """`top / bottom` as a float holds it, for as long as `top` is exact there."""
    common = gcd(bottom, *([n for n, _ in top.terms] if isinstance(top, Symbolic) else [top]))
    top //= common
    bottom //= common
    if tractable(top) is None or bottom > _EXACT_IN_FLOAT32:
        return None
    if not (presume_order(top, _EXACT_IN_FLOAT32) and presume_order(-_EXACT_IN_FLOAT32, top)):
        return None
    return top if bottom == 1 else Ratio(top, bottom)


def real_constant(number: float) -> Element:
    if not isfinite(number) or number.as_integer_ratio()[1] > _FINEST:
        return None
    return real(*number.as_integer_ratio())


def as_ratio(element: Extent | Ratio) -> Ratio:
    return element if isinstance(element, Ratio) else Ratio(element, 1)
