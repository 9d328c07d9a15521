"""Code for `loop.matmul` and `loop.depthwise` with a streaming schedule, at any vector length."""

from collections.abc import Sequence
from itertools import product
from math import prod

from ...dialects import loop
from ...dialects.loop import Axis, merged
from ...kernels.arrays import F32, I64
from ...kernels.extents import ceil_div
from .code import Position
from .cursor import Cursor
from .elementwise import finish
from .instructions.streaming import GROUP, LANES, MOST_LANES, StreamingCode
from .llvm import Register
from .tile import Operand

_TRANSPOSER = 3
"""The last of ZA's four tiles turns rows of `a` into columns. The others hold sums."""


def emit_streaming(code: StreamingCode, start: Cursor) -> None:
    (_emit_matmul if start.tile.kind is loop.MatMul else _emit_depthwise)(code, start)


def _vector(at: Cursor, operand: Operand, along: Axis) -> Register:
    return at.code.splat(at.load(operand, along, LANES), LANES)


def _emit_matmul(code: StreamingCode, start: Cursor) -> None:
    tile = start.tile
    _, b = tile.ins
    *leading, columns = tile.parallel
    batch = merged(axis for axis in leading if b.stride(axis))
    rows = merged(axis for axis in leading if not b.stride(axis)) or [tile.unit_axis]
    vectors = _TRANSPOSER
    if isinstance(columns.extent, int):
        vectors = min(vectors, ceil_div(columns.extent, int(LANES)))
    for matrix in start.nest(batch):
        with code.spans(prod(axis.extent for axis in rows)) as (top, height):
            band = _Band(code, matrix, rows, top, height)
            with code.spans(columns.extent, vectors) as (left, width):
                firsts = [code.scaled(code.lanes, number) for number in range(vectors)]
                parts = [(first, code.builder.sub(width, first)) for first in firsts]
                band.multiply(matrix.moved(columns, left), parts)


class _Band:
    """As many rows of a product as a vector has lanes, or the last few."""

    def __init__(
        self,
        code: StreamingCode,
        matrix: Cursor,
        rows: Sequence[Axis],
        top: Position,
        height: Register,
    ) -> None:
        self.code = code
        self.rows = rows
        self.top = top
        self.height = height
        self.a, self.b = matrix.tile.ins
        self.columns = matrix.tile.parallel[-1]
        *self.taps, self.depth = matrix.tile.reduction or [matrix.tile.unit_axis]
        self.groups = code.builder.udiv(code.plus(height, GROUP - 1), code.register(GROUP))
        self.distances = self._row_distances()

    def multiply(self, panel: Cursor, parts: Sequence[tuple[Position, Position]]) -> None:
        """Each of `parts` is a vector of columns: its first, and how many are left from there."""
        code = self.code
        code.clear_za()
        for tap in panel.nest(self.taps):
            with code.spans(self.depth.extent) as (first, count):
                at = tap.moved(self.depth, first)
                self._transpose(at, count)
                self._add_terms(at, count, parts)
        with code.loop(self.height) as row:
            line = panel.at_row(self.rows, code.builder.add(self.top, row))
            for number, (first, count) in enumerate(parts):
                with code.first_lanes(count):
                    at = line.moved(self.columns, first)
                    finish(at, self.columns, LANES, code.read_row(number, row))

    def _row_distances(self) -> Register:
        """A table of where the rows lie in `a`. The last repeats to fill its group."""
        code, builder = self.code, self.code.builder
        table = code.stack_array(I64, MOST_LANES)
        with code.loop(code.scaled(self.groups, GROUP)) as row:
            flat = builder.add(self.top, code.least(row, code.plus(self.height, -1)))
            positions = code.unravel(flat, [axis.extent for axis in self.rows])
            distance = code.register(0)
            for axis, position in zip(self.rows, positions, strict=True):
                distance = builder.add(distance, code.scaled(position, self.a.stride(axis)))
            builder.store(distance, code.address(table, row, I64))
        return table

    def _transpose(self, at: Cursor, count: Register) -> None:
        code = self.code
        start = at.address(self.a)
        with code.first_lanes(count), code.loop(self.groups) as group:
            first = code.scaled(group, GROUP)
            entries = code.address(self.distances, first, I64)
            vectors: list[Register] = []
            for row in range(GROUP):
                distance = code.load(code.address(entries, row, I64), I64, 1, 0)
                pointer = code.address(start, distance, F32)
                loaded = code.load(pointer, F32, LANES, self.a.stride(self.depth))
                vectors.append(code.splat(loaded, LANES))
            code.write_rows(_TRANSPOSER, first, vectors)

    def _add_terms(
        self, at: Cursor, count: Register, parts: Sequence[tuple[Position, Position]]
    ) -> None:
        """Only the `count` terms that exist: a lane of zeros would turn an infinity into NaN."""
        code, builder = self.code, self.code.builder
        groups = builder.udiv(count, code.register(GROUP))
        with code.loop(groups) as group:
            first = code.scaled(group, GROUP)
            terms = at.moved(self.depth, first)
            for term, column in enumerate(code.read_columns(_TRANSPOSER, first)):
                self._add_term(terms.moved(self.depth, term), column, parts)
        if self.depth.extent % GROUP != 0:
            with code.loop(builder.urem(count, code.register(GROUP))) as rest:
                term = builder.add(code.scaled(groups, GROUP), rest)
                column = code.read_column(_TRANSPOSER, term)
                self._add_term(at.moved(self.depth, term), column, parts)

    def _add_term(
        self, at: Cursor, column: Register, parts: Sequence[tuple[Position, Position]]
    ) -> None:
        for number, (first, count) in enumerate(parts):
            with self.code.first_lanes(count):
                row = _vector(at.moved(self.columns, first), self.b, self.columns)
            self.code.add_outer_product(number, column, row)


