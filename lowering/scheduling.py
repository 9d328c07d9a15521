"""Choose how each tile op is run. Tiling and code generation only obey."""

from dataclasses import replace
from typing import TypeAlias

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop import Schedule
from ..dialects.loop.dependence import nested, owner_of
from ..targets.machine import Machine
from ..targets.routes import SME2
from .register_blocks import loop_order, prefetch_distance, register_block, streaming_block
from .small_blocks import small_block
from .tile_sizes import rowwise_tile, tile_of

Scheduled: TypeAlias = loop.TileOp | loop.Rowwise


def choose_schedules(function: FuncOp, machine: Machine, *, tiled: bool = True) -> None:
    """Fill in what schedules leave out."""
    for op in nested(function):
        if isinstance(op, Scheduled):
            set_schedule(op, completed(op, op.schedule, machine, tiled=tiled))


def is_whole(op: Scheduled) -> bool:
    """What is in a tile already is not tiled again."""
    return owner_of(op) is None and not isinstance(op.parent_op(), loop.Rowwise)


def route_of(op: Scheduled) -> str | None:
    outer = op.parent_op()
    while outer is not None and not isinstance(outer, loop.Step):
        outer = outer.parent_op()
    return None if outer is None else outer.route


def completed(op: Scheduled, given: Schedule, machine: Machine, *, tiled: bool) -> Schedule:
    needs_tile = tiled and is_whole(op) and not given.tile
    if isinstance(op, loop.Rowwise):
        return replace(given, tile=rowwise_tile(op, machine)) if needs_tile else given
    is_new = not given.block
    schedule = replace(given, order=given.order or loop_order(op)) if is_new else given
    if is_new and not machine.is_numpy and _streams(op, given):
        schedule = replace(schedule, block=streaming_block(op), streaming=1)
        is_new = False
    if is_new and not machine.is_numpy:
        choose = small_block if machine.dots_across else register_block
        chosen = choose(op, schedule.order, machine)
        unroll = (given.unroll or chosen.unroll) if len(chosen.block) > 1 else given.unroll
        block = chosen.block if len(chosen.block) > 1 or not unroll else (1, *chosen.block)
        schedule = replace(
            schedule, block=block, unroll=unroll, across=given.across or chosen.across
        )
    if needs_tile:
        is_whole_op = machine.dots_across and not machine.is_numpy  # It has no cache to fit.
        schedule = replace(
            schedule, tile=op.shape if is_whole_op else tile_of(op, schedule, machine)
        )
    if is_new and not (machine.is_numpy or machine.dots_across or given.prefetch):
        schedule = replace(schedule, prefetch=prefetch_distance(op, schedule, machine))
    return schedule


def _streams(op: loop.TileOp, given: Schedule) -> bool:
    """Those on the `sme2` route do, unless `given` holds what only vector code obeys."""
    if not isinstance(op, loop.MatMul | loop.Depthwise) or given.unroll or given.prefetch:
        return False
    return bool(given.streaming) or (route_of(op) == SME2 and op.can_stream)


def set_schedule(op: Scheduled, schedule: Schedule) -> None:
    """Replace the schedule of a tile op or a `loop.rowwise`."""
    op.properties.pop("schedule", None)
    if schedule.given():
        op.properties["schedule"] = loop.ScheduleAttr(schedule)
