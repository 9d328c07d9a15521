"""A tile op as plain values. Equal tiles compile to one function."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...dialects import loop
from ...dialects.loop import Axis, Schedule, View, merged
from ...dialects.tensor_types import Value
from ...kernels.arrays import I32, I64, Array, DType
from ...kernels.extents import Extent, Extents, Symbolic, evaluate
from ...kernels.scalar import Formula
from .parameters import Parameters
from .rescaling import in_32_bits


class Operand(NamedTuple):
    number: int
    """Its place among the strides of an axis."""
    dtype: DType
    pointer: int
    """Which of the function's pointers it is reached from."""
    offset: Extent

    def stride(self, axis: Axis) -> Extent:
        return axis.strides[self.number]


@dataclass(frozen=True)
class Tile:
    kind: type[loop.TileOp]
    outs: tuple[Operand, ...]
    ins: tuple[Operand, ...]
    extras: tuple[Operand, ...]
    parallel: tuple[Axis, ...]
    """In the schedule's order. A product's columns are the last."""
    reduction: tuple[Axis, ...]
    formula: Formula
    schedule: Schedule
    prefetch: Extent
    """The schedule's, which may be a parameter here."""
    combiner: str
    accumulator: DType
    bits: int = 0
    signed: bool = False
    dot_of: DType | None = None
    """If set, each element of the factors, a word of 32 or 64 bits, holds several of this type."""
    run: int = 0
    """If set, each term of a sum is the dot product of this many neighbours of the factors."""

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.outs + self.ins + self.extras

    @property
    def unit_axis(self) -> Axis:
        return Axis(1, (0,) * len(self.operands))

    @property
    def is_repeatable(self) -> bool:
        """Whether computing a position twice is harmless: it is, unless done in place."""
        written = {out.pointer for out in self.outs}
        return all(read.pointer not in written for read in self.ins + self.extras)


def describe_tile(op: loop.TileOp) -> tuple[Tile, list[View], Extents]:
    """The tile, the views whose starts are its pointers, and what its parameters stand for.

    Views that move together through one buffer share a pointer, which saves registers.
    """
    anchors: dict[object, tuple[int, View]] = {}
    operands: list[Operand] = []
    for number, view in enumerate(map(View.of, op.operands)):
        pointer, anchor = anchors.setdefault((view.buffer, view.steps), (len(anchors), view))
        operands.append(Operand(number, view.dtype, pointer, view.offset - anchor.offset))
    parallel, reduction = op.axes()
    order = op.schedule.order or range(len(parallel))
    if isinstance(op, loop.Product):
        order = sorted(order, key=lambda axis: axis == len(parallel) - 1)
    first_extra = len(op.outs) + len(op.ins)
    tile = Tile(
        type(op),
        outs=tuple(operands[: len(op.outs)]),
        ins=tuple(operands[len(op.outs) : first_extra]),
        extras=tuple(operands[first_extra:]),
        parallel=tuple(parallel[axis] for axis in order),
        reduction=tuple(reduction),
        formula=in_32_bits(op.formula, lambda: [*map(_known_values, op.arguments)]),
        schedule=replace(op.schedule, tile=(), order=(), prefetch=0),
        prefetch=op.schedule.prefetch,
        combiner=op.combiner if isinstance(op, loop.Reduce) else "add",
        accumulator=op.accumulator if isinstance(op, loop.Accumulating) else operands[0].dtype,
    )
    if isinstance(op, loop.Compressed):
        tile = replace(tile, bits=op.bits, signed=op.signed)
    elif op.schedule.across:
        tile = _in_runs(tile)
    elif isinstance(op, loop.MatMul) and op.is_dot_product:
        tile = _in_words(tile)
    parameters = Parameters()
    views = [view for _, view in anchors.values()]
    return _with_parameters(tile, parameters), views, parameters.arguments


