"""Rounding a layer's weights so that their errors cancel on the inputs that it really gets."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..kernels.arrays import F32, F64, I8, Array

Nearest: TypeAlias = Callable[[Array, Array], Array]
"""From `columns[group]` and `wanted[group, output]`, the nearest values that they can hold."""

LARGEST_CODE = 127
LARGEST_REDUCED_CODE = 64
"""Two products of this with 255 still add up within an int16."""
LARGEST_BIAS = 2**30
DAMPING = 0.01
"""How much the weights' own errors count, beside those of the products."""
_WIDEST = 1152
"""Deeper layers are rounded in independent stretches, since the cost is cubic in the depth."""
_BATCH = 48
_SHALLOW = 32
_COARSENINGS = np.linspace(1, 1.2, 24, dtype=F32)
"""Few weights cannot cancel each other's errors, but some scale happens to suit them all."""


def nearest_codes(steps: Array, largest: int = LARGEST_CODE) -> Array:
    return np.rint(steps).clip(-largest, largest).astype(I8)


def compensated_codes(
    steps: Array, rows: Array, largest: int = LARGEST_CODE
) -> tuple[Array, Array]:
    """Codes near `steps[group, output, depth]` whose products with `rows` are nearest to its own.

    Columns are rounded in turn, and each takes up what it can of the errors so far, as in GPTQ.
    Also returns how many steps a code is worth, as `[group, output, 1]`.
    """

    def whole(columns: Array, wanted: Array) -> Array:
        return nearest_codes(wanted, largest)

    if steps.shape[-1] <= _SHALLOW:
        codes, coarsening = _round_at_best_scale(steps, _moments(rows), whole)
        return codes.astype(I8), coarsening
    return compensated(steps, rows, whole).astype(I8), np.ones_like(steps[..., :1])


def compensated(weights: Array, rows: Array, nearest: Nearest, damping: float = DAMPING) -> Array:
    """`weights[group, output, depth]`, rounded by `nearest` so that errors cancel on `rows`."""
    depth = weights.shape[-1]
    rounded = np.empty(weights.shape, F32)
    for columns in np.array_split(np.arange(depth, dtype=np.int64), -(-depth // _WIDEST)):
        stretch = np.s_[..., columns[0] : columns[-1] + 1]
        moments = _moments(rows[stretch], damping)
        rounded[stretch] = _round_in_turn(weights[stretch], moments, nearest, columns[0])
    return rounded


def _round_at_best_scale(steps: Array, moments: Array, nearest: Nearest) -> tuple[Array, Array]:
    groups, _, depth = steps.shape
    tries = steps[:, :, None] / _COARSENINGS[:, None]
    codes = _round_in_turn(tries.reshape(groups, -1, depth), moments, nearest).reshape(tries.shape)
    errors = (codes - tries) * _COARSENINGS[:, None]
    best = (errors @ moments[:, None] * errors).sum(axis=-1).argmin(axis=-1, keepdims=True)
    return np.take_along_axis(codes, best[..., None], axis=2)[:, :, 0], _COARSENINGS[best]


def _moments(rows: Array, damping: float = DAMPING) -> Array:
    """`rows.T @ rows`, trusted the less off its diagonal the fewer rows there are per column."""
    count, depth = rows.shape[1:]
    moments = (rows.swapaxes(1, 2) @ rows).astype(F64)
    energy = np.einsum("gii->gi", moments)  # A view.
    mean = energy.mean(axis=1, keepdims=True)
    energy += damping * mean + 0.25 * depth / max(count, 1) * (energy + mean) / 2 + 1e-30
    return moments


def _round_in_turn(steps: Array, moments: Array, nearest: Nearest, first: int = 0) -> Array:
    """The columns with the strongest inputs go first, while most are left to make up for them."""
    order = np.argsort(np.einsum("gii->gi", moments), kind="stable")[:, None]
    moments = np.take_along_axis(np.take_along_axis(moments, order, 2), order.swapaxes(1, 2), 1)
    places = first + order[:, 0]
    codes = _round_from_last(np.take_along_axis(steps, order, 2), moments, nearest, places)
    return np.take_along_axis(codes, np.argsort(order), 2)


def _round_from_last(steps: Array, moments: Array, nearest: Nearest, places: Array) -> Array:
    # With moments = L @ L.T the loss is |errors @ L|², whose column j has only errors from j on.
    lower = np.linalg.cholesky(moments)
    feedback = (lower / np.einsum("gii->gi", lower)[:, None]).swapaxes(1, 2).astype(F32, order="C")
    columns = steps.swapaxes(1, 2).astype(F32, order="C")
    codes, errors = np.empty_like(columns), np.zeros_like(columns)
    for end in range(columns.shape[1], 0, -_BATCH):
        start = max(end - _BATCH, 0)
        wanted = columns[:, start:end] + feedback[:, start:end, end:] @ errors[:, end:]
        for j in reversed(range(start, end)):
            recent = feedback[:, j : j + 1, j + 1 : end] @ errors[:, j + 1 : end]
            codes[:, j] = nearest(places[:, j], wanted[:, j - start] + recent[:, 0])
            errors[:, j] = columns[:, j] - codes[:, j]
    return codes.swapaxes(1, 2)
