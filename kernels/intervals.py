"""Bounds on the integers in a formula, which prove that its loads stay in range."""

from collections.abc import Callable, Iterator
from itertools import product
from operator import add, mul, sub

import numpy as np

from .arrays import integer_range, is_integer
from .scalar import Formula

_MONOTONIC: dict[str, Callable[..., int]] = {
    "add": add,
    "sub": sub,
    "mul": mul,
    "min": min,
    "max": max,
    "cast": int,
}
"""Primitives whose extremes lie at their arguments' extremes."""


def load_ranges(formula: Formula) -> Iterator[tuple[int, int, int]]:
    """For each `load`: the argument that is its table, and its least and greatest distance."""
    bounds: dict[int, tuple[int, int]] = {}
    for at, (primitive, dtype, args, literal) in enumerate(formula.instructions):
        if primitive == "load":
            table = formula.instructions[args[0]].literal
            assert isinstance(table, int)
            yield table, *bounds[args[1]]
        if not is_integer(dtype):
            continue
        bounds[at] = low, high = integer_range(dtype)
        if isinstance(literal, bytes) and not args:
            bounds[at] = (np.frombuffer(literal, dtype).item(),) * 2
        elif primitive in _MONOTONIC and all(arg in bounds for arg in args):
            corners = [_MONOTONIC[primitive](*ends) for ends in product(*(bounds[a] for a in args))]
            if low <= min(corners) and max(corners) <= high:  # Otherwise it may wrap round.
                bounds[at] = min(corners), max(corners)
