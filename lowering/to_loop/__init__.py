"""`npu` to `loop`: tensors become views of buffers, and kernels become steps of tile ops."""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from ...dialects import loop, nn, npu
from ...dialects.function import returned
from ...dialects.names import describe
from ...dialects.nn.control_flow import yielded
from ...dialects.tensor_types import Value, extents
from ...errors import Error, blaming
from ...targets.machine import Machine
from . import (
    attention,
    cache,
    compressed,
    conv_transpose,
    cumulative,
    filling,
    gather,
    kernels,
    movement,
    padding,
    positions,
    recurrent,
    regions,
    rows,
)
from .control_flow import lower_control_flow
from .emitter import Emitter
from .routes import Route
from .taps import conv_by_taps
from .winograd import lower_winograd

_FAMILIES = (
    attention,
    cache,
    compressed,
    conv_transpose,
    cumulative,
    filling,
    gather,
    kernels,
    movement,
    padding,
    positions,
    recurrent,
    regions,
    rows,
)
_LOWERINGS = {kind: lowering for family in _FAMILIES for kind, lowering in family.LOWERINGS.items()}


def lower_to_loops(function: FuncOp, machine: Machine, routes: Sequence[Route] = ()) -> None:
    """Give `function` a body in the `loop` dialect, unless it has one. `routes` come first."""
    if loop.is_lowered(function):
        return
    emitter = Emitter(function, machine)
    _lower_block(function.body.block, emitter, routes)
    taken: set[Value] = set()
    emitter.finish([movement.deliver(value, emitter, taken) for value in returned(function)])
    if routes:  # Later passes trust the IR.
        with blaming(f"with the routes {', '.join(route.name for route in routes)}"):
            loop.verify_function(function)


def has_lowering(op: nn.NN) -> bool:
    """Whether ops of its kind have a tile form, given the usual operands."""
    return isinstance(op, tuple(_LOWERINGS))


def _lower_block(block: Block, emitter: Emitter, routes: Sequence[Route]) -> None:
    for op in block.ops:
        if op is block.last_op or isinstance(op, nn.Constant):
            continue
        if isinstance(op, npu.Batched):
            _lower_batched(op, emitter, routes)
        elif isinstance(op, nn.If | nn.Loop | nn.Scan):
            lower_control_flow(op, emitter, partial(_lower_block, routes=routes))
        elif not isinstance(op, nn.NN) or isinstance(op, nn.ControlFlow | nn.Opaque):
            raise Error(f"{describe(op)} cannot be lowered to loops")
        elif route := next((route for route in routes if route.supports(op)), None):
            route.lower(op, emitter)
        elif isinstance(op, npu.Conv) and op.winograd:
            lower_winograd(op, emitter)
        elif isinstance(op, npu.Conv) and op.route == "taps":
            conv_by_taps(op, emitter)
        else:
            found = (_LOWERINGS[cls] for cls in type(op).__mro__ if cls in _LOWERINGS)
            next(found, movement.call)(op, emitter)


def _lower_batched(op: npu.Batched, emitter: Emitter, routes: Sequence[Route]) -> None:
    with emitter.step(op, "copy"):  # For any padding around them.
        wholes = [*map(emitter.view, op.inputs), *map(emitter.destination, op.results)]
    arguments = op.body.block.args
    results = yielded(op.body)
    with emitter.repeating(extents(op.inputs[0])[0] // op.samples) as counter:
        parts = [view.slice(0, 0, op.samples).advance(0, counter, op.samples) for view in wholes]
        for value, part in zip((*arguments, *results), parts, strict=True):
            emitter.suggest(value, part)
        _lower_block(op.body.block, emitter, routes)
        with emitter.step(op, "copy"):
            for value, part in zip(results, parts[len(arguments) :], strict=True):
                emitter.copy(part, emitter.view(value))
