"""A tile op as plain values. Equal tiles compile to one function."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...dialects import loop
from ...dialects.loop import View
from ...kernels.arrays import I32, DType, Ints
from ...kernels.scalar import Formula


class Axis(NamedTuple):
    extent: int
    strides: Ints
    """For each operand; 0 if it does not vary along this axis."""


class Operand(NamedTuple):
    dtype: DType
    pointer: int
    """Which of the function's parameters it is reached from."""
    offset: int


@dataclass(frozen=True)
class Tile:
    kind: type[loop.TileOp]
    operands: tuple[Operand, ...]
    first_argument: int
    parallel: tuple[Axis, ...]
    reduction: tuple[Axis, ...]
    formula: Formula
    combiner: str
    accumulator: DType
    prefetch: int = 0
    bits: int = 0
    signed: bool = False
    dot_of: DType | None = None
    """If set, each 32-bit element of the factors holds several of this type."""

    @property
    def unit_axis(self) -> Axis:
        return Axis(1, (0,) * len(self.operands))


def describe_tile(op: loop.TileOp) -> tuple[Tile, list[View]]:
    """The tile, and the views whose starts are its parameters.

    Views that move together through one buffer share a parameter, which saves registers.
    """
    views = [View.of(operand) for operand in op.operands]
    anchors: dict[object, tuple[int, View]] = {}
    operands: list[Operand] = []
    for view in views:
        pointer, anchor = anchors.setdefault((view.buffer, view.steps), (len(anchors), view))
        operands.append(Operand(view.dtype, pointer, view.offset - anchor.offset))
    labels = op.labels([view.rank for view in views])
    labelled = [dict(zip(ids, v.axes, strict=True)) for ids, v in zip(labels, views, strict=True)]
    extents = {label: extent for axes in labelled for label, (extent, _) in axes.items()}
    axes = {
        label: Axis(
            extent, tuple(own[label][1] if label in own and extent > 1 else 0 for own in labelled)
        )
        for label, extent in sorted(extents.items())
    }
    tile = Tile(
        type(op),
        tuple(operands),
        op.first_argument,
        parallel=tuple(axis for label, axis in axes.items() if label >= 0),
        reduction=tuple(axis for label, axis in axes.items() if label < 0),
        formula=op.formula,
        combiner=op.combiner if isinstance(op, loop.Reduce) else "add",
        accumulator=op.accumulator if isinstance(op, loop.Accumulating) else views[0].dtype,
    )
    if isinstance(op, loop.Compressed):
        tile = replace(tile, prefetch=op.prefetch, bits=op.bits, signed=op.signed)
    elif isinstance(op, loop.MatMul):
        tile = replace(_in_words(tile) if op.is_dot_product else tile, prefetch=op.prefetch)
    return tile, [view for _, view in anchors.values()]


def _in_words(tile: Tile) -> Tile:
    """A matmul whose innermost axis lies within 32-bit words, as one on those words."""
    *outer, inner = tile.reduction
    factors, run = (1, 2), inner.extent
    distances = [axis.strides[i] for axis in (*tile.parallel, *outer) for i in factors]
    distances += [tile.operands[i].offset for i in factors]
    if inner.strides[1:3] != (1, 1) or any(distance % run for distance in distances):
        return tile

    def scaled(axes: Iterable[Axis]) -> tuple[Axis, ...]:
        return tuple(
            Axis(n, tuple(s // run if i in factors else s for i, s in enumerate(strides)))
            for n, strides in axes
        )

    operands = tuple(
        Operand(I32, own.pointer, own.offset // run) if i in factors else own
        for i, own in enumerate(tile.operands)
    )
    element = tile.operands[1].dtype
    return replace(
        tile,
        operands=operands,
        parallel=scaled(tile.parallel),
        reduction=scaled(outer),
        dot_of=element,
    )


def merged(axes: Iterable[Axis]) -> list[Axis]:
    """The same positions in the same order, on as few axes as possible."""
    result: list[Axis] = []
    for axis in axes:
        if result and result[-1].strides == tuple(axis.extent * s for s in axis.strides):
            result[-1] = Axis(result[-1].extent * axis.extent, axis.strides)
        elif axis.extent > 1:
            result.append(axis)
    return result


def by_stride(axes: Sequence[Axis], operand: int) -> list[Axis]:
    """`axes` in the order that walks through one operand's memory, merged."""
    return merged(sorted(axes, key=lambda axis: -abs(axis.strides[operand])))
