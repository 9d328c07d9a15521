"""Rounding a layer's weights so that their errors cancel on the inputs that it really gets."""

import numpy as np

from ..kernels.arrays import F32, F64, I8, Array

LARGEST_CODE = 127
_WIDEST = 1152
"""Deeper layers are rounded in independent stretches, since the cost is cubic in the depth."""
_BATCH = 48


def nearest_codes(steps: Array) -> Array:
    return np.rint(steps).clip(-LARGEST_CODE, LARGEST_CODE).astype(I8)


def compensated_codes(steps: Array, rows: Array) -> Array:
    """Codes near `steps[group, output, depth]` whose products with `rows` are nearest to its own.

    Columns are rounded in turn, and each takes up what it can of the errors so far, as in GPTQ.
    """
    count = -(-steps.shape[-1] // _WIDEST)
    stretches = zip(np.array_split(steps, count, -1), np.array_split(rows, count, -1), strict=True)
    return np.concatenate([_round_in_turn(w, _moments(x)) for w, x in stretches], axis=-1)


def _moments(rows: Array) -> Array:
    """`rows.T @ rows`, trusted the less off its diagonal the fewer rows there are per column."""
    count, depth = rows.shape[1:]
    moments = (rows.swapaxes(1, 2) @ rows).astype(F64)
    energy = np.einsum("gii->gi", moments)  # A view.
    mean = energy.mean(axis=1, keepdims=True)
    energy += 0.01 * mean + 0.25 * depth / max(count, 1) * (energy + mean) / 2 + 1e-30
    return moments


def _round_in_turn(steps: Array, moments: Array) -> Array:
    # With moments = L @ L.T the loss is |errors @ L|², whose column j has only errors from j on.
    lower = np.linalg.cholesky(moments)
    feedback = (lower / np.einsum("gii->gi", lower)[:, None]).swapaxes(1, 2).astype(F32, order="C")
    columns = steps.swapaxes(1, 2).astype(F32, order="C")
    codes, errors = np.empty(columns.shape, I8), np.zeros_like(columns)
    for end in range(columns.shape[1], 0, -_BATCH):
        start = max(end - _BATCH, 0)
        wanted = columns[:, start:end] + feedback[:, start:end, end:] @ errors[:, end:]
        for j in reversed(range(start, end)):
            recent = feedback[:, j : j + 1, j + 1 : end] @ errors[:, j + 1 : end]
            codes[:, j] = nearest_codes(wanted[:, j - start] + recent[:, 0])
            errors[:, j] = columns[:, j] - codes[:, j]
    return codes.swapaxes(1, 2)
