"""Letting a caller keep a growing state in a buffer, so that no run copies it.

Where an output is an input with something appended, the input becomes a buffer with room to spare,
and the output only what is appended.
"""

from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn
from ..dialects.definition import discard, recording
from ..dialects.function import add_input, add_output, input_names, update_signature
from ..dialects.nn.attention import split_heads
from ..dialects.nn.casts import cast
from ..dialects.nn.extents import known_shape, reshape
from ..dialects.tensor_types import Value, shape, tensor, type_of
from ..kernels.arrays import I64, U8
from .refine import set_type

_BEFORE_A_PRODUCT = (nn.Reshaping, nn.Expand, nn.Cast, nn.Mul, nn.Div)
_MAX_STEPS = 8
"""How many of those may lie between keys and their transpose."""


class Growth(NamedTuple):
    axis: int
    stored_axis: int
    """Where the buffer has that axis. The others keep their order."""
    is_ragged: bool
    """Whether each sample's new rows have a place of their own."""


class Names(NamedTuple):
    """Of the inputs and the output that a buffer needs. Each input is an empty `[0, number]`."""

    length: str
    """How many rows of this buffer are filled."""
    capacity: str
    """How many rows every buffer has. With one number for all, a run has few strides to compute."""
    places: str
    """Of a ragged state: the least length that it then has, and where each sample's rows go."""


def keep_in_place(
    function: FuncOp, state: BlockArgument, result: int, names: Names
) -> Growth | None:
    """Returns None, and changes nothing, unless output number `result` only appends to `state`."""
    end = function.body.block.last_op
    assert end is not None
    with recording() as built:
        present = _spelled_out(end.operands[result])
        op = present.owner
        if not isinstance(op, nn.NN) or (axis := _growing_axis(op, state, present)) is None:
            discard(built)
            return None
        end.operands[result] = piece = _appended(op, state)
        if isinstance(op, nn.Append):
            numbers = [cast(reshape(x, -1), I64) for x in (op.length, op.starts)]
            add_output(function, names.places, nn.Concat(numbers, axis=0).out)
    Rewriter.insert_op(built, InsertPoint.before(end))
    # Products read keys by columns.
    stored_axis = len(known_shape(state)) - 1 if _is_keys(state, present) else axis
    growth = Growth(axis, stored_axis, isinstance(op, nn.Append))
    _take_fixed_dims(state, piece, axis)
    _read_from_buffer(
        state, growth, _input(function, names.length), _input(function, names.capacity)
    )
    update_signature(function)
    return growth


def _spelled_out(value: Value) -> Value:
    """The same, from a plain op. Where that repeats work of a fused op, the rules merge the two."""
    op = value.owner
    if isinstance(op, nn.Identity):
        return _spelled_out(op.x)
    if isinstance(op, nn.Fused) and all(shape(x) is not None for x in op.operands):
        return _spelled_out(op.expand()[op.results.index(value)])
    return value


def _growing_axis(op: nn.NN, state: Value, present: Value) -> int | None:
    dims, axis = shape(state), None
    if isinstance(op, nn.Concat) and len(op.inputs) == 2 and op.inputs[0] is state:
        axis = op.axis
    elif isinstance(op, nn.Append) and op.past is state:
        axis = 2
    elif isinstance(op, nn.Attention):
        pairs = zip((op.past_key, op.past_value), op.results[1:], strict=False)
        axis = 2 if any(past is state and own is present for past, own in pairs) else None
    if axis is None or not dims or isinstance(dims[axis], int):
        return None
    return axis % len(dims)


def _appended(op: nn.NN, state: Value) -> Value:
    if isinstance(op, nn.Attention):
        return split_heads(op.k if op.past_key is state else op.v, op.kv_num_heads)
    return op.operands[1]


def _is_keys(state: Value, present: Value) -> bool:
    """A guess, which only speed depends on."""
    reached = [state, present]
    for _ in range(_MAX_STEPS):
        uses = [(value, use.operation) for value in reached for use in value.uses]
        if any(_takes_as_keys(user, value) for value, user in uses):
            return True
        reached = [user.out for _, user in uses if isinstance(user, _BEFORE_A_PRODUCT)]
    return False


def _takes_as_keys(op: Operation, value: Value) -> bool:
    if isinstance(op, nn.Attention):
        return value in (op.k, op.past_key)
    return isinstance(op, nn.Transpose) and op.perm in ((0, 2, 1), (0, 1, 3, 2))


def _input(function: FuncOp, name: str) -> Value:
    names = input_names(function)
    if name in names:
        return function.args[names.index(name)]
    return add_input(function, name, tensor(U8, [0, None]))


def _take_fixed_dims(state: Value, piece: Value, axis: int) -> None:
    """Some exporters leave even the size of a head open, which an empty state has to have."""
    own = known_shape(state)
    pairs = enumerate(zip(own, shape(piece) or own, strict=True))
    dims = [new if isinstance(new, int) and at != axis else old for at, (old, new) in pairs]
    set_type(state, tensor(type_of(state).dtype, dims))


def _read_from_buffer(state: BlockArgument, growth: Growth, length: Value, capacity: Value) -> None:
    uses = list(state.uses)
    element, dims = type_of(state).dtype, known_shape(state)
    order = [axis for axis in range(len(dims)) if axis != growth.axis]
    order.insert(growth.stored_axis, growth.axis)
    set_type(state, tensor(element, [None if a == growth.axis else dims[a] for a in order]))
    with recording() as built:
        # Unlike a slice, a split has extents that are not capped by the buffer's.
        used, rows = (nn.Shape(x, start=1).out for x in (length, capacity))
        sizes = nn.Concat([used, nn.Sub(rows, used).out], axis=0).out
        filled = nn.Split(state, sizes, axis=growth.stored_axis, outputs=2).results[0]
        past = nn.Transpose(filled, tuple(map(order.index, range(len(dims))))).out
    Rewriter.insert_op(built, InsertPoint.at_start(state.block))
    for use in uses:
        use.operation.operands[use.index] = past
