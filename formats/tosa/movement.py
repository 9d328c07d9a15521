"""Ops that only move elements, as TOSA operators."""

from itertools import accumulate, groupby
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import dtype, extents
from ...kernels.arrays import I32, U8, Array, Ints
from .builder import MAX_RESIZED, Builder, Inexpressible, held, known, require, with_extent
from .schema import BILINEAR, NEAREST, PROPAGATE_NAN, Op, Tensor, Type

_MAX_PIECES = 256
"""Each is a step of its own, so more would be slower than the CPU."""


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
        case nn.Tile() | nn.Expand():
            x = builder.tensor(op.x)
            ranked = builder.reshape(x, (1,) * (len(shape) - len(x.shape)) + x.shape)
            return [builder.broadcast(ranked, shape)]
        case nn.Gather() if (index := known(op.indices, "the indices")).size == 1:
            x = builder.tensor(op.x)
            axis = op.axis % len(x.shape)
            require(-x.shape[axis] <= index.item() < x.shape[axis], "an index is in range")
            return [builder.reshape(builder.slice(x, axis, index.item() % x.shape[axis], 1), shape)]
        case quant.Interpolate():
            return [_interpolate(builder, op)]
        case quant.LargestCode():
            *rows, cells = extents(op.x)
            image = builder.reshape(
                builder.tensor(op.x), (1, prod(rows[:-1]), prod(rows[-1:]), cells)
            )
            found = builder.add(
                Op.ARGMAX, [image], image.shape[:3], 3, PROPAGATE_NAN, type=Type.INT32
            )
            return [builder.reshape(found, shape)]
        case _:
            raise Inexpressible(f"no operator stands for {op.name}")


def transpose(builder: Builder, x: Tensor, order: Ints) -> Tensor:
    return builder.add(Op.TRANSPOSE, [x], [x.shape[axis] for axis in order], order)


def _slice(builder: Builder, op: nn.Slice) -> Tensor:
    if op.ranges is None:
        raise Inexpressible("a slice has constant bounds")
    ranges = [cut if cut.step > 0 else cut[::-1] for cut in op.ranges]
    spans = [cut[-1] - cut.start + 1 if cut else 0 for cut in ranges]
    x = builder.crop(builder.tensor(op.x), [cut.start for cut in ranges], spans)
    for axis, cut in enumerate(ranges):
        if len(cut) > 1 and cut.step > 1:
            x = _every_nth(builder, x, axis, cut.step)
        if len(cut) > 1 and op.ranges[axis].step < 0:
            x = _reversed(builder, x, axis)
    return x


def _reversed(builder: Builder, x: Tensor, axis: int) -> Tensor:
    """As the width of an image, which every NPU that reverses at all can reverse."""
    require(x.type != Type.INT32, "only codes are reversed")
    image = builder.reshape(x, (1, prod(x.shape[:axis]), x.shape[axis], prod(x.shape[axis + 1 :])))
    return builder.reshape(builder.add(Op.REVERSE, [image], image.shape, 2), x.shape)


def _interpolate(builder: Builder, op: quant.Interpolate) -> Tensor:
    x = builder.tensor(op.x)
    scale = op.units[0], op.steps[0], op.units[1], op.steps[1]
    geometry = zip(x.shape[1:3], op.sizes, op.units, op.steps, op.offsets, strict=True)
    border = [
        (new - 1) * step + offset - (old - 1) * unit for old, new, unit, step, offset in geometry
    ]
    sums = builder.resize(x, extents(op.out), (scale, op.offsets, border), BILINEAR)
    if dtype(op.x) != U8:
        return sums
    unsigned = builder.constant(np.full((1,) * 4, 128 * prod(op.units), I32))
    return builder.add(Op.ADD, [sums, unsigned], sums.shape)


def _every_nth(builder: Builder, x: Tensor, axis: int, step: int) -> Tensor:
    """SLICE has no steps, so the axis is folded into rows of which the first cells are kept."""
    widths = [(0, -extent % step if i == axis else 0) for i, extent in enumerate(x.shape)]
    x = builder.pad(x, widths, 0)
    count, cell = x.shape[axis] // step, prod(x.shape[axis + 1 :])
    rows = builder.reshape(x, (prod(x.shape[:axis]), count, step * cell))
    return builder.reshape(builder.slice(rows, 2, 0, cell), with_extent(x.shape, axis, count))


def _pad(builder: Builder, op: nn.Pad) -> Tensor:
    widths = op.widths
    if widths is None:
        raise Inexpressible("padding adds a known number of cells")
    x = builder.tensor(op.x)
    kept = [n + sum(min(pad, 0) for pad in pads) for n, pads in zip(x.shape, widths, strict=True)]
    require(min(kept, default=1) > 0, "padding leaves some of the tensor")
    x = builder.crop(x, [max(-before, 0) for before, _ in widths], kept)
    added = [(max(before, 0), max(after, 0)) for before, after in widths]
    if op.mode == "constant":
        fill = 0 if op.constant_value is None else known(op.constant_value, "the padding").item()
        return builder.pad(x, added, held(fill, dtype(op.x)))
    pad: Any = np.pad  # ONNX's modes are NumPy's.
    for axis, width in enumerate(added):
        x = _in_runs(builder, x, axis, pad(np.arange(kept[axis]), width, op.mode))
    return x


def gather(builder: Builder, op: npu.Gather) -> Tensor:
    """Regular indices become a resize, or slices and a concat, which need no gather unit."""
    x, axis = builder.tensor(op.x), op.axis
    if op.route == "lookup":
        return _looked_up(builder, op)
    if factor := _repeats(op):
        return _upsampled(builder, op, factor) or _repeated(builder, x, axis, factor)
    indices = known(op.indices, "the indices").reshape(-1) % x.shape[axis]
    return builder.reshape(_in_runs(builder, x, axis, indices), extents(op.out))


def _in_runs(builder: Builder, x: Tensor, axis: int, indices: Array) -> Tensor:
    # The taps of an interpolation repeat most cells, as a nearest resize does.
    factors = 1, min(max(len(indices) // x.shape[axis], 1), _MAX_PIECES)
    factor, runs = min(((n, _runs(indices, n)) for n in factors), key=lambda plan: len(plan[1]))
    require(len(runs) <= _MAX_PIECES, f"a gather takes at most {_MAX_PIECES} runs of cells")
    x = _repeated(builder, x, axis, factor) if factor > 1 else x
    pieces = [builder.slice(x, axis, *run) for run in runs]
    return builder.concat(pieces, axis)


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
    if _repeats(first) != factor or max(extents(op.out)[1:3]) > MAX_RESIZED:
        return None
    # Cell centres lie at odd multiples of 1 / (2 * factor).
    scale, offset, border = (2 * factor, 2) * 2, (1 - factor,) * 2, (factor - 1,) * 2
    return builder.resize(x, extents(op.out), (scale, offset, border), NEAREST)
