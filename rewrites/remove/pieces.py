"""Removing cuts and joins that undo each other."""

from itertools import accumulate
from math import prod

import numpy as np

from ...dialects.definition import Values
from ...dialects.nn import (
    NN,
    Concat,
    Gather,
    Relu,
    Reshaping,
    Slice,
    Split,
    Transpose,
    constant,
    constant_value,
    ints,
)
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value, shape
from ...errors import Error
from ...kernels.arrays import I64
from ..evaluate import evaluate
from ..examples import rand
from ..legality import runnable, static_extents
from ..matching import Miss, known_rank, producer, require
from ..pieces import Cut, cut_out, cuts_of, piece_of, sliced
from ..rule import Context, rule
from ..viewing import known_extent, view

_MAX_TRACED = 1 << 18
"""The most elements whose places are followed through views."""


def _empty_input(x: Value) -> NN:
    return Concat([x, rand(3, 0), Relu(x).out], 1)


@rule(_empty_input, (3, 4), exactness="exact")
def remove_trivial_concat(op: Concat | Split) -> Value:
    """Concat(x), Split(x) into one piece -> x; Concat(x, empty, y) -> Concat(x, y)"""
    if isinstance(op, Split):
        require(len(op.results) == 1, "there are several pieces")
        return op.x
    kept = [x for x in op.inputs if not _is_empty_along(x, op.axis)] or op.inputs[:1]
    require(len(kept) == 1 or len(kept) < len(op.inputs), "no input is known to be empty")
    return _joined(list(kept), op.axis)


def _is_empty_along(x: Value, axis: int) -> bool:
    dims = shape(x)
    return dims is not None and dims[normalize_axis(axis, len(dims))] == 0


def _joined(inputs: list[Value], axis: int) -> Value:
    return inputs[0] if len(inputs) == 1 else Concat(inputs, axis).out


def _halves_and_more(x: Value) -> NN:
    first, second = Split(x, ints([2, 2]), axis=1, outputs=2).results
    return Concat([first, second, Relu(second).out], 1)


@rule(_halves_and_more, (3, 4), exactness="exact")
def remove_split_concat(op: Concat) -> Value:
    """Concat(..., consecutive pieces of x, ...) -> Concat(..., x, ...)"""
    axis = normalize_axis(op.axis, known_rank(op.out))
    inputs, merged = op.inputs, list[Value]()
    position = 0
    while position < len(inputs):
        count, value = _merge_leading(inputs, position, axis)
        merged.append(value)
        position += count
    require(len(merged) < len(inputs), "no inputs are consecutive pieces of one tensor")
    return _joined(merged, axis)


def _merge_leading(inputs: Values, position: int, axis: int) -> tuple[int, Value]:
    """How many inputs from `position` on are one stretch of a tensor, and that stretch."""
    value = inputs[position]
    if isinstance(split := value.owner, Split) and value is split.out:
        # All the pieces make the whole, whatever their extents.
        together = tuple(inputs[position : position + len(split.results)]) == tuple(split.results)
        if together and normalize_axis(split.axis, known_rank(value)) == axis:
            return len(split.results), split.x
    if (first := piece_of(value)) is None or first.axis != axis:
        return 1, value
    run, stop = [value], first.stop
    for later in (inputs[index] for index in range(position + 1, len(inputs))):
        piece = piece_of(later)
        if piece is None or piece[:3] != (first.source, axis, stop):
            break
        run.append(later)
        stop = piece.stop
    if (first.start, stop) == (0, known_shape(first.source)[axis]):
        return len(run), first.source
    if len(run) > 1 and all(isinstance(x.owner, Slice) and x.has_one_use() for x in run):
        return len(run), cut_out(first.source, axis, first.start, stop)
    return 1, value


def _inside_second_input(x: Value) -> Value:
    return cut_out(Concat([Relu(x).out, x], 1).out, 1, 5, 7)


@rule(_inside_second_input, (3, 4), exactness="exact")
def remove_slice_of_concat(op: Slice | Split) -> list[Value]:
    """Slice(Concat(a, b)) -> a, or a Slice of it; Split(Concat(a, b)) -> a, b"""
    concat = producer(op.x, Concat)
    rank = known_rank(op.x)
    axis = normalize_axis(concat.axis, rank)
    sizes = [known_extent(x, axis) for x in concat.inputs]
    if isinstance(op, Split):
        require(normalize_axis(op.axis, rank) == axis, "the axes differ")
        require([known_extent(y, axis) for y in op.results] == sizes, "the pieces differ")
        return list(concat.inputs)
    cuts = cuts_of(op)
    require(axis in cuts, "the joined axis is kept whole")
    taken = cuts.pop(axis).taken(sum(sizes))
    for x, size, stop in zip(concat.inputs, sizes, accumulate(sizes), strict=True):
        start = stop - size
        if taken and all(start <= index < stop for index in (taken[0], taken[-1])):
            inside = range(taken.start - start, taken.stop - start, taken.step)
            return [sliced(x, cuts if inside == range(size) else cuts | {axis: Cut.of(inside)})]
    raise Miss("the window does not lie inside one input")


def _has_constant_parameters(op: NN) -> bool:
    return all(constant_value(x) is not None for x in op.operands[1:])


def _last_of_stack(x: Value) -> NN:
    stack = reshape(Concat([x, Relu(x).out], 0).out, 2, 3, 4)
    return Gather(Transpose(stack, perm=(1, 0, 2)).out, constant(-1, I64), axis=1)


@rule(_last_of_stack, (3, 4), exactness="exact")
def remove_pick_of_stack(op: Gather | Slice) -> Value:
    """Gather or Slice(views of Concat(a, b)) -> a view of b, if it takes just that

    So a network that reads only the last step of a sequence does not store the others.
    """
    require(_has_constant_parameters(op), "the pick is not constant")
    stack = op.x
    while isinstance(stack.owner, Reshaping | Transpose):
        require(_has_constant_parameters(stack.owner), "a view's shape is not constant")
        stack = stack.owner.x
    concat = producer(stack, Concat)
    dims = static_extents(stack, slice(None), "the stack")
    require(prod(dims) <= _MAX_TRACED, "the stack is too large to trace")
    axis = normalize_axis(concat.axis, len(dims))
    ends = list(accumulate(known_extent(x, axis) for x in concat.inputs))
    places = np.arange(prod(dims)).reshape(dims)
    try:
        (taken,) = evaluate([op.out], {stack: places})
    except Error as error:  # It is a fault only if it runs.
        raise Miss(str(error)) from error
    for x, own in zip(concat.inputs, np.split(places, ends[:-1], axis), strict=True):
        if np.array_equal(own.reshape(-1), taken.reshape(-1)):
            return view(x, taken.shape)
    raise Miss("it does not take exactly one input")


def _one_piece_used(x: Value) -> Value:
    return Split(x, ints([1, 3]), axis=1, outputs=2).results[1]


@rule(_one_piece_used, (3, 4), exactness="exact")
def remove_unused_pieces(op: Split, context: Context) -> dict[Value, Value]:
    """Split(x) of which one piece is used -> Slice(x)"""
    used = [result for result in op.results if result.first_use is not None]
    require(len(used) == 1, "several pieces are used")
    if (piece := piece_of(used[0])) is None:
        raise Miss("the extents are not static")
    return {used[0]: runnable(producer(cut_out(*piece), Slice), context).out}
