"""A tile op as plain values. Equal tiles compile to one function."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...dialects import loop
from ...dialects.loop import View
from ...kernels.arrays import DType, Ints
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
    prefetch: int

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
        prefetch=op.prefetch if isinstance(op, loop.MatMul) else 0,
    )
    return tile, [view for _, view in anchors.values()]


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
