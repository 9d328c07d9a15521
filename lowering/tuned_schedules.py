"""The schedules that won a search by timing, and the ops that they are for."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import TypeAlias

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.ir import Operation

from ..dialects import loop
from ..dialects.attributes import declare
from ..dialects.loop import Schedule, View
from ..dialects.loop.dependence import nested, owner_of
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.extents import Extents
from ..targets.machine import Machine
from .scheduling import Scheduled, completed, is_whole, route_of, set_schedule

Winners: TypeAlias = Mapping[str, Schedule]
"""By `key_of` their ops. A tile size of 0 stands for the default one, which may be a formula."""

_TUNED = declare("npuc.tuned", DictionaryAttr, on=ModuleOp)


def winners_of(module: ModuleOp) -> Winners:
    stated = module.attributes.get(_TUNED, DictionaryAttr({}))
    entries = stated.data if isinstance(stated, DictionaryAttr) else {"": stated}
    found = {key: attr.data for key, attr in entries.items() if isinstance(attr, loop.ScheduleAttr)}
    if len(found) < len(entries):
        raise Error(f"{_TUNED}: expected a dictionary of schedules")
    return found


def set_winners(module: ModuleOp, winners: Winners) -> None:
    if winners:
        entries = {key: loop.ScheduleAttr(schedule) for key, schedule in winners.items()}
        module.attributes[_TUNED] = DictionaryAttr(entries)


def unscheduled(outer: Operation) -> list[Scheduled]:
    """The ops that could have a schedule, and of which nobody has written any part."""
    return [op for op in nested(outer) if isinstance(op, Scheduled) and not op.schedule.given()]


def apply_winners(outer: Operation, winners: Winners, machine: Machine, *, tiled: bool) -> None:
    for op in unscheduled(outer):
        if (winner := winners.get(key_of(op))) and suits(op, winner):
            set_schedule(op, spelled_out(op, winner, machine, tiled=tiled))


def spelled_out(op: Scheduled, winner: Schedule, machine: Machine, *, tiled: bool) -> Schedule:
    """With the default size in place of each 0 in its tile."""
    usual = completed(op, replace(winner, tile=()), machine, tiled=tiled)
    sizes = zip(winner.tile, usual.tile, strict=False)
    return replace(winner, tile=tuple(own or default for own, default in sizes) or usual.tile)


def shape_of(op: Scheduled) -> Extents:
    """The axes that its schedule tiles."""
    if isinstance(op, loop.TileOp):
        return op.shape
    return next(
        (each.shape[: op.axes] for each in op.body.ops if isinstance(each, loop.TileOp)), ()
    )


def summed_by(op: Scheduled) -> Extents:
    return tuple(axis.extent for axis in op.axes()[1]) if isinstance(op, loop.TileOp) else ()


def key_of(op: Scheduled) -> str:
    """The same for the same layer in any model, whatever its weights and its dims' names."""
    digest = sha256(repr(_description(op)).encode()).hexdigest()[:16]
    return f"{op.name} {_spelled(shape_of(op))} {digest}"


def _description(op: Scheduled) -> list[object]:
    properties = sorted((k, str(v)) for k, v in op.properties.items() if k != "schedule")
    place = is_whole(op), owner_of(op) is None, route_of(op)
    if isinstance(op, loop.Rowwise):
        inner = [_description(each) for each in op.body.ops if isinstance(each, loop.TileOp)]
        return [place, properties, inner]
    formula = [(i.primitive, i.dtype.name, tuple(i.args)) for i in op.formula.instructions]
    return [op.name, place, properties, formula, [*map(_operand, op.operands)]]


def _operand(value: Value) -> tuple[str, str, str, bool]:
    view = View.of(value)
    is_constant = isinstance(view.buffer.owner, loop.Constant)
    return view.dtype.name, _spelled(view.shape), _spelled(view.strides), is_constant


def _spelled(extents: Extents) -> str:
    return "x".join(str(n) if isinstance(n, int) else "?" for n in extents)


def suits(op: Scheduled, winner: Schedule) -> bool:
    """One from a damaged store may not."""
    is_tile_op = isinstance(op, loop.TileOp)
    with suppress(Error):
        sized = replace(winner, tile=tuple(size or 1 for size in winner.tile))
        sized.verify(len(shape_of(op)), op.obeys if is_tile_op else ("tile", "order"))
        return not is_tile_op or len(winner.block) in op.block_ranks
    return False
