"""Ops that only move elements, as TOSA operators."""

from itertools import accumulate, groupby
from math import prod

import numpy as np
from xdsl.ir import Operation

from ...dialects import nn, npu
from ...dialects.tensor_types import dtype, extents
from ...kernels.arrays import I32, Array, Ints
from .builder import Builder, Inexpressible, held, known, require, with_extent
from .schema import NEAREST, PROPAGATE_NAN, Op, Tensor, Type

_MAX_PIECES = 64


def write_movement(builder: Builder, op: Operation) -> list[Tensor]:
    shape = extents(op.results[0])
    match op:
        case nn.Reshaping():
            return [builder.reshape(builder.tensor(op.x), shape)]
        case nn.Transpose():
            return [transpose(builder, builder.tensor(op.x), op.order(len(shape)))]
        case nn.Concat():
            return [builder.concat([*map(builder.tensor, op.inputs)], op.axis % len(shape))]
        case nn.Split():
            x, axis = builder.tensor(op.x), op.axis % len(shape)
            sizes = [extents(piece)[axis] for piece in op.results]
            starts = accumulate(sizes, initial=0)
            return [builder.slice(x, axis, *cut) for cut in zip(starts, sizes, strict=False)]
        case nn.Slice():
            return [_slice(builder, op)]
        case nn.Pad():
            return [_pad(builder, op)]
        case _:
            raise Inexpressible(f"no operator stands for {op.name}")


def transpose(builder: Builder, x: Tensor, order: Ints) -> Tensor:
    return builder.add(Op.TRANSPOSE, [x], [x.shape[axis] for axis in order], order)


def _slice(builder: Builder, op: nn.Slice) -> Tensor:
    ranges = op.ranges
    if ranges is None or any(cut.step < 0 for cut in ranges):
        raise Inexpressible("a slice has constant bounds and steps forward")
    spans = [cut[-1] - cut.start + 1 if cut else 0 for cut in ranges]
    x = builder.crop(builder.tensor(op.x), [cut.start for cut in ranges], spans)
    for axis, cut in enumerate(ranges):
        if cut.step > 1:
            x = _every_nth(builder, x, axis, cut.step)
    return x


def _every_nth(builder: Builder, x: Tensor, axis: int, step: int) -> Tensor:
    """SLICE has no steps, so the axis is folded into rows of which the first cells are kept."""
    widths = [(0, -extent % step if i == axis else 0) for i, extent in enumerate(x.shape)]
    x = builder.pad(x, widths, 0)
    count, cell = x.shape[axis] // step, prod(x.shape[axis + 1 :])
    rows = builder.reshape(x, (prod(x.shape[:axis]), count, step * cell))
    return builder.reshape(builder.slice(rows, 2, 0, cell), with_extent(x.shape, axis, count))


def _pad(builder: Builder, op: nn.Pad) -> Tensor:
    widths = op.widths
    if widths is None or op.mode != "constant" or min(map(min, widths), default=0) < 0:
        raise Inexpressible("padding adds a known number of constant cells")
    fill = 0 if op.constant_value is None else known(op.constant_value, "the padding").item()
    return builder.pad(builder.tensor(op.x), widths, held(fill, dtype(op.x)))


