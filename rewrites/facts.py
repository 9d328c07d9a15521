"""What can be proved about a value from the few ops around it."""

from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.nn.casts import bits
from ..dialects.tensor_types import UNKNOWN, Value, dtype
from ..kernels.arrays import BOOL

_MAX_DEPTH = 8
"""How many producers one question may look at, which keeps the rules linear in the graph."""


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
