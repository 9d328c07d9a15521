"""Interval arithmetic on the primitives of formulas."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from operator import add, mul, sub
from typing import NamedTuple, TypeAlias

import numpy as np

from .arrays import DType, integer_range, is_integer
from .scalar import Formula

Interval: TypeAlias = tuple[int, int]
"""The least and the greatest value."""

_MAX_AXES = 8
_MONOTONIC: dict[str, Callable[..., int]] = {
    "add": add,
    "sub": sub,
    "mul": mul,
    "min": min,
    "max": max,
    "cast": int,
}
"""Primitives whose extremes lie at their arguments' extremes."""


def unwrapped(primitive: str, *arguments: Interval) -> Interval:
    """The result of `primitive`, if its type were wide enough."""
    corners = [_MONOTONIC[primitive](*ends) for ends in product(*arguments)]
    return min(corners), max(corners)


def wrapped(interval: Interval, dtype: DType) -> Interval:
    """What is left of `interval` in `dtype`: a value that wraps round may be anything."""
    low, high = integer_range(dtype)
    return interval if low <= interval[0] and interval[1] <= high else (low, high)


class Grid(NamedTuple):
    """The numbers `least + Σ i * stride`, for an `i` below the count of each axis."""

    least: int
    axes: tuple[tuple[int, int], ...]


def load_distances(formula: Formula) -> Iterator[tuple[int, Grid, int | None]]:
    """For each `load`: the argument that is its table, and the distances that it may go.

    Last comes `k`, if the distance is `min(something not negative, argument k)`.
    """
    known: dict[int, Interval] = {}
    grids: dict[int, Grid] = {}
    for at, (primitive, dtype, args, literal) in enumerate(formula.instructions):
        if primitive == "load":
            table = formula.instructions[args[0]].literal
            assert isinstance(table, int)
            yield table, grids[args[1]], _cap(formula, args[1], known)
        if not is_integer(dtype):
            continue
        if isinstance(literal, bytes) and not args:
            known[at] = (np.frombuffer(literal, dtype).item(),) * 2
        elif primitive in _MONOTONIC and all(arg in known for arg in args):
            known[at] = wrapped(unwrapped(primitive, *(known[arg] for arg in args)), dtype)
        else:
            known[at] = integer_range(dtype)
        is_exact = primitive in ("add", "mul") and known[at] != integer_range(dtype)
        grids[at] = _grid(primitive, [grids[arg] for arg in args] if is_exact else [], known[at])


def _grid(primitive: str, args: Sequence[Grid], interval: Interval) -> Grid:
    """A sum of indices times strides leaves gaps, which an interval would cover."""
    low, high = interval
    axes = tuple(axis for arg in args for axis in arg.axes)
    factors = [abs(arg.least) for arg in args if not arg.axes]
    if primitive == "add" and 0 < len(axes) <= _MAX_AXES:
        return Grid(low, axes)
    if primitive == "mul" and factors:
        return Grid(low, tuple((count, stride * factors[0]) for count, stride in axes))
    return Grid(low, ((high - low + 1, 1),) if high > low else ())


def _cap(formula: Formula, distance: int, known: dict[int, Interval]) -> int | None:
    primitive, _, args, _ = formula.instructions[distance]
    if primitive != "min" or known[args[0]][0] < 0:
        return None
    cap = formula.instructions[args[1]].literal
    return cap if isinstance(cap, int) else None
