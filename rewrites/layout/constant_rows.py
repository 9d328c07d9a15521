"""Rows that are constant, such as a class token, are worked out before anything is rounded."""

import numpy as np

from ...dialects import nn
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ..evaluate import evaluate
from ..examples import rand
from ..legality import require_float, static_extents
from ..matching import known_array, producer, require
from ..rule import Context, rule


def _with_token(x: Value) -> nn.NN:
    tokens = nn.Concat([rand(1, 1, 4), x], axis=1).out
    return nn.LayerNorm(nn.Add(tokens, rand(3, 4)).out, rand(4))


@rule(_with_token, (1, 2, 4), target="npu")
def layout_fold_constant_rows(op: nn.Add | nn.LayerNorm, context: Context) -> Value:
    """Add of a constant, or LayerNorm, of Concat(constant, x) -> Concat(constant, the same of x)

    A norm would magnify the rounding of a token that is far smaller than the other rows.
    """
    require(context.target.quantized, "the target does not round")
    require_float(op.results[0])
    concat = producer(op.operands[0], nn.Concat, only_use=isinstance(op, nn.Add))
    others = [known_array(x, "an operand") for x in op.operands[1:]]
    require(sum(nn.constant_value(x) is None for x in concat.inputs) == 1, "not one part varies")
    dims = static_extents(concat.out, slice(None), "the shape")
    require(len(op.results) == 1, "the statistics are wanted")
    require(static_extents(op.out, slice(None), "the result") == dims, "it broadcasts the rows")
    axis = normalize_axis(concat.axis, len(dims))
    if isinstance(op, nn.LayerNorm):
        first = normalize_axis(op.axis, len(dims))
        require(axis < first, "it normalizes across the parts")
        require(all(each.ndim <= len(dims) - first for each in others), "its scale varies by row")
    parts: list[Value] = []
    start = 0
    for x in concat.inputs:
        (size,) = static_extents(x, slice(axis, axis + 1), "each part")
        rest = list(op.operands[1:])
        if (
            isinstance(op, nn.Add)
            and (addend := np.array(others[0], ndmin=len(dims))).shape[axis] > 1
        ):
            rest = [nn.constant(addend.take(range(start, start + size), axis))]
        y = op.with_operands([x, *rest]).out
        parts.append(y if nn.constant_value(x) is None else nn.constant(evaluate([y], {})[0]))
        start += size
    return concat.replacing(inputs=parts).out
