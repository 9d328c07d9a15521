"""The indices that a slice takes from one axis."""

from typing import NamedTuple

from ...kernels.extents import Extent, Symbolic, at_most, ceil_div, maximum, minimum
from ..tensor import Dim
from .premises import presume_order, rely_on_order

_FAR = 2**31 - 1
"""Exporters write this, or more, for the end of an axis whose extent they do not know."""
_BEYOND_MEMORY = 2**48


class Cut(NamedTuple):
    """`length` indices from `start`, `step` apart. Without any, `start` may lie outside."""

    start: Extent
    length: Extent
    step: Extent


def taken(extent: int, start: int, end: int, step: int) -> range:
    start, end = (bound + extent if bound < 0 else bound for bound in (start, end))
    low, high = (0, extent) if step > 0 else (-1, extent - 1)
    indices = range(min(max(start, 0), high), min(max(end, low), high), step)
    # A step that is never taken may be too large to multiply by a stride.
    return (
        indices if len(indices) > 1 else range(indices[0], indices[0] + 1) if indices else range(0)
    )


def cut_of(extent: Dim, start: Dim, end: Dim, step: Dim) -> Cut | None:
    """`taken`, where anything may be symbolic. None if something is unknown."""
    if extent is None or start is None or end is None or step is None:
        return None
    match extent, start, end, step:
        case int(), int(), int(), int():
            indices = taken(extent, start, end, step)
            return Cut(indices.start, len(indices), indices.step)
        case _:
            return _symbolic_cut(extent, _position(start, extent), _position(end, extent), step)


def _symbolic_cut(extent: Extent, start: Extent, end: Extent, step: Extent) -> Cut | None:
    if (start, end, step) == (0, extent, 1):
        return Cut(0, extent, 1)
    start = maximum(start, 0)
    if at_most(step, 0):
        rely_on_order(step, -1)
        start = minimum(start, extent - 1)
        distance = start - maximum(end, -1)
        stride = -step
    elif presume_order(1, step):
        distance = minimum(end, extent) - start
        stride = step
    else:
        return None
    if _is_far(stride, extent):
        return Cut(start, minimum(maximum(distance, 0), 1), 1)
    return Cut(start, maximum(ceil_div(distance, stride), 0), step)


def _position(bound: Extent, extent: Extent) -> Extent:
    """`bound`, counted from the front."""
    if _is_far(bound, extent):
        return extent
    if _is_far(-bound, extent):
        return -1
    is_negative = 0 if bound == extent else minimum(maximum(-bound, 0), 1)
    return bound + extent * is_negative


def _is_far(number: Extent, extent: Extent) -> bool:
    """Whether `number` exceeds `extent` for any tensor that is likely to be met."""
    if isinstance(number, Symbolic) or number < _FAR:
        return False
    if number < _BEYOND_MEMORY:
        rely_on_order(extent + 1, number)
    return isinstance(extent, Symbolic) or extent < number
