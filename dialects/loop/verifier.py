"""What no single op can check: that a function has one result, in any engine, on any threads."""

from collections.abc import Container, Mapping
from functools import cache
from itertools import combinations, product
from math import prod

import numpy as np
from xdsl.dialects.builtin import MemRefType
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation

from ...errors import Error
from ...kernels.arrays import BOOL, Array
from ...kernels.extents import Extent, evaluate, symbols_of
from ...limits import check_allocation
from ..definition import OpError
from ..function import returned
from ..tensor_types import Value
from .buffers import Alloc, ReadOnly, ViewOp
from .clip import Clip
from .conditional import Conditional
from .counters import For, Loop, Parallel, Rowwise
from .dependence import (
    Access,
    accesses,
    carries,
    concrete,
    crosses,
    is_in_step,
    lifetimes,
    may_overlap,
    nested,
    repeats_elements,
    unclipped,
)
from .layout import layout_of, memref
from .statement import Assert, Computation, Step
from .tiles import TileOp
from .view import View

C_INTERFACE = "llvm.emit_c_interface"
"""Marks a function on buffers that is meant for upstream MLIR."""

_DEFINITIONS = (Alloc, ReadOnly, ViewOp)
_AROUND_STEPS = (*_DEFINITIONS, Step, For)
_IN_STEPS = (*_DEFINITIONS, Loop, Rowwise, Conditional, Computation, Assert)
_IN_ROWS = (*_DEFINITIONS, TileOp)
_MAX_TRIPS = 1 << 20
"""How many iterations are followed one by one, where each may read what an earlier one wrote."""


def is_lowered(function: FuncOp) -> bool:
    """Whether `function` is in the `loop` dialect."""
    types = function.function_type
    has_buffers = any(isinstance(type, MemRefType) for type in (*types.inputs, *types.outputs))
    is_ours = C_INTERFACE not in function.attributes
    return (has_buffers and is_ours) or any(op.dialect_name() == "loop" for op in function.body.ops)


def verify_function(function: FuncOp) -> None:
    """Raise `OpError` unless it is sound. With symbols, `verify_at` does the rest at each shape."""
    for op in function.body.ops:
        _check_nesting(op, (*_AROUND_STEPS, ReturnOp))
    _check_interface(function)
    for op in nested(function):
        if isinstance(op, Rowwise):
            _check_rows(op)
        elif isinstance(op, Clip) and not all(map(is_in_step, op.counters)):
            raise OpError(op, "its counters must be those of loops within its step")
    bound = {name for x in function.args for n in layout_of(x).shape for name in symbols_of(n)}
    if not bound:
        verify_at(function, {})


def verify_at(function: FuncOp, symbols: Mapping[str, int]) -> None:
    """Check the order of reads and writes, with a number for each symbol."""
    check = _Check(symbols)
    try:
        check.placement(function)
        for op in nested(function):
            if isinstance(op, Computation):
                check.operands_apart(op)
            elif isinstance(op, Parallel):
                check.independence(op)
            elif isinstance(op, Rowwise):
                check.rows_apart(op)
        check.written_first(function)
    except KeyError as error:
        raise OpError(function, f"no input has the extent {error}") from None


def _check_nesting(op: Operation, allowed: tuple[type[Operation], ...]) -> None:
    if not isinstance(op, allowed):
        parent = op.parent_op()
        hint = "; put it in a loop.step" if Step in allowed and isinstance(op, _IN_STEPS) else ""
        raise OpError(op, f"it cannot run in this {parent and parent.name}{hint}")
    if isinstance(op, Step | Loop | Rowwise | Conditional):
        within = _AROUND_STEPS if Step in allowed and isinstance(op, For) else _IN_STEPS
        for inner in op.body.ops:
            _check_nesting(inner, _IN_ROWS if isinstance(op, Rowwise) else within)


def _check_interface(function: FuncOp) -> None:
    outputs = returned(function)
    for value in (*function.args, *outputs):
        try:
            layout = layout_of(value)
        except Error as error:
            raise OpError(function, str(error)) from None
        if value.type != memref(layout):
            raise OpError(function, f"inputs and outputs are dense, and {value.type} is not")
    for value in outputs:
        if not isinstance(value.owner, Alloc) or outputs.count(value) > 1:
            raise OpError(function, "each output must be a loop.alloc of its own")
        if value.owner.offset is not None:
            raise OpError(value.owner, "an output is the caller's memory, so it has no offset")
    for op, view, writes in accesses(function):
        if writes and isinstance(view.buffer.owner, ReadOnly):
            raise OpError(op, "it writes to a constant")


