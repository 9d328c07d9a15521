"""Building slices, and reading which piece of a tensor a Slice or a Split takes."""

from collections.abc import Mapping
from typing import NamedTuple

from xdsl.ir import OpResult

from ..dialects.nn import Slice, Split, constant_ints, ints
from ..dialects.nn.extents import known_shape
from ..dialects.nn.shapes import normalize_axes, normalize_axis
from ..dialects.tensor_types import Value
from .matching import Miss, known_rank, producer, require
from .viewing import known_extent

_TO_THE_END = 2**31 - 1


class Cut(NamedTuple):
    """What a Slice is told about one axis."""

    start: int
    end: int
    step: int = 1

    def taken(self, extent: int) -> range:
        if self.step < 0 and self.end >= _TO_THE_END:
            raise Miss("runtimes disagree on where this backward slice ends")
        return range(extent)[max(self.start, -extent) : self.end : self.step]

    @classmethod
    def of(cls, taken: range) -> "Cut":
        if len(taken) < 2:
            return cls(taken[0], taken[0] + 1) if taken else cls(0, 0)
        end = taken[-1] + (1 if taken.step > 0 else -1)
        return cls(taken.start, end if end >= 0 else -_TO_THE_END, taken.step)


class Piece(NamedTuple):
    """`source[start:stop]` along `axis`."""

    source: Value
    axis: int
    start: int
    stop: int


def cuts_of(op: Slice) -> dict[int, Cut]:
    """By axis, leaving out the axes that are kept whole."""
    starts, ends = constant_ints(op.starts), constant_ints(op.ends)
    if starts is None or ends is None:
        raise Miss("the bounds are not constant")
    axes = range(len(starts)) if op.axes is None else constant_ints(op.axes)
    steps = (1,) * len(starts) if op.steps is None else constant_ints(op.steps)
    if axes is None or steps is None:
        raise Miss("the axes or steps are not constant")
    op.infer()  # In a branch that never runs, the lists may disagree.
    dims = known_shape(op.x)
    cuts = zip(normalize_axes(axes, len(dims)), map(Cut, starts, ends, steps), strict=True)

    def is_whole(axis: int, cut: Cut) -> bool:
        if isinstance(extent := dims[axis], int):
            return cut.taken(extent) == range(extent)
        return cut.start == 0 and cut.step == 1 and cut.end >= _TO_THE_END

    return {axis: cut for axis, cut in cuts if not is_whole(axis, cut)}


def sliced(x: Value, cuts: Mapping[int, Cut]) -> Value:
    if not cuts:
        return x
    axes = sorted(cuts)
    starts, ends, steps = zip(*(cuts[axis] for axis in axes), strict=True)
    strides = None if set(steps) == {1} else ints(steps)
    return Slice(x, ints(starts), ints(ends), ints(axes), strides).out


def cut_out(x: Value, axis: int, start: int, end: int, step: int = 1) -> Value:
    return sliced(x, {axis: Cut(start, end, step)})


def piece_of(value: Value) -> Piece | None:
    """Where `value` lies, if a Slice or a Split cuts it from one static axis without a stride."""
    op = value.owner
    try:
        if isinstance(op, Split) and isinstance(value, OpResult):
            axis = normalize_axis(op.axis, known_rank(op.x))
            start = sum(known_extent(earlier, axis) for earlier in op.results[: value.index])
            return Piece(op.x, axis, start, start + known_extent(value, axis))
        if isinstance(op, Slice) and len(cuts := cuts_of(op)) == 1:
            ((axis, cut),) = cuts.items()
            taken = cut.taken(known_extent(op.x, axis))
            return Piece(op.x, axis, taken.start, taken.stop) if taken and cut.step == 1 else None
    except Miss:
        pass
    return None


class Share(NamedTuple):
    """Number `position` among `total` equal pieces of `whole` along `axis`."""

    whole: Value
    axis: int
    position: int
    total: int


def share_of(value: Value) -> Share:
    producer(value, (Slice, Split))
    if (piece := piece_of(value)) is None:
        raise Miss("it is not one stretch of a static axis")
    size, extent = known_extent(value, piece.axis), known_extent(piece.source, piece.axis)
    require(size and piece.start % size == extent % size == 0, "the pieces are not equal")
    return Share(piece.source, piece.axis, piece.start // size, extent // size)


def joined_halves(first: Value, second: Value) -> tuple[Value, int]:
    """The tensor of which these are the halves, in this order, and the axis that was cut."""
    a, b = share_of(first), share_of(second)
    halves = a == (a.whole, a.axis, 0, 2) and b == (a.whole, a.axis, 1, 2)
    require(halves, "these are not the first and the second half of one tensor")
    return a.whole, a.axis
