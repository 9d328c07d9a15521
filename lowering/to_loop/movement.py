"""Ops that compute nothing become views where they can, and copies where they must."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from xdsl.ir import Block, Operation, Region

from ...dialects import loop, nn, npu
from ...dialects.loop import View
from ...dialects.nn.cuts import Cut
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.extents import Extent, at_most
from ...kernels.scalar import Formula, constant
from ...targets.routes import Unsupported, require_kernel_operands
from .emitter import Emitter
from .placement import keeps_pixels

Lowerings: TypeAlias = dict[type[Operation], Callable[[Any, Emitter], None]]


def lengthened(emitter: Emitter, view: View, axis: int, extent: Extent) -> View:
    """`view` with exactly `extent` elements along `axis`; any new ones are zero."""
    present = view.shape[axis]
    if at_most(extent, present):
        return view.slice(axis, 0, extent)
    longer = emitter.scratch(view.dtype, view.slice(axis, 0, extent).shape)
    emitter.copy(longer.slice(axis, 0, present), view)
    emitter.map(
        [longer.slice(axis, present, extent - present)], [], Formula.of(constant(0, view.dtype))
    )
    return longer


def _reshape(op: nn.Reshaping, emitter: Emitter) -> None:
    source = emitter.view(op.x)
    view = source.reshape(exact_shape(op.out))
    if view is not None:
        return emitter.alias(op.out, view)
    with emitter.step(op, "copy"):
        view = emitter.destination(op.out)
        target = view.reshape(source.shape)
        if target is None:
            target = emitter.buffer(source.dtype, source.shape)
            view = target.reshape(view.shape) or view
        emitter.copy(target, source)
        emitter.alias(op.out, view)


def _transpose(op: nn.Transpose, emitter: Emitter) -> None:
    source = emitter.view(op.x)
    emitter.alias(op.out, source.permute(op.order(source.rank)))


def _narrowed(value: Value, source: Value, cuts: Sequence[Cut], emitter: Emitter) -> None:
    view = emitter.view(source)
    for axis, (start, length, step) in enumerate(cuts):
        view = view.slice(axis, start if length else 0, length, step)
    emitter.alias(value, view)
    if source in emitter.halos and keeps_pixels(value.owner):
        emitter.halos[value] = emitter.halos[source]


def _slice(op: nn.Slice, emitter: Emitter) -> None:
    if (cuts := op.cuts) is None:
        return call(op, emitter)
    _narrowed(op.out, op.x, cuts, emitter)


def _split(op: nn.Split, emitter: Emitter) -> None:
    cuts = [Cut(0, extent, 1) for extent in exact_shape(op.x)]
    start: Extent = 0
    for piece in op.results:
        cuts[op.axis] = Cut(start, exact_shape(piece)[op.axis], 1)
        _narrowed(piece, op.x, cuts, emitter)
        start += cuts[op.axis].length


def _pick(op: nn.Gather, emitter: Emitter) -> None:
    index, source = nn.constant_value(op.indices), emitter.view(op.x)
    extent = source.shape[op.axis]
    if index is None or index.ndim:
        return call(op, emitter)
    needed = -int(index) if index < 0 else int(index) + 1
    if not emitter.assume_order(needed, extent):
        return call(op, emitter)
    emitter.alias(op.out, source.pick(op.axis, int(index) + (extent if index < 0 else 0)))


def _expand(op: nn.Expand, emitter: Emitter) -> None:
    emitter.alias(op.out, emitter.view(op.x).broadcast_to(exact_shape(op.out)))


def _concat(op: nn.Concat, emitter: Emitter) -> None:
    """Pieces that were written in place need no copy."""
    with emitter.step(op, "copy"):
        out, start = emitter.destination(op.out), 0
        for piece in map(emitter.view, op.inputs):
            emitter.copy(out.slice(op.axis, start, piece.shape[op.axis]), piece)
            start += piece.shape[op.axis]


def _tile(op: nn.Tile, emitter: Emitter) -> None:
    if 0 in exact_shape(op.out):
        return call(op, emitter)
    with emitter.step(op, "copy"):
        out, source = emitter.destination(op.out), emitter.view(op.x)
        for axis, extent in reversed(list(enumerate(source.shape))):
            out, source = (
                out.split(axis, out.shape[axis] // extent, extent),
                source.split(axis, 1, extent),
            )
        emitter.copy(out, source)


def has_kernel(op: nn.NN) -> bool:
    try:
        require_kernel_operands(op)
    except Unsupported:
        return False
    return True


def call(op: nn.NN, emitter: Emitter) -> None:
    """The way out for any op without a tile form."""
    with emitter.step(op, "generic"):
        views = [*map(emitter.destination, op.results), *map(emitter.view, op.operands)]
        add_call(op, views, emitter)


def add_call(op: nn.NN, views: list[View], emitter: Emitter) -> None:
    """`views` hold its results and then its operands."""
    block = Block(arg_types=op.operand_types)
    callee = op.clone()
    callee.operands = block.args
    block.add_ops([callee, loop.Yield(callee.results)])
    emitter.add(loop.Call([*map(emitter.value, views)], Region(block)))


def deliver(value: Value, emitter: Emitter, taken: set[Value]) -> Value:
    """A dense buffer of its own that holds the output `value`."""
    view = emitter.view(value)
    if not isinstance(view.buffer.owner, loop.Alloc) or view.buffer in taken or not _is_whole(view):
        moved = isinstance(value.owner, nn.NN) and not isinstance(value.owner, npu.Kernel)
        cause = value.owner if moved else nn.Identity(value)
        assert isinstance(cause, Operation)
        with emitter.step(cause, "copy"):
            source, view = view, emitter.buffer(dtype(value), exact_shape(value))
            emitter.copy(view, source)
    taken.add(view.buffer)
    return view.buffer


def _is_whole(view: View) -> bool:
    return view.shape == View.of(view.buffer).shape and view.is_dense


LOWERINGS: Lowerings = {
    nn.Reshaping: _reshape,
    nn.Transpose: _transpose,
    nn.Slice: _slice,
    nn.Split: _split,
    nn.Gather: _pick,
    nn.Expand: _expand,
    nn.Concat: _concat,
    nn.Tile: _tile,
}
