"""What can be proved about a value from the few ops around it."""

from math import inf, isnan

from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.nn.casts import bits
from ..dialects.tensor_types import UNKNOWN, Value, dtype, rank
from ..kernels.arrays import BOOL, is_float

_MAX_DEPTH = 8
"""How many producers one question may look at, which keeps the rules linear in the graph."""

_RANGES: dict[type[Operation], tuple[float, float]] = {
    nn.Exp: (0, inf),
    nn.Softplus: (0, inf),
    nn.Sigmoid: (0, 1),
    nn.HardSigmoid: (0, 1),
    nn.Softmax: (0, 1),
    nn.Tanh: (-1, 1),
}
_KEEP_RANGE = (nn.Reshaping, nn.Transpose, nn.Slice, nn.Split, nn.Gather, nn.MaxPool)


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


def known_range(value: Value) -> tuple[float, float]:
    """Bounds on every element of the float tensor `value` that is not NaN."""
    for _ in range(_MAX_DEPTH):
        op = value.owner
        if clamp := clamp_of(op):
            return clamp[1:]
        if isinstance(op, nn.Abs):
            return 0, inf
        if not isinstance(op, _KEEP_RANGE):
            return _RANGES.get(type(op), (-inf, inf)) if isinstance(op, nn.NN) else (-inf, inf)
        value = op.operands[0]
    return -inf, inf


def is_decompressed(value: Value, depth: int = _MAX_DEPTH) -> bool:
    """Whether `value` is a narrow tensor on its way to floats, a form that later stages match."""
    op = value.owner
    if not isinstance(op, Operation) or not depth:
        return False
    if op.dialect_name() == "quant":
        return True
    if isinstance(op, nn.Cast) and dtype(op.x) not in (BOOL, UNKNOWN):
        return bits(dtype(op.x)) < min(32, bits(op.to)) or is_decompressed(op.x, depth - 1)
    if not isinstance(op, nn.Reshaping | nn.Transpose | nn.Sub | nn.Add | nn.Mul):
        return False
    sources = op.operands if isinstance(op, nn.Mul) else op.operands[:1]  # A scale may come first.
    return any(is_decompressed(source, depth - 1) for source in sources)


def feeds(value: Value, kind: type[Operation]) -> bool:
    """Whether the only user of `value` is an op of this class."""
    return isinstance(value.get_user_of_unique_use(), kind)
