"""Walking through a tile: positions in all its operands at once, and the loops that move them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

from ...dialects.loop import Axis
from ...kernels.extents import Extent, Symbolic, ceil_div, evaluate, maximum, minimum
from .code import Code, Position
from .llvm import Register
from .tile import Operand, Tile


@dataclass(frozen=True)
class Cursor:
    """For each operand, a pointer and a distance from it that no loop changes."""

    code: Code
    tile: Tile
    pointers: Sequence[Register]
    offsets: Sequence[Extent]

    def moved(
        self,
        axis: Axis,
        position: Position,
        scale: int = 1,
        shared: dict[tuple[int, Extent], Register] | None = None,
    ) -> Cursor:
        if isinstance(position, int | Symbolic):
            pairs = zip(self.offsets, axis.strides, strict=True)
            offsets = [offset + position * scale * stride for offset, stride in pairs]
            return Cursor(self.code, self.tile, self.pointers, offsets)
        shared = {} if shared is None else shared
        pointers: list[Register] = []
        for pointer, operand in zip(self.pointers, self.tile.operands, strict=True):
            stride = operand.stride(axis)
            key = id(pointer), stride * operand.dtype.itemsize
            if stride and key not in shared:
                distance = self.code.scaled(position, stride * scale)
                shared[key] = self.code.address(pointer, distance, operand.dtype)
            pointers.append(shared[key] if stride else pointer)
        return Cursor(self.code, self.tile, pointers, self.offsets)

    def key(self, operand: Operand) -> tuple[int, Extent]:
        """Equal for cursors at which `operand` has the same address."""
        return id(self.pointers[operand.number]), self.offsets[operand.number]

    def address(self, operand: Operand) -> Register:
        number = operand.number
        return self.code.address(self.pointers[number], self.offsets[number], operand.dtype)

    def load(self, operand: Operand, along: Axis, lanes: int) -> Register:
        return self.code.load(self.address(operand), operand.dtype, lanes, operand.stride(along))

    def store(self, operand: Operand, value: Register, along: Axis, lanes: int) -> None:
        self.code.store(value, self.address(operand), operand.dtype, lanes, operand.stride(along))

    def nest(self, axes: Sequence[Axis], carried: list[Register] | None = None) -> Iterator[Cursor]:
        """Yield once, inside loops over all of `axes`."""
        if not axes:
            yield self
            return
        with self.code.loop(axes[0].extent, carried) as position:
            yield from self.moved(axes[0], position).nest(axes[1:], carried)

    def blocks(
        self, axis: Axis, size: int, carried: list[Register] | None = None
    ) -> Iterator[tuple[Cursor, int]]:
        """Yield inside a loop over blocks of `size` along `axis`, then again for what is left."""
        for start, count, own_size in runs_of(axis.extent, size):
            with self.code.loop(count, carried) as position:
                yield self.moved(axis, start).moved(axis, position, own_size), own_size

    def output_blocks(self, axis: Axis, *sizes: int) -> Iterator[tuple[Cursor, int]]:
        """The same along an output's axis. Where it is open, the last block backs up to fit.

        An open axis takes the first of `sizes` that it is long enough for, or else ones.
        """
        code, extent = self.code, axis.extent
        if isinstance(extent % sizes[0], int) or not self.tile.is_repeatable:
            yield from self.blocks(axis, sizes[0])
            return
        is_done: Extent = 0
        for size in sizes:
            is_long = at_least(extent, size)
            with code.loop(ceil_div(extent, size) * (is_long - is_done)) as block:
                yield self.moved(axis, code.least(code.scaled(block, size), extent - size)), size
            is_done = is_long
        with code.loop(extent * (1 - is_done)) as position:
            yield self.moved(axis, position), 1

    def row_blocks(
        self, axes: Sequence[Axis], height: int, carried: list[Register] | None = None
    ) -> Iterator[list[Cursor]]:
        """Cover `axes`, in row-major order, with blocks of at most `height` rows."""
        code = self.code
        for first, count, size in _even_runs(prod(axis.extent for axis in axes), height):
            with code.loop(count, carried) as block:
                if len(axes) == 1:
                    top = self.moved(axes[0], first).moved(axes[0], block, size)
                    yield [top.moved(axes[0], row) for row in range(size)]
                else:
                    top = code.scaled(block, size)
                    yield [self.at_row(axes, code.plus(top, first + row)) for row in range(size)]

    def at_row(self, axes: Sequence[Axis], row: Position) -> Cursor:
        at = self
        positions = self.code.unravel(row, [axis.extent for axis in axes])
        for axis, position in zip(axes, positions, strict=True):
            at = at.moved(axis, position)
        return at


def moved_together(
    cursors: Sequence[Cursor], axis: Axis, position: Position, scale: int = 1
) -> list[Cursor]:
    """Pointers that were one register stay one."""
    shared: dict[tuple[int, Extent], Register] = {}
    return [cursor.moved(axis, position, scale, shared) for cursor in cursors]


def at_each_term(rows: Sequence[Cursor], axes: Sequence[Axis]) -> Iterator[Sequence[Cursor]]:
    """`rows` at each position of `axes`, which are written out and so have fixed extents."""
    for positions in product(*(range(evaluate(axis.extent, {})) for axis in axes)):
        moved = rows
        for axis, position in zip(axes, positions, strict=True):
            moved = moved_together(moved, axis, position)
        yield moved


class Run(NamedTuple):
    """`blocks` blocks of `size` positions each, from `start` on."""

    start: Extent
    blocks: Extent
    size: int


def runs_of(extent: Extent, size: int) -> list[Run]:
    """Whole blocks, and the rest: as one block if its size is known, or else one by one."""
    count, rest = divmod(extent, size)
    tail = Run(count * size, 1, rest) if isinstance(rest, int) else Run(count * size, rest, 1)
    return [run for run in (Run(0, count, size), tail) if run.blocks and run.size]


def at_least(extent: Extent, number: int) -> Extent:
    """1 if `extent` is at least `number`, and otherwise 0."""
    return minimum(maximum(extent - number + 1, 0), 1)


def _even_runs(rows: Extent, height: int) -> list[Run]:
    """A low block leaves the arithmetic units waiting, so heights stay as near as they can."""
    if isinstance(rows, int):
        blocks = ceil_div(rows, height)
        low, higher = divmod(rows, blocks)
        runs = [Run(0, higher, low + 1), Run(higher * (low + 1), blocks - higher, low)]
    elif (low := ceil_div(2 * height, 3)) in (1, height):
        return runs_of(rows, height)
    else:  # A short rest borrows a whole block, and the two become two lower ones.
        whole, rest = divmod(rows, height)
        borrows = at_least(whole, 1) * (at_least(rest, 2 * low - height) - at_least(rest, low))
        start = (whole - borrows) * height
        lower = [run._replace(start=start + run.start) for run in runs_of(rows - start, low)]
        runs = [Run(0, whole - borrows, height), *lower]
    return [run for run in runs if run.blocks]
