"""Reading extents, and recognizing the equal pieces of a tensor that Slices or a Split cut."""

from typing import NamedTuple

from ...dialects.nn import Slice, Split, constant_ints
from ...dialects.tensor_types import Value
from ..matching import Miss, known_rank, producer, require
from ..viewing import known_shape


class Piece(NamedTuple):
    """Number `position` among `total` equal pieces of `whole` along `axis`."""

    whole: Value
    axis: int
    position: int
    total: int


def static_extent(value: Value, axis: int) -> int:
    dims = known_shape(value)
    extent = dims[axis] if -len(dims) <= axis < len(dims) else None
    if not isinstance(extent, int) or extent == 0:
        raise Miss(f"the extent of axis {axis} is not a known, positive number")
    return extent


def piece_of(value: Value) -> Piece:
    cut = producer(value, (Slice, Split))
    if isinstance(cut, Split):
        axis = cut.axis % known_rank(cut.x)
        start = sum(static_extent(r, axis) for r in cut.results[: cut.results.index(value)])
    else:
        starts = list(constant_ints(cut.starts) or ())
        axes = [0] if cut.axes is None else list(constant_ints(cut.axes) or ())
        require(len(starts) == len(axes) == 1, "the slice is not a constant one of a single axis")
        require(cut.steps is None or constant_ints(cut.steps) == (1,), "the slice has a step")
        axis = axes[0] % known_rank(cut.x)
        start = starts[0] if starts[0] >= 0 else max(starts[0] + static_extent(cut.x, axis), 0)
    size, extent = static_extent(value, axis), static_extent(cut.x, axis)
    require(start % size == 0 and extent % size == 0, "the pieces are not equal")
    return Piece(cut.x, axis, start // size, extent // size)


def joined_halves(first: Value, second: Value) -> tuple[Value, int]:
    """The tensor of which these are the halves, in this order, and the axis that was cut."""
    a, b = piece_of(first), piece_of(second)
    halves = a == (a.whole, a.axis, 0, 2) and b == (a.whole, a.axis, 1, 2)
    require(halves, "these are not the first and the second half of one tensor")
    return a.whole, a.axis
