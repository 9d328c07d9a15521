"""How far a tensor is from its float self."""

from collections.abc import Iterable
from math import log10

import numpy as np

from ..kernels.arrays import F32, F64, Array

_CEILING = 200.0
"""Stands for no error at all, which JSON could not spell."""


def decibels(got: Iterable[Array], exact: Iterable[Array]) -> float:
    """The signal-to-noise ratio over all samples. A result of the wrong shape is all noise."""
    signal = noise = 0.0
    for ours, theirs in zip(got, exact, strict=True):
        ours = ours if ours.shape == theirs.shape else np.zeros_like(theirs)
        if not (finite := np.isfinite(theirs)).all():
            ours, theirs = ours[finite], theirs[finite]
        signal += _energy(theirs)
        noise += _energy(np.subtract(ours, theirs, dtype=np.result_type(theirs, F32)))
    if noise == 0:
        return _CEILING
    ratio = signal / noise
    return min(10 * log10(ratio), _CEILING) if ratio > 0 else -_CEILING


def _energy(x: Array) -> float:
    return float(np.square(x, dtype=F64).sum())
