"""What an integer value can be at least and at most, as far as the IR shows it.

TOSA has arithmetic only in int32 and products only of int8. Bounds prove a change of type exact.
"""

from ...dialects import nn, npu
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import integer_range


def yielded(kernel: npu.Kernel) -> Value:
    """The last value of its epilogue."""
    *_, end = kernel.epilogue.ops
    return end.operands[0]


def bounds(value: Value) -> tuple[int, int]:
    return unwrapped_bounds(value) if never_wraps(value) else integer_range(dtype(value))


def never_wraps(value: Value) -> bool:
    (low, high), (least, most) = unwrapped_bounds(value), integer_range(dtype(value))
    return least <= low and high <= most


def unwrapped_bounds(value: Value, depth: int = 8) -> tuple[int, int]:
    """The bounds that `value` would have if its type were wide enough."""

    def of(operand: Value) -> tuple[int, int]:
        least, most = whole = integer_range(dtype(operand))
        low, high = unwrapped_bounds(operand, depth - 1) if depth else whole
        return (low, high) if least <= low and high <= most else whole

    match op := value.owner:
        case nn.Constant():
            return int(op.value.data.min()), int(op.value.data.max())
        case npu.Kernel():
            return of(yielded(op))
        case nn.Cast() | nn.Reshaping() | nn.Transpose() if dtype(op.x).kind in "iu":
            return of(op.x)
        case nn.Add():
            (a, b), (c, d) = map(of, op.operands)
            return a + c, b + d
        case nn.Sub():
            (a, b), (c, d) = map(of, op.operands)
            return a - d, b - c
        case nn.Mul():
            products = [a * b for a in of(op.a) for b in of(op.b)]
            return min(products), max(products)
        case _:
            return integer_range(dtype(value))
