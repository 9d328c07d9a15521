"""Tensors whose range calibration did not show, such as a mask when no sample was padded."""

from collections.abc import Mapping

from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.modules import module_holds
from ..dialects.nn.partial_values import Rearranging
from ..dialects.tensor_types import Value, dtype
from ..kernels.arrays import F32
from .integer_ops import computed_ops
from .layers import Product
from .ranges import Histogram, min_max

_ARITHMETIC = nn.Add | nn.Sum | nn.Sub | nn.Mul | nn.Div | nn.Neg
_CHOICES = nn.Max | nn.Min | nn.Clip | nn.Where
_MOVES = Rearranging | nn.Expand | nn.Tile | nn.Split | nn.Pad
_PASSES_RANGE_ON = _ARITHMETIC | _CHOICES | _MOVES


def uncalibrated(function: FuncOp, seen: Mapping[Value, Histogram]) -> set[Value]:
    """Any scale for these would be a guess, and a mask clipped to it would stop masking."""
    found = {x for x, histogram in seen.items() if histogram.span == 0 and _may_wake(x)}
    for op in computed_ops(function):
        inherits = isinstance(op, _PASSES_RANGE_ON) and not found.isdisjoint(op.operands)
        if inherits or (isinstance(op, nn.Where) and _never_filled(op, seen)):
            found.update(y for y in op.results if dtype(y) == F32)
    return found


def _may_wake(x: Value) -> bool:
    """Not a constant, nor the result of a dead layer, which other data would barely move."""
    return nn.constant_value(x) is None and not module_holds(x.owner, Product)


def _never_filled(op: nn.Where, seen: Mapping[Value, Histogram]) -> bool:
    """Whether a constant choice lies outside all that the result was seen to hold."""
    if op.out not in seen:
        return False
    low, high = min_max([seen[op.out]])
    fills = (c for c in map(nn.constant_value, (op.a, op.b)) if c is not None)
    return any((fill < low).any() or (fill > high).any() for fill in fills)
