"""Undoing the shift that rounding gives the mean of a layer's channels."""

from collections.abc import Sequence

import numpy as np

from ..dialects import nn
from ..dialects.modules import in_module, is_inner, members_of
from ..kernels.arrays import F64, Array
from ..rewrites.evaluate import evaluate
from .layers import Layer

_DOUBT = 16
"""The mean of a few values is mostly noise, so the old bias counts as this many of them."""
_STANDARD_ERRORS = 4
"""A shift of this many is half believed. Samples tend to be more alike than real inputs are."""


def corrected_bias(
    layer: Layer, bias: Array, unbiased: Sequence[Array], exact: Sequence[Array]
) -> Array:
    """The bias with which each channel has its float mean, where the activation lets it through.

    Errors below a Relu's threshold are unlike those above it, and undoing them does great harm.
    """
    op = layer.op
    users = [use.operation for use in op.out.uses]
    if not is_inner(op.out) and any(isinstance(user, nn.Add) and in_module(user) for user in users):
        return bias  # What gets through depends on the other operand too.
    errors = np.zeros((len(exact), len(bias)))
    counts = np.zeros_like(errors)
    for i, (ours, theirs) in enumerate(zip(unbiased, exact, strict=True)):
        if ours.shape == theirs.shape:
            weight = np.square(_slope(op, theirs))
            others = tuple(np.delete(np.arange(ours.ndim), layer.channel_axis))
            counts[i] = weight.sum(axis=others, dtype=F64)
            errors[i] = (weight * (theirs - ours)).sum(axis=others, dtype=F64) - counts[i] * bias
    return bias + _agreed_mean(errors, counts)


def _agreed_mean(sums: Array, counts: Array) -> Array:
    """From `[sample, channel]`. What the samples disagree on would not hold for the next one."""
    count = counts.sum(axis=0) + _DOUBT
    mean = sums.sum(axis=0) / count
    variance = np.square(sums - counts * mean).sum(axis=0) / count**2
    return mean**3 / (mean**2 + _STANDARD_ERRORS**2 * variance + np.finfo(F64).tiny)


def _slope(op: nn.NN, y: Array) -> Array:
    """Of the rest of the module of `op`, at its results `y`."""
    nudge = 1e-3 * float(np.abs(y).max(initial=0)) or 1.0
    last = members_of(op)[-1].results[0]
    (here,), (nearby,) = (evaluate([last], {op.out: at}) for at in (y, y + nudge))
    return (nearby - here) / nudge if here.shape == y.shape else np.ones_like(y)