def _with_parameters(tile: Tile, parameters: Parameters) -> Tile:
    """Axes are merged first, since that takes their formulas."""

    def axes(given: Iterable[Axis]) -> tuple[Axis, ...]:
        return tuple(
            Axis(parameters.of(n), (*map(parameters.of, strides),)) for n, strides in given
        )

    def operands(given: Iterable[Operand]) -> tuple[Operand, ...]:
        return tuple(own._replace(offset=parameters.of(own.offset)) for own in given)

    columns = tile.parallel[-1:] if issubclass(tile.kind, loop.Product) else ()
    leading = merged(tile.parallel[: len(tile.parallel) - len(columns)])
    if tile.kind is loop.MatMul and any(isinstance(axis.extent, Symbolic) for axis in leading):
        return _general_product(tile, leading, axes(columns), parameters)
    keeps_axes = issubclass(tile.kind, loop.Compressed)
    return replace(
        tile,
        parallel=axes([*leading, *columns]),
        reduction=axes(tile.reduction if keeps_axes else merged(tile.reduction)),
        outs=operands(tile.outs),
        ins=operands(tile.ins),
        extras=operands(tile.extras),
    )


def _general_product(
    tile: Tile, leading: list[Axis], columns: tuple[Axis, ...], parameters: Parameters
) -> Tile:
    """Open rows take code for several heights, so it is written for any depth and strides too."""

    def number(given: Extent) -> Extent:
        return given if given in (0, 1) else parameters.new(given)

    def outer(axis: Axis) -> Axis:
        return Axis(number(axis.extent), (*map(number, axis.strides),))

    def operands(given: Iterable[Operand]) -> tuple[Operand, ...]:
        return tuple(own._replace(offset=number(own.offset)) for own in given)

    *taps, (depth, strides) = merged(tile.reduction) or [tile.unit_axis]
    unroll = tile.schedule.unroll or 1
    depth = (
        unroll * parameters.new(depth // unroll) if depth % unroll == 0 else parameters.of(depth)
    )
    rows = [
        outer(axis)
        if isinstance(axis.extent, Symbolic)
        else Axis(axis.extent, (*map(number, axis.strides),))
        for axis in leading
    ]
    return replace(
        tile,
        parallel=(*rows, *columns),
        reduction=(*map(outer, taps), Axis(depth, (*map(parameters.of, strides),))),
        outs=operands(tile.outs),
        ins=operands(tile.ins),
        extras=operands(tile.extras),
        prefetch=number(tile.prefetch),
    )


def _in_runs(tile: Tile) -> Tile:
    """A matmul without its innermost axis, if that lies in one piece."""
    *outer, inner = tile.reduction
    if any(factor.stride(inner) != 1 for factor in tile.ins):
        return tile
    return replace(tile, reduction=tuple(outer), run=evaluate(inner.extent, {}))


def _known_values(operand: Value | None) -> Array | None:
    """All that a view of a constant may hold."""
    source = None if operand is None else View.of(operand).buffer.owner
    return source.value.data if isinstance(source, loop.Constant) else None


def _in_words(tile: Tile) -> Tile:
    """A matmul whose innermost axis lies within words, as one on those words."""
    *outer, inner = tile.reduction
    run = inner.extent
    distances = [factor.stride(axis) for axis in (*tile.parallel, *outer) for factor in tile.ins]
    distances += [factor.offset for factor in tile.ins]
    if any(factor.stride(inner) != 1 for factor in tile.ins) or any(d % run for d in distances):
        return tile
    word = I64 if run == 8 else I32
    factors = {factor.number for factor in tile.ins}

    def scaled(axes: Iterable[Axis]) -> tuple[Axis, ...]:
        return tuple(
            Axis(n, tuple(s // run if i in factors else s for i, s in enumerate(strides)))
            for n, strides in axes
        )

    return replace(
        tile,
        ins=tuple(own._replace(dtype=word, offset=own.offset // run) for own in tile.ins),
        parallel=scaled(tile.parallel),
        reduction=scaled(outer),
        dot_of=tile.ins[0].dtype,
    )
