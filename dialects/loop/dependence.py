"""Which ops touch the same elements, and how long buffers live.

The verifier, the barriers between threads and the memory plan all ask here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...kernels.arrays import U8, Array, Ints
from ...kernels.extents import evaluate
from ..function import returned
from ..tensor_types import Value
from .buffers import Alloc
from .clip import Clip
from .conditional import Conditional
from .counters import Loop, Parallel, Rowwise, trip_count
from .statement import Assert, Computation, Step
from .tiles import TileOp
from .view import View

Symbols: TypeAlias = Mapping[str, int]
_NONE: Symbols = {}
_SEARCH_LIMIT: Any = 1 << 20
"""After this many tries without an answer, two views are taken to overlap."""
_CONTAINERS = (Step, Loop, Rowwise, Conditional, FuncOp)
_ORIGIN = np.zeros(1, U8)


class Access(NamedTuple):
    op: Operation
    view: View
    writes: bool


def nested(op: Operation) -> list[Operation]:
    """`op` and all that is within it, apart from scalar regions."""
    found = [op]
    if isinstance(op, _CONTAINERS):
        for inner in op.body.ops:
            found += nested(inner) if inner.regions else (inner,)
    return found


def accesses(outer: Operation) -> list[Access]:
    """Of each op in `outer`: reads, then writes. A table counts with all that loads may reach."""
    found: list[Access] = []
    for op in nested(outer):
        if isinstance(op, Assert):
            found.append(Access(op, View.of(op.failed), writes=False))
        elif isinstance(op, Conditional):
            found.append(Access(op, View.of(op.flag), writes=False))
        elif isinstance(op, Computation):
            read = [View.of(value) for value in (*op.ins, *op.extra_inputs)]
            read += [reach for _, reach in op.tables()] if isinstance(op, TileOp) else []
            found += (Access(op, view, writes=False) for view in read)
            found += (Access(op, View.of(value), writes=True) for value in op.outs)
    return found


def may_overlap(a: View, b: View, symbols: Symbols = _NONE) -> bool:
    """Whether some iteration of `a` and some iteration of `b` share an element."""
    if a.buffer is not b.buffer:
        return False
    try:
        return np.shares_memory(_footprint(a, symbols), _footprint(b, symbols), _SEARCH_LIMIT)
    except (KeyError, np.exceptions.TooHardError):  # It depends on a symbol, or is hard to tell.
        return True


def concrete(view: View, symbols: Symbols) -> tuple[int, Ints, Ints]:
    """The offset, counts and strides that give the elements of `view` on all iterations."""
    moves = [(max(evaluate(n, symbols), 0), evaluate(step, symbols)) for n, step in view.moves]
    kept = [(count, step) for count, step in moves if count == 0 or (count > 1 and step)]
    return evaluate(view.offset, symbols), tuple(n for n, _ in kept), tuple(s for _, s in kept)


def _footprint(view: View, symbols: Symbols) -> Array:
    """An array with a byte where `view` has an element. It has addresses only, and is not read."""
    offset, counts, strides = concrete(view, symbols)
    return as_strided(_ORIGIN, (2, *counts), (offset, *strides), writeable=False)[1, ...]


def depends(later: Sequence[Access], earlier: Sequence[Access]) -> bool:
    """Whether the two may not run at the same time."""
    return any(
        (first.writes or second.writes) and may_overlap(first.view, second.view)
        for first in earlier
        for second in later
    )


def repeats_elements(view: View, symbols: Symbols) -> bool:
    """Whether two positions of one iteration of `view` are the same element."""
    still = view.at({counter: 0 for counter, _ in view.steps})
    return any(crosses(axis, still, still, symbols) for axis in range(view.rank))


def crosses(axis: int, a: View, b: View, symbols: Symbols) -> bool:
    """Whether `a` and `b` may share an element at two different positions on their `axis`."""
    if (extent := a.shape[axis]) == 1:
        return False
    if a.axes[axis] != b.axes[axis]:
        return may_overlap(a, b, symbols)
    return any(
        may_overlap(first.slice(axis, 0, 1), rest.slice(axis, 1, extent - 1), symbols)
        for first, rest in {(a, b), (b, a)}
    )


def carries(counter: Value, a: View, b: View, symbols: Symbols) -> bool:
    """Whether `a` and `b` may share an element at two different values of `counter`."""
    if (step := a.step_for(counter)) != b.step_for(counter):
        return may_overlap(a, b, symbols)

    def later(view: View) -> View:
        return view.at({counter: 1}).with_axes([(trip_count(counter) - 1, step), *view.axes])

    # Both move alike, so it is enough to hold one at the first iteration.
    return any(may_overlap(x.at({counter: 0}), later(y), symbols) for x, y in ((a, b), (b, a)))


def unclipped(view: View, loop: Loop) -> View:
    """With the sum that it stands for in place of each clip's counter that moves with `loop`.

    It then covers the iterations that are clipped too, and shows how it moves with `loop`.
    """
    for counter, _ in view.steps:
        clip = counter.owner.parent_op()
        if isinstance(clip, Clip) and not set(clip.counters).isdisjoint(loop.body.block.args):
            moved = view.at({counter: clip.offset})
            steps = {own: moved.step_for(own) for own, _ in moved.steps}
            for own, factor in clip.terms:
                steps[own] = steps.get(own, 0) + factor * view.step_for(counter)
            return unclipped(replace(moved, steps=tuple(steps.items())), loop)
    return view


def is_in_step(counter: Value) -> bool:
    op = counter.owner.parent_op()
    while op is not None and not isinstance(op, Step):
        op = op.parent_op()
    return op is not None


def owner_of(op: Operation) -> Parallel | None:
    """The outermost parallel loop around `op`. Its buffers are in each thread's own arena."""
    found, parent = None, op.parent_op()
    while parent is not None:
        found = parent if isinstance(parent, Parallel) else found
        parent = parent.parent_op()
    return found


class Lifetime(NamedTuple):
    """The first and the last step that need a buffer. Steps never run at the same time."""

    first: int
    last: int


def lifetimes(function: FuncOp) -> dict[Parallel | None, dict[Alloc, Lifetime]]:
    """Of the buffers in the shared arena, under None, and of those private to each loop."""
    steps = [op for op in nested(function) if isinstance(op, Step)]
    spans: dict[Operation, Lifetime] = {}  # Of each step, and of each loop over steps.
    for time, step in enumerate(steps):
        op: Operation | None = step
        while op is not None and op is not function:
            spans[op] = Lifetime(spans[op].first if op in spans else time, time)
            op = op.parent_op()
    outputs = set(returned(function))
    arenas: dict[Parallel | None, dict[Alloc, Lifetime]] = {}
    for step in steps:
        for op, view, _ in accesses(step):
            if not isinstance(alloc := view.buffer.owner, Alloc) or view.buffer in outputs:
                continue
            first, last = spans[_outermost_use(step, alloc)]
            last = len(steps) if isinstance(op, Assert) else last  # It may be checked at the end.
            arena = arenas.setdefault(owner_of(alloc), {})
            known = arena.get(alloc, (first, last))
            arena[alloc] = Lifetime(min(known[0], first), max(known[1], last))
    return arenas


def _outermost_use(step: Step, alloc: Alloc) -> Operation:
    """A buffer from outside a loop over steps must last through all of that loop."""
    user: Operation = step
    while isinstance(parent := user.parent_op(), Loop) and not parent.is_ancestor(alloc):
        user = parent
    return user
