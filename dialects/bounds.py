"""What the elements of a value can be at least and at most, as far as the IR shows it."""

from math import inf, isnan

from ..kernels.arrays import integer_range, is_float, is_integer
from ..kernels.intervals import Interval, unwrapped, wrapped
from . import nn, npu
from .tensor_types import Value, dtype, rank

_MAX_DEPTH = 8
"""How many producers back one question may look, which keeps the rules linear in the graph."""

_FLOAT_BOUNDS: dict[type, tuple[float, float]] = {
    nn.Abs: (0, inf),
    nn.Exp: (0, inf),
    nn.Softplus: (0, inf),
    nn.Sigmoid: (0, 1),
    nn.HardSigmoid: (0, 1),
    nn.Softmax: (0, 1),
    nn.Tanh: (-1, 1),
}
_PRIMITIVES: dict[type, str] = {nn.Add: "add", nn.Sub: "sub", nn.Mul: "mul", nn.Cast: "cast"}
_MOVES = nn.Reshaping | nn.Transpose | nn.Slice | nn.Split | nn.Gather


def float_bounds(value: Value) -> tuple[float, float]:
    """Of the elements that are not NaN."""
    op = _origin(value).owner
    clamp = clamp_of(op)
    return clamp[1:] if clamp else _FLOAT_BOUNDS.get(type(op), (-inf, inf))


def integer_bounds(value: Value, depth: int = _MAX_DEPTH) -> Interval:
    return wrapped(_unwrapped_bounds(_origin(value), depth), dtype(value))


def never_wraps(value: Value) -> bool:
    """Whether the op that gives the integers `value` would give the same in a wider type."""
    exact = _unwrapped_bounds(value, _MAX_DEPTH)
    return wrapped(exact, dtype(value)) == exact


def _unwrapped_bounds(value: Value, depth: int) -> Interval:
    op = value.owner
    if isinstance(op, nn.Constant) and op.value.data.size:
        return int(op.value.data.min()), int(op.value.data.max())
    primitive = _PRIMITIVES.get(type(op))
    if not (primitive and isinstance(op, nn.NN) and is_integer(dtype(op.operands[0]))):
        return integer_range(dtype(value))
    known = (
        integer_bounds(x, depth - 1) if depth else integer_range(dtype(x)) for x in op.operands
    )
    return unwrapped(primitive, *known)


def _origin(value: Value) -> Value:
    """The value from which the ops before `value` only pick its elements."""
    for _ in range(_MAX_DEPTH):
        op = value.owner
        if isinstance(op, npu.Kernel):
            value = op.yielded
        elif isinstance(op, _MOVES) or (isinstance(op, nn.MaxPool) and is_float(dtype(value))):
            value = op.operands[0]
        else:
            break
    return value


def clamp_of(op: object) -> tuple[Value, float, float] | None:
    """The operand and the bounds of an op that clamps floats to constants."""
    if not isinstance(op, nn.Relu | nn.Clip | nn.Min | nn.Max) or not is_float(dtype(op.out)):
        return None
    if isinstance(op, nn.Relu):
        return op.x, 0, inf
    if isinstance(op, nn.Clip):
        x, bounds = op.x, (op.min, op.max)
    elif len(op.inputs) == 2:
        x, bound = sorted(op.inputs, key=lambda value: isinstance(value.owner, nn.Constant))
        bounds = (bound, None) if isinstance(op, nn.Max) else (None, bound)
    else:
        return None
    low = -inf if bounds[0] is None else _scalar(bounds[0], x)
    high = inf if bounds[1] is None else _scalar(bounds[1], x)
    return None if low is None or high is None else (x, min(low, high), high)


def _scalar(value: Value, partner: Value) -> float | None:
    array = nn.constant_value(value)
    if array is None or array.size != 1 or array.ndim > (rank(partner) or 0):
        return None
    return None if isnan(number := float(array.item())) else number
