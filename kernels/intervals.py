"""Interval arithmetic on the primitives of formulas."""

from collections.abc import Callable, Iterator
from itertools import product
from operator import add, mul, sub
from typing import TypeAlias

import numpy as np

from .arrays import DType, integer_range, is_integer
from .scalar import Formula

Interval: TypeAlias = tuple[int, int]
"""The least and the greatest value."""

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


def load_ranges(formula: Formula) -> Iterator[tuple[int, int, int]]:
    """For each `load`: the argument that is its table, and its least and greatest distance."""
    known: dict[int, Interval] = {}
    for at, (primitive, dtype, args, literal) in enumerate(formula.instructions):
        if primitive == "load":
            table = formula.instructions[args[0]].literal
            assert isinstance(table, int)
            yield table, *known[args[1]]
        if not is_integer(dtype):
            continue
        if isinstance(literal, bytes) and not args:
            known[at] = (np.frombuffer(literal, dtype).item(),) * 2
        elif primitive in _MONOTONIC and all(arg in known for arg in args):
            known[at] = wrapped(unwrapped(primitive, *(known[arg] for arg in args)), dtype)
        else:
            known[at] = integer_range(dtype)
