"""Scaling an integer by a multiplier and a shift."""

from .arrays import I64
from .scalar import Scalar, constant, select


def rescaled(value: Scalar, multiplier: Scalar, shift: Scalar, *, twice: bool) -> Scalar:
    """`value * multiplier >> shift` in int64, halves going up. `twice` rounds at bit 31 first."""
    half = constant(1, I64) << shift - 1
    if twice:
        half = select(shift > 31, select(value < 0, half - 2**30, half + 2**30), half)
    return value * multiplier + half >> shift
