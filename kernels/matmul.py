"""Matrix products."""

from math import prod

import numpy as np

from .arrays import Array


def matmul(a: Array, b: Array) -> Array:
    """`np.matmul`, as one BLAS call where `b` is a plain matrix."""
    if a.ndim > 2 and b.ndim == 2:
        rows = a.reshape(prod(a.shape[:-1]), a.shape[-1])
        return np.matmul(rows, b).reshape(*a.shape[:-1], b.shape[1])
    return np.asarray(np.matmul(a, b))
