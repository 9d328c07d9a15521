"""The unlike parts of an output, such as boxes and scores. The larger would hide the other's noise.

The graph shows them where a Concat joins them, and the data where one layer writes them all.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from ..dialects import nn
from ..dialects.quant.notes import Part
from ..dialects.tensor_types import Value, type_of
from ..kernels.arrays import F64, Array, Ints, is_float

_UNLIKE = 8
"""Values that are always this many times smaller than others count for 18 dB less."""
_MOST_JOINED = 8
"""A Concat of more is a stack of like things, such as time steps."""


def unlike_parts(y: Value, samples: Sequence[Array]) -> list[Part]:
    """Of `y`, which takes the values `samples`. Empty if it is all of one kind."""
    if len({x.ndim for x in samples}) != 1 or not all(is_float(x.dtype) for x in samples):
        return []
    samples = [x for x in samples if x.size]
    extents = map(set, zip(*(x.shape for x in samples), strict=True))
    axes = [axis for axis, seen in enumerate(extents) if len(seen) == 1 and seen != {1}]
    joined = [part for part in _joined(y) if part.axis in axes]
    found = list(joined)
    for axis in axes:
        if operands := [part for part in joined if part.axis == axis]:
            found += (piece for part in operands for piece in _pieces(part, samples))
        elif not all(_is_distribution(x, axis) for x in samples):
            found += (Part(axis, indices) for indices in _by_magnitude(samples, axis))
    return [part for part in dict.fromkeys(found) if any(part.of(x).any() for x in samples)]


def _pieces(part: Part, samples: Sequence[Array]) -> list[Part]:
    """The unlike parts within one. The scores of a class that never occurs are tiny, but alike."""
    values = list(map(part.of, samples))
    if all(map(_within_unit, values)):
        return []
    groups = _by_magnitude(values, part.axis)
    return [Part(part.axis, tuple(part.indices[i] for i in group)) for group in groups]


def _joined(y: Value) -> list[Part]:
    """The operands of the Concat that `y` comes of, wherever they have been moved since."""
    match op := y.owner:
        case nn.Concat() if 1 < len(op.inputs) <= _MOST_JOINED and (dims := type_of(y).shape):
            axis = op.axis % len(dims)
            extents = [_fixed_dims(x)[axis] if _fixed_dims(x) else 0 for x in op.inputs]
            ends = accumulate(extents if all(extents) else (), initial=0)
            return [Part(axis, tuple(range(*pair))) for pair in pairwise(ends)]
        case nn.Transpose() if dims := type_of(y).shape:
            order = op.order(len(dims))
            return [Part(order.index(part.axis), part.indices) for part in _joined(op.x)]
        case nn.Reshaping():
            return [moved for part in _joined(op.x) for moved in _reshaped(part, op.x, y)]
        case nn.Elementwise():
            whole = (x for x in op.operands if type_of(x).shape == type_of(y).shape)
            return next(map(_joined, whole), list[Part]())
        case _:
            return []


def _fixed_dims(x: Value) -> list[int]:
    """With 0 for one that is open."""
    return [dim if isinstance(dim, int) else 0 for dim in type_of(x).shape or ()]


def _reshaped(part: Part, x: Value, y: Value) -> Iterator[Part]:
    """The part in `y`, if its axis is still one there."""
    before = _fixed_dims(x)[part.axis :]
    after = _fixed_dims(y)
    for axis, extent in enumerate(after):
        if before and extent == before[0] and prod(after[axis:]) == prod(before) > 0:
            yield Part(axis, part.indices)


def _within_unit(x: Array) -> bool:
    return bool(((x >= 0) & (x <= 1)).all())


def _is_distribution(x: Array, axis: int) -> bool:
    """The probabilities of classes are alike, even if the samples are all of one class."""
    return _within_unit(x) and np.allclose(x.sum(axis, dtype=F64), 1, atol=1e-2)


def _by_magnitude(samples: Sequence[Array], axis: int) -> list[Ints]:
    """The indices along `axis`, cut wherever the smaller ones never come near the larger."""
    rows = (np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1) for x in samples)
    finite = (np.where(np.isfinite(x), x, 0) for x in rows)
    levels, filled = np.stack(
        [(np.sqrt(np.square(x, dtype=F64).mean(1)), (x != 0).mean(1)) for x in finite], axis=1
    )
    live = np.flatnonzero(filled.mean(0) > 0.5)  # A channel that a Relu mostly shuts is no part.
    usual = np.median(levels, axis=0)
    order = live[np.argsort(usual[live])]
    peaks = np.maximum.accumulate(levels.max(0)[order])
    cuts = np.flatnonzero(usual[order][1:] > _UNLIKE * peaks[:-1]) + 1
    groups = np.split(order, cuts) if cuts.size else []
    return sorted(tuple(sorted(map(int, group))) for group in groups)
