"""The schedules that are one change away from another, and that add up floats in the same order.

A winner serves every model that has its layer. In a quantized one, the last bit of a float sum
can decide how an integer is rounded.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product

from ...dialects import loop
from ...dialects.loop import Schedule
from ...kernels.arrays import CACHE_LINE, Ints, is_float
from ...kernels.extents import ceil_div, evaluate
from ...lowering.register_blocks import prefetch_distance
from ...lowering.scheduling import Scheduled
from ...lowering.tuned_schedules import shape_of, spelled_out
from ...targets.machine import Machine

_UNROLLS = (1, 2, 3, 4, 8, 9, 16)
_MOST_VECTORS = 8
_MOST_ROWS = 16


class Neighbourhood:
    """Its schedules are in the form of winners."""

    def __init__(self, op: Scheduled, machine: Machine, symbols: Mapping[str, int]) -> None:
        self._op = op
        self._machine = machine
        self._symbols = symbols
        self._shape = tuple(evaluate(extent, symbols) for extent in shape_of(op))

    def around(self, schedule: Schedule) -> list[list[Schedule]]:
        """A list for each kind of change."""
        kinds = self._blocks, self._tiles, self._unrolls, self._orders, self._prefetches
        if schedule.streaming:  # It has no vector registers to fill.
            kinds = self._tiles, self._orders
        return [list(dict.fromkeys(kind(schedule))) for kind in kinds]

    def _blocks(self, schedule: Schedule) -> Iterator[Schedule]:
        op = self._op
        if len(schedule.block) == 2:
            assert isinstance(op, loop.Accumulating)
            for block in self._fitting_blocks(op):
                yield self._with_block(op, schedule, block)
        elif schedule.block and not (isinstance(op, loop.Reduce) and is_float(op.accumulator)):
            (lanes,) = schedule.block
            sizes = (lanes * 2, lanes // 2, lanes * 4)
            most = _MOST_VECTORS * self._machine.vector_bytes
            yield from (replace(schedule, block=(size,)) for size in sizes if 1 < size <= most)

    def _fitting_blocks(self, op: loop.Accumulating) -> list[Ints]:
        """Those that fill most of the registers come first."""
        *leading, columns = 1, 1, *self._shape
        lanes = self._machine.lanes(op.accumulator.itemsize)
        widths = range(1, min(_MOST_VECTORS, ceil_div(columns, lanes)) + 1)
        heights = range(1, min(_MOST_ROWS, max(leading) ** 2) + 1)
        spare = self._machine.registers - 2
        pairs = [(rows, n) for rows, n in product(heights, widths) if rows * n <= spare]
        pairs.sort(key=lambda pair: (abs(pair[0] * pair[1] - spare * 0.8), sum(pair)))
        return [(rows, min(vectors * lanes, columns)) for rows, vectors in pairs]

    def _with_block(self, op: loop.TileOp, schedule: Schedule, block: Ints) -> Schedule:
        """A tile of one panel stays so, and the prefetch follows the panel's size."""
        tile = schedule.tile
        if tile and tile[-1] == schedule.block[-1] != self._shape[-1]:
            tile = (*tile[:-1], block[-1])
        changed = replace(schedule, block=block, tile=tile)
        distance = prefetch_distance(op, self._spelled_out(changed), self._machine)
        return replace(changed, prefetch=distance)

    def _tiles(self, schedule: Schedule) -> Iterator[Schedule]:
        if not schedule.tile:
            return
        sizes = [evaluate(size, self._symbols) for size in self._spelled_out(schedule).tile]
        last = len(sizes) - 1
        # A compressed product is computed in another way once a tile has a few rows.
        axes = [last] if isinstance(self._op, loop.Compressed) else range(last + 1)
        for factor, axis in product((2, 0.5, 4, 0.25, 16), axes):
            extent = self._shape[axis]
            granule = schedule.block[-1] if schedule.block and axis == last else 1
            count = max(1, round(extent / max(sizes[axis] * factor, 1)))
            size = min(extent, ceil_div(extent, count * granule) * granule)
            if size != sizes[axis]:
                tile = (*schedule.tile[:axis], size, *schedule.tile[axis + 1 :])
                yield replace(schedule, tile=tile)

    def _unrolls(self, schedule: Schedule) -> Iterator[Schedule]:
        op = self._op
        # Unrolled taps are added in the order in which they lie in memory.
        if schedule.unroll and not (isinstance(op, loop.Depthwise) and is_float(op.accumulator)):
            nearest = sorted(_UNROLLS, key=lambda unroll: abs(unroll - schedule.unroll))
            yield from (replace(schedule, unroll=unroll) for unroll in nearest)

    def _orders(self, schedule: Schedule) -> Iterator[Schedule]:
        order = schedule.order or tuple(range(len(self._shape)))
        movable = [axis for axis in order if self._shape[axis] > 1]
        if len(schedule.block) == 2 and not isinstance(self._op, loop.Product):
            movable = movable[:-1]  # The vectors run along it.
        for a, b in combinations(movable, 2):
            yield replace(schedule, order=tuple({a: b, b: a}.get(axis, axis) for axis in order))

    def _prefetches(self, schedule: Schedule) -> Iterator[Schedule]:
        """Never none: a step that runs alone finds its weights in the cache, unlike in a model."""
        if isinstance(self._op, loop.TileOp) and "prefetch" in self._op.obeys:
            now = schedule.prefetch
            distances = (now * 2, now // 2) if now else (16 * CACHE_LINE, 128 * CACHE_LINE)
            yield from (replace(schedule, prefetch=n) for n in distances if n >= CACHE_LINE)

    def _spelled_out(self, schedule: Schedule) -> Schedule:
        return spelled_out(self._op, schedule, self._machine, tiled=True)