def _check_rows(rowwise: Rowwise) -> None:
    """Tiling gives each iteration some rows of each buffer made here, and nothing else of it."""
    axes = rowwise.axes
    tiles = [op for op in rowwise.body.ops if isinstance(op, TileOp)]
    for op in tiles:
        rows = tiles[0].shape[:axes]
        if len(rows) < axes or op.shape[:axes] != rows or op.schedule.tile:
            raise OpError(
                op, f"it must share its first {axes} axes, and their tiles, with the rest"
            )
        for operand, labels in zip(op.operands, op.labels(), strict=True):
            view = View.of(operand)
            if isinstance(view.buffer.owner, Alloc) and view.buffer.owner.parent_op() is rowwise:
                whole = View.of(view.buffer)
                pairs = zip(view.axes[:axes], whole.axes, strict=False)
                alike = whole.shape[:axes] == rows and all(a == b or a[0] == 1 for a, b in pairs)
                if not alike or labels[:axes] != tuple(range(axes)):
                    raise OpError(op, "it looks beyond its own row of a buffer")


class _Check:
    def __init__(self, symbols: Mapping[str, int]) -> None:
        self._symbols = symbols
        self._written: dict[Value, Array] = {}
        self._trips = 0
        self._accesses = cache(accesses)

    def _number(self, extent: Extent) -> int:
        return evaluate(extent, self._symbols)

    def placement(self, function: FuncOp) -> None:
        for arena in lifetimes(function).values():
            live: list[tuple[int, int, int]] = []
            for alloc, (first, last) in sorted(arena.items(), key=lambda entry: entry[1]):
                if alloc.offset is None:
                    continue
                start = self._number(alloc.offset)
                if start % alloc.dtype.itemsize:
                    raise OpError(alloc, "its offset is not a multiple of its elements' size")
                end = start + self._number(layout_of(alloc.results[0]).nbytes)
                live = [other for other in live if other[2] >= first]
                for begin, stop, _ in live:
                    if max(start, begin) < min(end, stop):
                        raise OpError(alloc, f"it overlaps the live buffer at {begin}")
                live.append((start, end, last))

    def operands_apart(self, op: Computation) -> None:
        """An output may be an input too, but only if it is alone and each position is its own."""
        touched = accesses(op)
        outs = [access.view for access in touched if access.writes]
        by_position = op.arguments if isinstance(op, TileOp) and len(outs) == 1 else ()
        if any(repeats_elements(view, self._symbols) for view in outs):
            raise OpError(op, "it writes an element more than once")
        pairs = [*combinations(outs, 2)]
        read = [access.view for access in touched if not access.writes]
        for value in by_position:
            if value is not None and View.of(value) == View.of(op.outs[0]):
                read.remove(outs[0])
        pairs += product(outs, read)
        if any(may_overlap(*_at_one_iteration(*pair), self._symbols) for pair in pairs):
            raise OpError(op, "an output overlaps another of its operands")

    def independence(self, loop: Parallel) -> None:
        shared = [a for a in accesses(loop) if not loop.is_ancestor(a.view.buffer.owner)]
        counters = zip(loop.body.block.args, loop.counts, strict=True)
        moving = [counter for counter, count in counters if self._number(count) > 1]
        for write, other in product((a for a in shared if a.writes), shared):
            if write.view.buffer is not other.view.buffer:
                continue
            # Each form covers all that is touched, so either can show that the two are apart.
            pair = write.view, other.view
            forms = pair, (unclipped(write.view, loop), unclipped(other.view, loop))
            for index, counter in enumerate(moving):  # The first in which two iterations differ.
                held = (_at_one_iteration(*form, loop, moving[:index]) for form in forms)
                if all(carries(counter, *views, self._symbols) for views in held):
                    raise OpError(loop, "one iteration touches what another writes")

    def rows_apart(self, rowwise: Rowwise) -> None:
        """Once it is tiled, rows take their turns in any order, each through all the ops."""
        touched = [a for a in accesses(rowwise) if not rowwise.is_ancestor(a.view.buffer.owner)]
        for write, other in product((a for a in touched if a.writes), touched):
            if write.view.buffer is other.view.buffer:
                views = _at_one_iteration(write.view, other.view)
                if _may_leave_row(other, rowwise.axes):
                    meet = may_overlap(*views, self._symbols)
                else:
                    meet = any(crosses(axis, *views, self._symbols) for axis in range(rowwise.axes))
                if meet:
                    raise OpError(other.op, "one row touches what another writes")

    def written_first(self, function: FuncOp) -> None:
        self._follow(function, {})
        for value in returned(function):
            if not self._written[value].all():
                assert isinstance(value.owner, Alloc)
                raise OpError(value.owner, "it is returned, but not all of it is written")

    def _follow(self, op: Operation, counters: dict[Value, int]) -> None:
        """Run `op` on a flag for each element. A counter that is not given takes all its values."""
        if isinstance(op, Alloc):
            shape = [self._number(extent) for extent in op.shape]
            check_allocation(tuple(shape), op.dtype.itemsize)
            self._written[op.results[0]] = np.zeros(prod(shape), BOOL)
        elif isinstance(op, FuncOp | Step | Loop | Rowwise):
            for trip in self._trips_of(op, counters):
                for inner in op.body.ops:
                    self._follow(inner, counters | trip)
        elif isinstance(op, Conditional):
            self._follow_conditional(op, counters)
        elif isinstance(op, Computation | Assert):
            for _, view, writes in self._accesses(op):
                if (flags := self._flags(view.at(counters))) is None:
                    continue
                if writes:
                    flags[...] = True
                elif not flags.all():
                    raise OpError(op, "it reads elements that nothing has written")

    def _follow_conditional(self, op: Conditional, counters: dict[Value, int]) -> None:
        """The body may not run, so what it writes counts only within it."""
        if (flag := self._flags(View.of(op.flag).at(counters))) is not None and not flag.all():
            raise OpError(op, "it reads elements that nothing has written")
        changed = {a.view.buffer for a in self._accesses(op) if a.writes} & self._written.keys()
        before = {buffer: self._written[buffer].copy() for buffer in changed}
        for inner in op.body.ops:
            self._follow(inner, counters)
        self._written |= before

    def _trips_of(self, op: Operation, outer: Mapping[Value, int]) -> list[dict[Value, int]]:
        if not isinstance(op, Loop):
            return [{}]
        counts = [self._number(count) for count in op.counts]
        if isinstance(op, Clip):
            position = op.position(outer)
            return [{op.counter: position}] if 0 <= position < counts[0] else []
        counters = op.body.block.args
        touched = self._accesses(op)
        written = {a.view.buffer for a in touched if a.writes}
        reused = written.intersection(a.view.buffer for a in touched if not a.writes)
        moved = {a.view.buffer for a in touched if any(map(a.view.step_for, counters))}
        is_clipped = any(isinstance(use.operation, Clip) for c in counters for use in c.uses)
        if reused.isdisjoint(moved) and not is_clipped:  # Then all can be followed at once.
            return [{}] if min(counts, default=1) > 0 else []
        self._trips += prod(counts)
        if self._trips > _MAX_TRIPS:
            raise OpError(op, f"over {_MAX_TRIPS} iterations read what iterations write")
        return [dict(zip(counters, trip, strict=True)) for trip in product(*map(range, counts))]

    def _flags(self, view: View) -> Array | None:
        offset, counts, strides = concrete(view, self._symbols)
        if view.buffer not in self._written or 0 in counts:
            return None
        return np.ndarray(counts, BOOL, self._written[view.buffer], offset, strides)


def _may_leave_row(access: Access, axes: int) -> bool:
    """Whether it is of an operand whose first axes are not the rows, such as a matmul's weights."""
    op = access.op
    assert isinstance(op, TileOp)
    return any(
        View.of(operand) == access.view and labels[:axes] != tuple(range(axes))
        for operand, labels in zip(op.operands, op.labels(), strict=True)
    )


def _at_one_iteration(
    a: View, b: View, within: Loop | None = None, equal: Container[Value] = ()
) -> tuple[View, View]:
    """Hold still the counters that move both alike.

    Those of `within` and its loops stay free, unless they are known to be `equal` for both.
    """
    alike = {
        counter: 0
        for counter, _ in a.steps
        if a.step_for(counter) == b.step_for(counter)
        and (counter in equal or not (within and within.is_ancestor(counter.owner)))
    }
    return a.at(alike), b.at(alike)
