"""Storing what a fold has computed. A rule declines if the element type cannot hold it."""

import numpy as np
from numpy.typing import ArrayLike

from ..dialects.nn import constant
from ..dialects.tensor_types import Value, dtype
from ..kernels.arrays import F16, F64, Array, DType, is_float, number_info, widen
from .matching import require

_SUBNORMAL_REACH = 8
"""A number this many times below the smallest normal one has lost three bits, which is let pass."""


def addend_like(partner: Value, exact: ArrayLike) -> Value:
    """A constant to add to `partner`. It may underflow, since the sum is no finer than it is."""
    return constant(_rounded(np.asarray(exact, F64), dtype(partner)))


def factor_like(partner: Value, exact: ArrayLike) -> Value:
    """A constant to multiply `partner` by."""
    factor = np.asarray(exact, F64)
    _require_digits(np.abs(factor), dtype(partner))
    return constant(_rounded(factor, dtype(partner)))


def scaled_weights(weights: Array, scale: Array) -> Value:
    """`weights * scale`. The weights that share a scale are judged by the largest of them."""
    require(np.isfinite(scale).all(), "the scale is not finite")
    scale = scale.reshape((1,) * (weights.ndim - scale.ndim) + scale.shape)
    shared = tuple(axis for axis, extent in enumerate(scale.shape) if extent == 1)
    with np.errstate(all="ignore"):
        peaks = np.abs(widen(weights)).max(shared, keepdims=True, initial=0) * np.abs(scale)
        _rounded(peaks, weights.dtype)
        # Trained networks have dead channels. Only in float16 can a live one be this small.
        judged = peaks[np.abs(scale) != 1] if weights.dtype == F16 else peaks.max(initial=0)
        _require_digits(np.asarray(judged), weights.dtype)
        # With `out`, NumPy widens only a small buffer at a time.
        scaled = np.multiply(weights, scale, np.empty_like(weights), dtype=F64, casting="unsafe")
    return constant(scaled)


def _rounded(exact: Array, element: DType) -> Array:
    with np.errstate(all="ignore"):
        rounded = exact.astype(element)
    overflows = np.isfinite(exact) & ~np.isfinite(rounded.astype(F64))
    require(not overflows.any(), "the folded constants would overflow")
    return rounded


def _require_digits(magnitudes: Array, element: DType) -> None:
    if is_float(element):
        least = 2.0 ** int(number_info(element).minexp) / _SUBNORMAL_REACH
        underflows = (magnitudes > 0) & (magnitudes < least)
        require(not underflows.any(), "the folded constants would underflow")
