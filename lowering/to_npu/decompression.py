"""Finding `(codes - zero point) * scale` behind a matrix of weights.

The decompression may be followed by any reshapes and transposes, by a cast from float16 to float32,
and by a slice that trims the last group. They are not run but traced: each axis of the decompressed
tensor is followed to where it ends up in the weight matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TypeAlias

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents, static_shape
from ...kernels.arrays import F16, F32, Ints, is_integer
from ...rewrites.matching import Miss, producer, require

_Axes: TypeAlias = list[list[int]]
"""For each axis of a moved tensor, the original axes that it is made of, bar those of extent 1."""


@dataclass(frozen=True)
class Decompression:
    """The parameters broadcast to the codes, but have one entry a `block` along `blocked_axis`."""

    codes: Value
    scale: Value
    zero_point: Value | None
    blocked_axis: int | None = None
    block: int = 0
    ragged_axis: int | None = None
    """The axis of the codes whose last group is only partly used."""


def _before_cast(value: Value) -> Value:
    source = value.owner
    return source.x if isinstance(source, nn.Cast) and is_integer(dtype(source.x)) else value


def _is_codes(value: Value) -> bool:
    return is_integer(dtype(value)) and dtype(value).itemsize == 1


def _decompression(value: Value) -> Decompression:
    op = producer(value, (quant.Dequantize, nn.Mul))
    require(all(static_shape(x) is not None for x in op.operands), "a shape is not known")
    if isinstance(op, quant.Dequantize):
        if op.block_size > 0 and not op.is_per_tensor:
            return Decompression(op.x, *op.parameters, op.axis % len(extents(op.x)), op.block_size)
        zero_point = None if op.zero_point is None else op.spread(op.zero_point)
        return Decompression(op.x, op.spread(op.scale), zero_point)
    for centred, scale in ((op.a, op.b), (op.b, op.a)):
        offset, zero_point = centred.owner, None
        if isinstance(offset, nn.Sub):
            centred, zero_point = offset.a, _before_cast(offset.b)
        elif isinstance(offset, nn.Add) and (shift := nn.constant_value(offset.b)) is not None:
            centred, zero_point = offset.a, nn.constant(-shift)
        if _is_codes(codes := _before_cast(centred)) and static_shape(codes) == extents(value):
            return Decompression(codes, scale, zero_point)
    raise Miss("the weights are not scaled integers")


def trace(weights: Value) -> tuple[Decompression, _Axes]:
    moves: list[nn.Reshaping | nn.Transpose | nn.Slice] = []
    while isinstance(source := weights.owner, nn.Reshaping | nn.Transpose | nn.Slice | nn.Cast):
        if not isinstance(source, nn.Cast):
            moves.append(source)
        elif (dtype(source.x), dtype(weights)) != (F16, F32):
            break
        weights = source.x
    found, dims = _decompression(weights), extents(weights)
    require(_is_codes(found.codes), f"the codes are {dtype(found.codes).name}")
    axes = [[axis] * (extent > 1) for axis, extent in enumerate(dims)]
    for move in reversed(moves):
        if isinstance(move, nn.Transpose):
            axes = [axes[axis] for axis in move.order(len(axes))]
            continue
        require(found.ragged_axis is None, "the weights are rearranged after a slice")
        if isinstance(move, nn.Slice):
            found = replace(found, ragged_axis=_ragged_axis(move, axes, dims))
        else:
            axes = _regrouped(axes, dims, extents(move.out))
    return found, axes


def _ragged_axis(cut: nn.Slice, axes: _Axes, dims: Ints) -> int:
    """The original axis of which `cut` drops the very end, if that is all that it does."""
    require(cut.ranges == [*map(range, extents(cut.out))], "the weights are sliced")
    lost = [before - after for before, after in zip(extents(cut.x), extents(cut.out), strict=True)]
    shortened = [group[-1] for group, count in zip(axes, lost, strict=True) if count and group]
    require(len(shortened) == 1 and sum(lost) < dims[shortened[0]], "the weights are sliced")
    return shortened[0]


def _regrouped(axes: _Axes, dims: Ints, shape: Sequence[int]) -> _Axes:
    waiting, groups = [axis for group in axes for axis in group], _Axes()
    for extent in shape:
        groups.append([])
        while prod(dims[axis] for axis in groups[-1]) < extent:
            groups[-1].append(waiting.pop(0))
        require(prod(dims[axis] for axis in groups[-1]) == extent, "a reshape splits an axis")
    return groups
