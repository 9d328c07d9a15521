"""Matrix products."""

from math import prod

import numpy as np

from .arrays import Array, is_float


def matmul(a: Array, b: Array) -> Array:
    """`np.matmul`, as one BLAS call where `b` is a plain matrix. Narrow types give 32 bits."""
    if b.itemsize < 4:
        # BLAS has no integer products, but float64 holds any sum of these exactly.
        exact = np.float32 if is_float(b.dtype) else np.float64
        product = matmul(a.astype(exact), b.astype(exact))
        return product if is_float(b.dtype) else product.astype(np.int64).astype(np.int32)
    if a.ndim > 2 and b.ndim == 2:
        rows = a.reshape(prod(a.shape[:-1]), a.shape[-1])
        return np.matmul(rows, b).reshape(*a.shape[:-1], b.shape[1])
    return np.asarray(np.matmul(a, b))
