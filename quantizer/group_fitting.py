"""Choosing the codes of a matrix for the vectors that it multiplies, where that proves to help."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import F32, F64, Array
from .groups import Groups, anchored_groups, searched_groups
from .rounding import DAMPING

_LONGEST = 8
"""In median lengths. A decoder's first token can be a thousand, and would drown all the others."""
_DOUBT = 16
"""The energy of a few values is mostly noise, so the mean of all counts as this many of them."""


class Encoded(NamedTuple):
    groups: Groups
    codes: Array
    fitted: bool

    @property
    def decoded(self) -> Array:
        return self.groups.decode(self.codes)


def round_plainly(matrix: Array, bits: int, size: int) -> Encoded:
    groups = anchored_groups(matrix, bits, size)
    return Encoded(groups, groups.encode(matrix), fitted=False)


def fit(
    matrix: Array, bits: int, size: int, inputs: Sequence[Array], fitted: int, shared: bool
) -> Encoded:
    """Fit `matrix` to the rows of the first `fitted` of `inputs`, and check it on the rest.

    It is rounded plainly unless the check shows a gain. If it is `shared` with a reader that is no
    product, such as a lookup, its own errors count as much as those of the products.
    """
    plain = round_plainly(matrix, bits, size)
    seen, unseen = _split([_usable(rows) for rows in inputs], fitted)
    if not len(seen) or not len(unseen):
        return plain
    seen, unseen = _tempered(seen), _tempered(unseen)
    own_share = 1.0 if shared else 0.0
    damping = DAMPING + own_share
    energy = np.square(seen).mean(axis=0)
    importance = energy + (damping + _DOUBT / len(seen)) * energy.mean()
    groups = searched_groups(matrix, bits, size, importance)
    ours = Encoded(groups, groups.encode_for(matrix, seen, damping), fitted=True)

    def loss(encoded: Encoded) -> float:
        errors = encoded.decoded - matrix
        own = np.square(unseen).sum() / len(matrix) * np.square(errors).sum(dtype=F64)
        return float(np.square(unseen @ errors).sum(dtype=F64) + own_share * own)

    return min(plain, ours, key=loss)


def _usable(rows: Array) -> Array:
    """Rows of zeros say nothing, and those that overflowed say nothing true."""
    rows = rows.astype(F32, copy=False)
    return rows[np.isfinite(rows).all(axis=1) & rows.any(axis=1)]


def _split(inputs: Sequence[Array], fitted: int) -> list[Array]:
    """Where either kind of sample has no rows, the last quarter of all rows is held out."""
    rows = np.concatenate(inputs)
    count = sum(map(len, inputs[:fitted]))
    return np.split(rows, [count if 0 < count < len(rows) else len(rows) * 3 // 4])


def _tempered(rows: Array) -> Array:
    """Scaled to a median length of 1, and to no more than `_LONGEST`."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=F64))
    divisors = np.maximum(lengths / _LONGEST, np.median(lengths))
    return (rows / divisors[:, np.newaxis]).astype(F32)