def _emit_depthwise(code: StreamingCode, start: Cursor) -> None:
    """Each lane is a channel, and each vector of ZA a pixel."""
    tile = start.tile
    _, w = tile.ins
    height, _ = tile.schedule.block
    *leading, channels = tile.parallel
    *outer, pixels = leading or [tile.unit_axis]
    for line in start.nest(outer):
        with code.spans(channels.extent) as (first, count), code.first_lanes(count):
            strip = line.moved(channels, first)
            weights = [_vector(tap, w, channels) for tap in _taps(strip)]
            for block, size in strip.output_blocks(pixels, height):
                _convolve(code, [block.moved(pixels, pixel) for pixel in range(size)], weights)


def _taps(at: Cursor) -> list[Cursor]:
    axes = at.tile.reduction
    found: list[Cursor] = []
    for positions in product(*map(range, loop.static(axis.extent for axis in axes) or ())):
        found.append(at)
        for axis, position in zip(axes, positions, strict=True):
            found[-1] = found[-1].moved(axis, position)
    return found


def _convolve(code: StreamingCode, pixels: Sequence[Cursor], weights: Sequence[Register]) -> None:
    tile = pixels[0].tile
    x, _ = tile.ins
    channels = tile.parallel[-1]
    # Interleaved, so that one group's vectors are its neighbour's for the next tap, as they stand.
    count = ceil_div(len(pixels), GROUP)
    groups = [pixels[first::count] for first in range(count)]
    # The last pixel repeats to fill its group; those sums are not read.
    patches = [[_taps(at) for at in [*group, *[group[-1]] * GROUP][:GROUP]] for group in groups]
    loaded: dict[object, list[Register]] = {}
    code.clear_za()
    for tap, weight in enumerate(weights):
        for number, group in enumerate(patches):
            key = tuple(patch[tap].key(x) for patch in group)
            if key not in loaded:
                loaded[key] = [_vector(patch[tap], x, channels) for patch in group]
            code.add_products(number, loaded[key], weight)
    for number, group in enumerate(groups):
        for at, total in zip(group, code.read_group(number), strict=False):
            finish(at, channels, LANES, total)