def gather(builder: Builder, op: npu.Gather) -> Tensor:
    """Regular indices become a resize, or slices and a concat, which need no gather unit."""
    x, axis = builder.tensor(op.x), op.axis
    if op.route == "lookup":
        return _looked_up(builder, op)
    if factor := _repeats(op):
        return _upsampled(builder, op, factor) or _repeated(builder, x, axis, factor)
    indices = known(op.indices, "the indices").reshape(-1) % x.shape[axis]
    # The taps of an interpolation repeat most cells, as a nearest resize does.
    factors = 1, min(max(len(indices) // x.shape[axis], 1), _MAX_PIECES)
    factor, runs = min(((n, _runs(indices, n)) for n in factors), key=lambda plan: len(plan[1]))
    require(len(runs) <= _MAX_PIECES, f"a gather takes at most {_MAX_PIECES} runs of cells")
    x = _repeated(builder, x, axis, factor) if factor > 1 else x
    pieces = [builder.slice(x, axis, *run) for run in runs]
    return builder.reshape(builder.concat(pieces, axis), extents(op.out))


def _looked_up(builder: Builder, op: npu.Gather) -> Tensor:
    x = builder.tensor(op.x)
    batch, extent, cell = prod(x.shape[: op.axis]), x.shape[op.axis], prod(x.shape[op.axis + 1 :])
    count = prod(extents(op.indices))
    if (fixed := nn.constant_value(op.indices)) is not None:
        indices = builder.constant(np.tile(fixed.reshape(-1) % extent, (batch, 1)).astype(I32))
    else:
        given = builder.reshape(builder.tensor(op.indices), (1, count))
        indices = builder.broadcast(_from_the_start(builder, given, extent), (batch, count))
    values = builder.reshape(x, (batch, extent, cell))
    picked = builder.add(Op.GATHER, [values, indices], (batch, count, cell))
    return builder.reshape(picked, extents(op.out))


def _from_the_start(builder: Builder, indices: Tensor, extent: int) -> Tensor:
    """`indices`, with `extent` added to those that count from the end."""

    def by(op: Op, x: Tensor, number: int, *fields: int) -> Tensor:
        shift = [builder.number(0, Type.INT8)] if op == Op.MUL else []
        operand = builder.constant(np.full((1, 1), number, I32))
        return builder.add(op, [x, operand, *shift], x.shape, *fields)

    minus_one = by(Op.MAXIMUM, by(Op.MINIMUM, indices, 0, PROPAGATE_NAN), -1, PROPAGATE_NAN)
    return builder.add(Op.SUB, [indices, by(Op.MUL, minus_one, extent)], indices.shape)


def _runs(indices: Array, factor: int) -> list[tuple[int, int]]:
    """Starts and sizes of slices that give `indices`, once each cell is there `factor` times."""
    runs: list[tuple[int, int]] = []
    for index, alike in groupby(indices.tolist()):
        left, first = len(list(alike)), index * factor
        while left:
            size = min(left, factor)
            if runs and sum(runs[-1]) == first:
                runs[-1] = runs[-1][0], runs[-1][1] + size
            else:
                runs.append((first + factor - size, size))  # So that the next cell can follow.
            left -= size
    return runs


def _repeats(op: npu.Gather) -> int:
    """How often `op` repeats each cell in place; 0 if it does something else."""
    indices, extent = known(op.indices, "the indices"), extents(op.x)[op.axis]
    factor = indices.size // extent
    return factor if np.array_equal(indices, np.arange(extent).repeat(factor)) else 0


def _repeated(builder: Builder, x: Tensor, axis: int, factor: int) -> Tensor:
    cells = builder.reshape(x, (prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :])))
    shape = with_extent(x.shape, axis, x.shape[axis] * factor)
    return builder.reshape(builder.concat([cells] * factor, 2), shape)


def _upsampled(builder: Builder, op: npu.Gather, factor: int) -> Tensor | None:
    """One RESIZE, if `op` and the gather before it enlarge both axes of one image alike."""
    first = op.x.owner
    if not isinstance(first, npu.Gather) or len(first.epilogue.ops) > 1:
        return None
    x = builder.tensors.get(first.x)
    if x is None or x.type != Type.INT8 or x.shape[:-3] != (1,) or factor not in (2, 4, 8):
        return None
    if {first.axis, op.axis} != {1, 2} or nn.constant_value(first.indices) is None:
        return None
    if _repeats(first) != factor:
        return None
    # Cell centres lie at odd multiples of 1 / (2 * factor).
    scale, offset, border = (2 * factor, 2) * 2, (1 - factor,) * 2, (factor - 1,) * 2
    geometry = map(builder.shape, (scale, offset, border))
    return builder.add(Op.RESIZE, [x, *geometry], extents(op.out), NEAREST)
