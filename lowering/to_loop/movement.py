"""Ops that compute nothing become views where they can, and copies where they must."""

from collections.abc import Callable
from typing import Any, TypeAlias

from xdsl.ir import Block, Operation, Region

from ...dialects import loop, nn, npu
from ...dialects.definition import recording
from ...dialects.loop import View
from ...dialects.tensor_types import Value, dtype, extents
from .emitter import Emitter

Lowerings: TypeAlias = dict[type[Operation], Callable[[Any, Emitter], None]]


def copy(out: View, source: View) -> None:
    if out != source and 0 not in out.shape:
        loop.Copy(out.emit(), source.broadcast_to(out.shape).emit())


def _reshape(op: nn.Reshaping, emitter: Emitter) -> None:
    source = emitter.view(op.x)
    view = source.reshape(extents(op.out))
    if view is not None:
        return emitter.alias(op.out, view)
    with emitter.step(op, "copy"):
        view = emitter.destination(op.out)
        target = view.reshape(source.shape)
        if target is None:
            target = emitter.buffer(source.dtype, source.shape)
            view = target.reshape(view.shape) or view
        copy(target, source)
        emitter.alias(op.out, view)


def _transpose(op: nn.Transpose, emitter: Emitter) -> None:
    source = emitter.view(op.x)
    emitter.alias(op.out, source.permute(op.order(source.rank)))


def call(op: nn.NN, emitter: Emitter) -> None:
    """The way out for any op without a tile form."""
    block = Block(arg_types=op.operand_types)
    callee = op.clone()
    callee.operands = block.args
    with recording():
        block.add_ops([callee, loop.Yield(callee.results)])
    with emitter.step(op, "generic"):
        views = [*map(emitter.destination, op.results), *map(emitter.view, op.operands)]
        loop.Call([view.emit() for view in views], Region(block))


def deliver(value: Value, emitter: Emitter, taken: set[Value]) -> Value:
    """A dense buffer of its own that holds the output `value`."""
    view = emitter.view(value)
    if not isinstance(view.buffer.owner, loop.Alloc) or view.buffer in taken or not _is_whole(view):
        with recording():
            moved = isinstance(value.owner, nn.NN) and not isinstance(value.owner, npu.Kernel)
            cause = value.owner if moved else nn.Identity(value)
        assert isinstance(cause, Operation)
        with emitter.step(cause, "copy"):
            source, view = view, emitter.buffer(dtype(value), extents(value))
            copy(view, source)
    taken.add(view.buffer)
    return view.buffer


def _is_whole(view: View) -> bool:
    whole = View.of(view.buffer)
    strides = zip(view.shape, view.strides, whole.strides, strict=False)
    return view.shape == whole.shape and all(n <= 1 or a == b for n, a, b in strides)


LOWERINGS: Lowerings = {nn.Reshaping: _reshape, nn.Transpose: _transpose}
