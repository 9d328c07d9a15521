"""Merging slices and concatenations."""

from contextlib import suppress
from itertools import product

import numpy as np

from ...dialects.nn import NN, Concat, Conv, Relu, Slice, SpaceToDepth, Split, constant, ints
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value, dtype, rank
from ...kernels.arrays import F32
from ..examples import rand
from ..legality import runnable
from ..matching import Miss, known_array, known_rank, producer, require
from ..pieces import Cut, cut_out, cuts_of, piece_of, sliced
from ..rule import Context, rule
from ..viewing import known_extent

_MAX_FIRST_PIECES = 8
"""Each looks through all the slices of its tensor, which is quadratic for a tensor's prefixes."""


def _reversed_stride(x: Value) -> Value:
    return cut_out(cut_out(x, 0, 1, 9, 2), 0, -1, -100, -1)


@rule(_reversed_stride, (10, 3), exactness="exact")
def fuse_slice_chain(op: Slice, context: Context) -> Value:
    """Slice(Slice(x)) -> Slice(x)

    The inner one may have other users: it then stays, and the count does not grow.
    """
    inner = producer(op.x, Slice)
    cuts = cuts_of(inner)
    for axis, cut in cuts_of(op).items():
        if axis in cuts:
            first = cuts[axis].taken(known_extent(inner.x, axis))
            picks = cut.taken(len(first))
            start, stop = (first.start + first.step * at for at in (picks.start, picks.stop))
            cut = Cut.of(range(start, stop, first.step * picks.step))
        cuts[axis] = cut
    return runnable(producer(sliced(inner.x, cuts), Slice), context).out if cuts else inner.x


def _two_slices(x: Value) -> list[Value]:
    return [cut_out(x, 1, 1, 4), cut_out(x, 1, 0, 1)]


@rule(_two_slices, (3, 4), exactness="exact")
def fuse_slices_to_split(op: Slice, context: Context) -> dict[Value, Value]:
    """Slices of x that tile one axis -> Split(x)"""
    first = piece_of(op.out)
    if first is None or first.start:
        raise Miss("it is not the first piece of a static axis")
    by_start: dict[int, tuple[Value, int]] = {0: (op.out, first.stop)}
    rivals = 0
    for use in op.x.uses:
        if isinstance(sibling := use.operation, Slice) and sibling.parent is op.parent:
            piece = piece_of(sibling.out)
            if piece is not None and piece[:2] == first[:2]:
                rivals += piece.start == 0
                require(rivals <= _MAX_FIRST_PIECES, "too many slices start the axis")
                by_start.setdefault(piece.start, (sibling.out, piece.stop))
    sizes: dict[Value, int] = {}
    start = 0
    while start in by_start:
        value, stop = by_start[start]
        sizes[value], start = stop - start, stop
    require(start == known_extent(op.x, first.axis), "the slices do not tile the axis")
    split = Split(op.x, ints(list(sizes.values())), axis=first.axis, outputs=len(sizes))
    runnable(split, context)
    return dict(zip(sizes, split.results, strict=True))


def _nested_concat(x: Value) -> NN:
    return Concat([x, Concat([Relu(x).out, x], -1).out], 1)


@rule(_nested_concat, (3, 4), exactness="exact")
def fuse_concat_chain(op: Concat, context: Context) -> dict[Value, Value]:
    """Concat(Concat(a, b), c) -> Concat(a, b, c)

    A whole tree goes at once: level by level, each would copy all the inputs so far.
    """
    axis = normalize_axis(op.axis, known_rank(op.out))
    require(any(map(_outer_concat, op.inputs)), "no input is joined on this axis for this op alone")
    outermost = op
    while (outer := _outer_concat(outermost.out)) and outer.parent is op.parent:
        outermost = outer
    with suppress(Miss):  # The target may take only a part of the tree.
        return {outermost.out: runnable(Concat(_leaves(outermost), axis), context).out}
    return {op.out: runnable(Concat(_leaves(op), axis), context).out}


def _outer_concat(x: Value) -> Concat | None:
    """If a Concat makes `x` only for another on the same axis, that other."""
    inner = x.owner
    outer = x.get_user_of_unique_use()
    if not isinstance(inner, Concat) or not isinstance(outer, Concat) or not (axes := rank(x)):
        return None
    return outer if normalize_axis(inner.axis, axes) == normalize_axis(outer.axis, axes) else None


def _leaves(root: Concat) -> list[Value]:
    leaves: list[Value] = []
    waiting = list(reversed(root.inputs))
    while waiting:
        x = waiting.pop()
        if _outer_concat(x):
            waiting += reversed(producer(x, Concat).inputs)
        else:
            leaves.append(x)
    return leaves


def _focus(x: Value) -> NN:
    phases = (0, 0), (1, 0), (0, 1), (1, 1)
    slices = [sliced(x, {2: Cut(row, 4, 2), 3: Cut(column, 4, 2)}) for row, column in phases]
    return Conv(Concat(slices, 1).out, rand(5, 12, 1, 1))


@rule(_focus, (1, 3, 4, 4))
def fuse_focus_slices(op: Concat, context: Context) -> dict[Value, Value]:
    """Concat of the four stride-2 phases of an image -> SpaceToDepth

    Phases in another order are put right in the weights of the Conv that follows.
    """
    slices = [producer(x, Slice, only_use=True) for x in op.inputs]
    require(len(slices) == 4 and known_rank(op.out) == 4, "it does not join four images")
    x = slices[0].x
    require(op.axis in (1, -3) and dtype(x) == F32, "it does not join float32 channels")
    require(all(piece.x is x for piece in slices), "the slices have different sources")
    phases, wanted = [_phase(piece) for piece in slices], list(product((0, 1), repeat=2))
    require(sorted(phases) == wanted, "a phase is missing")
    stacked = runnable(SpaceToDepth(x, 2), context).out
    if phases == wanted:
        return {op.out: stacked}
    conv = op.out.get_user_of_unique_use()
    if not isinstance(conv, Conv) or conv.group != 1 or not conv.w.has_one_use():
        raise Miss("the phases are in another order, and no Conv can make up for it")
    blocks = np.split(known_array(conv.w, "the weight"), 4, axis=1)
    weights = np.concatenate([blocks[phases.index(phase)] for phase in wanted], axis=1)
    return {conv.out: conv.replacing(x=stacked, w=constant(weights)).out}


def _phase(op: Slice) -> tuple[int, ...]:
    """The row and the column from which `op` takes every other pixel."""
    cuts = cuts_of(op)
    require(cuts.keys() == {2, 3}, "a slice does not cut just the rows and the columns")
    starts: list[int] = []
    for axis in (2, 3):
        extent = known_extent(op.x, axis)
        taken = cuts[axis].taken(extent)
        require(taken == range(taken.start, extent, 2), "a slice does not take every other pixel")
        starts.append(taken.start)
    return tuple(starts)
