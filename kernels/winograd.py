"""Winograd's minimal filtering F(m, 3): m outputs of a 3-tap filter from m + 2 multiplies.

The filter and the data are evaluated as polynomials at 0, at pairs of opposite points and at
infinity, multiplied there, and interpolated back. Each pair shares its even and odd terms.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from .arrays import F32, F64, I16, Array, is_float
from .scalar import Scalar

_PAIRS: dict[int, tuple[float, ...]] = {2: (1,), 4: (0.625, 1.5)}
"""For F(4, 3) these lose about one bit less than the usual 1 and 2."""

INTEGER_GAIN = 4
"""F(2, 3) halves on each axis. Integer filters are doubled instead, which keeps them exact."""


def _times(x: Scalar, factor: float) -> Scalar:
    return x if factor == 1 else x * factor


def transform_data(d: Sequence[Scalar]) -> list[Scalar]:
    """m + 2 neighbouring inputs to m + 2 factors."""
    if len(d) == 4:
        return [d[2] - d[0], d[2] + d[1], d[2] - d[1], d[3] - d[1]]
    a, b = _PAIRS[4]
    ends = [d[i] * (a * a * b * b) + (d[i + 2] * -(a * a + b * b) + d[i + 4]) for i in (0, 1)]
    middle: list[Scalar] = []
    for point, other in ((a, b), (b, a)):
        even, odd = (d[i] * -(other * other) + d[i + 2] for i in (2, 1))
        middle += [odd * point + even, odd * -point + even]
    return [ends[0], *middle, ends[1]]


def transform_products(products: Sequence[Scalar]) -> list[Scalar]:
    """m + 2 products to m outputs."""
    first, *middle, last = products
    pairs = list(zip(_PAIRS[len(middle)], middle[::2], middle[1::2], strict=True))
    outputs: list[Scalar] = []
    for power in range(len(middle)):
        terms = [first] if power == 0 else [last] if power == len(middle) - 1 else []
        terms += [_times(p - n if power % 2 else p + n, point**power) for point, p, n in pairs]
        outputs.append(sum(terms[1:], terms[0]))
    return outputs


def transform_filters(w: Array, outputs: int) -> Array:
    """`w[3, 3, C, O]` to `[m + 2, m + 2, C, O]`."""
    points = [0, *(sign * point for point in _PAIRS[outputs] for sign in (1, -1))]
    rows = [np.array([1, p, p * p], F64) / prod(p - q for q in points if q != p) for p in points]
    matrix = np.array([*rows, [0, 0, 1]]) * (1 if is_float(w.dtype) else 2)
    both = np.kron(matrix, matrix).astype(F32)  # Exact for integers: the sums are small.
    result = both @ w.reshape(9, -1).astype(F32, copy=False)
    shape = (outputs + 2, outputs + 2, *w.shape[2:])
    return result.reshape(shape) if is_float(w.dtype) else result.astype(I16).reshape(shape)
