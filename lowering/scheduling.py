"""Choose how each tile op is run. Tiling and code generation only obey."""

from dataclasses import replace

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop import Schedule
from ..dialects.loop.dependence import nested, owner_of
from ..targets.machine import Machine
from .register_blocks import loop_order, prefetch_distance, register_block
from .tile_sizes import rowwise_tile, tile_of


def choose_schedules(function: FuncOp, machine: Machine, *, tiled: bool = True) -> None:
    """Fill in what schedules leave out. What is in a tile already is not tiled again."""
    for op in nested(function):
        is_whole = tiled and owner_of(op) is None and not isinstance(op.parent_op(), loop.Rowwise)
        if isinstance(op, loop.TileOp):
            set_schedule(op, _completed(op, machine, is_whole))
        elif isinstance(op, loop.Rowwise) and is_whole and not op.schedule.tile:
            set_schedule(op, replace(op.schedule, tile=rowwise_tile(op, machine)))


def _completed(op: loop.TileOp, machine: Machine, is_whole: bool) -> Schedule:
    given = op.schedule
    is_new = not given.block
    schedule = replace(given, order=given.order or loop_order(op)) if is_new else given
    if is_new and not machine.is_numpy:
        chosen = register_block(op, schedule.order, machine)
        unroll = (given.unroll or chosen.unroll) if len(chosen.block) > 1 else given.unroll
        block = chosen.block if len(chosen.block) > 1 or not unroll else (1, *chosen.block)
        schedule = replace(schedule, block=block, unroll=unroll)
    if is_whole and not schedule.tile:
        schedule = replace(schedule, tile=tile_of(op, schedule, machine))
    if is_new and not machine.is_numpy and not given.prefetch:
        schedule = replace(schedule, prefetch=prefetch_distance(op, schedule, machine))
    return schedule


def set_schedule(op: loop.TileOp | loop.Rowwise, schedule: Schedule) -> None:
    op.properties.pop("schedule", None)
    if schedule.given():
        op.properties["schedule"] = loop.ScheduleAttr(schedule)
