"""A scale and a shift per channel: reading them from an op, and folding them into weights."""

from dataclasses import dataclass

import numpy as np

from ...dialects.nn import Add, BatchNorm, Div, Mul, Sub
from ...dialects.tensor_types import Value
from ...kernels.arrays import F64, Array
from ..matching import known_array, require
from ..representable import addend_like, scaled_weights

_MAX_COPIED_BYTES = 4096
"""A larger weight that is shared, such as a tied embedding, is never held twice."""


@dataclass(frozen=True)
class Channels:
    """Where the channels of a result lie."""

    count: int
    axis: int
    rank: int

    def vector(self, array: Array, what: str) -> Array:
        """What `array` gives each channel when it is broadcast against the result, in float64."""
        require(array.ndim <= self.rank, f"{what} has more axes than the result")
        dims = (1,) * (self.rank - array.ndim) + array.shape
        require(
            array.size == dims[self.axis] and array.size in (1, self.count),
            f"{what} does not vary along the output channels alone",
        )
        return np.broadcast_to(array.astype(F64).ravel(), self.count)


@dataclass(frozen=True)
class Affine:
    """`y * scale + shift`, each a float64 vector over the channels, or absent."""

    scale: Array | None = None
    shift: Array | None = None

    def fold_weights(self, weights: Value, axis: int) -> Value:
        """`weights`, whose output channels lie along `axis`, scaled."""
        if self.scale is None:
            return weights
        rank = known_array(weights, "the weight").ndim
        return _scaled(weights, self.scale.reshape(-1, *[1] * (rank - axis - 1)))

    def fold_bias(self, bias: Array | None, like: Value) -> Value | None:
        """`bias`, scaled and shifted, with the element type of `like`."""
        with np.errstate(all="ignore"):
            if bias is not None and self.scale is not None:
                bias = bias * self.scale
            if self.shift is not None:
                bias = self.shift if bias is None else bias + self.shift
        return None if bias is None else addend_like(like, bias)


def scale_grouped(weights: Value, scale: Array, groups: int) -> Value:
    """`weights[M, C / groups, ...]` scaled along C, of which each group of M has its own part."""
    array = known_array(weights, "the weight")
    rows = np.repeat(scale.reshape(groups, -1), len(array) // groups, axis=0)
    return _scaled(weights, rows.reshape(*rows.shape, *[1] * (array.ndim - 2)))


def _scaled(weights: Value, scale: Array) -> Value:
    array = known_array(weights, "the weight")
    cheap = array.ndim < 2 or array.nbytes <= _MAX_COPIED_BYTES
    require(cheap or weights.has_one_use(), "the weight is shared, and too large to copy")
    return scaled_weights(array, scale)


def affine_of(op: BatchNorm | Add | Sub | Mul | Div, channels: Channels) -> Affine:
    """What `op` does to its first operand."""
    if isinstance(op, BatchNorm):
        return normalization_of(op, channels)
    return shift_of(op, channels) if isinstance(op, Add | Sub) else scale_of(op, channels)


def shift_of(op: Add | Sub, channels: Channels) -> Affine:
    """What `op` does to its first operand."""
    shift = channels.vector(_addend(op.b), "the addend")
    return Affine(shift=-shift if isinstance(op, Sub) else shift)


def scale_of(op: Mul | Div, channels: Channels) -> Affine:
    """What `op` does to its first operand."""
    factor = channels.vector(known_array(op.b, "the factor"), "the factor")
    with np.errstate(all="ignore"):
        return Affine(scale=1 / factor if isinstance(op, Div) else factor)


def normalization_of(op: BatchNorm, channels: Channels) -> Affine:
    require(channels.axis == 1, "the normalized axis is not that of the output channels")
    scale, bias, mean, variance = (
        known_array(statistic, "a statistic").astype(F64) for statistic in op.operands[1:]
    )
    require(scale.shape == (channels.count,), "the statistics are not one per output channel")
    with np.errstate(all="ignore"):
        scale = scale / np.sqrt(variance + op.epsilon)
        return Affine(scale, bias - mean * scale)


def _addend(value: Value) -> Array:
    """A constant `c`, or `alpha * c` as an Add with a multiplier is exported."""
    if not isinstance(value.owner, Mul):
        return known_array(value, "the addend")
    factors = [known_array(factor, "the addend") for factor in value.owner.operands]
    return value.owner.evaluate(factors)[0]
