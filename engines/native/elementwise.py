"""Code for scalar regions: maps, copies and every epilogue."""

from collections.abc import Sequence

from ...dialects import loop
from . import arithmetic
from .code import Code, Cursor, lanes_of
from .llvm import Register
from .lookup import lookup
from .saturation import can_saturate, saturate, saturations
from .special_functions import expanded
from .tile import Axis, by_stride


def emit_map(code: Code, start: Cursor) -> None:
    tile = start.tile
    *outer, inner = by_stride(tile.parallel, 0) or [tile.unit_axis]
    sizes = [step.dtype.itemsize for step in tile.formula.instructions]
    lanes, simple = code.machine.lanes(max(sizes)), len(sizes) < 32 and tile.first_argument == 1
    if (simple or tile.operands[0].dtype.itemsize < max(sizes)) and max(
        map(abs, inner.strides)
    ) == 1:
        lanes *= 4 if tile.kind is loop.Copy else 2  # Independent vectors hide latency.
    for row in code.nest(start, outer):
        for at, count in code.blocks(row, inner, lanes):
            finish(code, at, inner, count)


def finish(
    code: Code, at: Cursor, along: Axis, lanes: int, totals: Sequence[Register] = ()
) -> None:
    """Evaluate the tile's formula on `lanes` positions and store the results.

    Its arguments are the accumulators in `totals`, then the tile's last operands.
    """
    tile, formula = at.tile, expanded(at.tile.formula)
    first = tile.first_argument
    values: list[Register] = []
    stored_from: dict[int, list[int]] = {}
    for output, result in enumerate(formula.results):
        stored_from.setdefault(result, []).append(output)
    saturating = saturations(formula)
    for primitive, dtype, args, literal in formula.instructions:
        if (pattern := saturating.get(len(values))) and can_saturate(code, values[pattern.source]):
            values.append(saturate(code, values[pattern.source], pattern, dtype))
        elif isinstance(literal, bytes) and args:
            values.append(lookup(code, literal, dtype, values[args[0]]))
        elif isinstance(literal, bytes):
            values.append(arithmetic.constant(literal, dtype))
        elif literal is not None:
            is_total = literal < len(totals)
            values.append(totals[literal] if is_total else at.load(first + literal, along, lanes))
        elif primitive == "load":
            table = formula.instructions[args[0]].literal
            assert isinstance(table, int)
            values.append(_gather(code, at, first + table, values[args[1]], along, lanes))
        else:
            source = formula.instructions[args[-1]].dtype
            values.append(
                arithmetic.apply(code, primitive, [values[i] for i in args], source, dtype)
            )
        for output in stored_from.get(len(values) - 1, ()):  # At once, to free its register.
            at.store(output, values[-1], along, lanes)


def _gather(
    code: Code, at: Cursor, table: int, distance: Register, along: Axis, lanes: int
) -> Register:
    dtype = at.tile.operands[table].dtype
    if lanes_of(distance) == 1:
        row = code.address(at.address(table), distance, dtype)
        return code.load(row, dtype, lanes, along.strides[table])

    def element(lane: int) -> Register:
        base = at.moved(along, lane).address(table)
        return code.load(code.address(base, code.lane(distance, lane), dtype), dtype, 1, 0)

    return code.per_lane(lanes, element)
