"""Code for scalar regions: maps, copies and every epilogue."""

from ...dialects.loop import Axis
from . import arithmetic
from .cursor import Cursor
from .llvm import Register, lanes_of
from .saturation import saturations
from .special_functions import expanded
from .tile import Operand, Tile


def emit_map(start: Cursor) -> None:
    (lanes,) = start.tile.schedule.block
    *outer, inner = start.tile.parallel or [start.tile.unit_axis]
    for row in start.nest(outer):
        for at, count in row.output_blocks(inner, lanes):
            finish(at, inner, count)


def finish(at: Cursor, along: Axis, lanes: int, total: Register | None = None) -> None:
    """Evaluate the tile's formula on `lanes` positions and store the results.

    Its arguments are the accumulator `total` and the extras, or else the inputs.
    """
    code, tile = at.code, at.tile
    formula = expanded(tile.formula)
    arguments = dict(enumerate(tile.ins) if total is None else enumerate(tile.extras, 1))
    stored_from: dict[int, list[Operand]] = {}
    together = lanes > 1 and _are_interleaved(tile, along)
    for out, result in () if together else zip(tile.outs, formula.results, strict=True):
        stored_from.setdefault(result, []).append(out)
    values: list[Register] = []
    patterns = saturations(formula)
    for primitive, dtype, args, literal in formula.instructions:
        if pattern := patterns.get(len(values)):
            value = code.isa.saturate(code, values[pattern.source], pattern, dtype)
        elif isinstance(literal, bytes) and args:
            value = code.isa.lookup(code, literal, dtype, values[args[0]])
        elif isinstance(literal, bytes):
            value = arithmetic.constant(literal, dtype)
        elif literal is not None:
            value = at.load(arguments[literal], along, lanes) if literal in arguments else total
        elif primitive == "load":
            table = formula.instructions[args[0]].literal
            assert isinstance(table, int)
            value = _gather(at, arguments[table], values[args[1]], along, lanes)
        else:
            source = formula.instructions[args[-1]].dtype
            value = arithmetic.apply(code, primitive, [values[i] for i in args], source, dtype)
        for out in stored_from.get(len(values), ()):  # At once, to free its register.
            at.store(out, value, along, lanes)
        values.append(value)
    if together:
        mixed = code.interleaved([code.splat(values[i], lanes) for i in formula.results])
        code.store(mixed, at.address(tile.outs[0]), tile.outs[0].dtype, lanes_of(mixed), 1)


def _are_interleaved(tile: Tile, along: Axis) -> bool:
    """Whether the outputs are up to four channels that fill a stretch of memory between them."""
    outs, first = tile.outs, tile.outs[0]
    return 1 < len(outs) <= 4 and all(
        (out.pointer, out.offset, out.stride(along)) == (first.pointer, first.offset + i, len(outs))
        and all(out.stride(axis) == first.stride(axis) for axis in tile.parallel)
        for i, out in enumerate(outs)
    )


def _gather(at: Cursor, table: Operand, distance: Register, along: Axis, lanes: int) -> Register:
    code, dtype = at.code, table.dtype
    if lanes_of(distance) == 1:
        row = code.address(at.address(table), distance, dtype)
        return code.load(row, dtype, lanes, table.stride(along))

    def element(lane: int) -> Register:
        base = at.moved(along, lane).address(table)
        return code.load(code.address(base, code.lane(distance, lane), dtype), dtype, 1, 0)

    return code.per_lane(lanes, element)
