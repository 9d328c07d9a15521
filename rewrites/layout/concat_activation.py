"""Moving an activation to where the target gets it for free."""

import numpy as np

from ...dialects import nn
from ...dialects.nn.elementwise import Unary
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ..examples import rand
from ..legality import static_extents
from ..matching import known_array, known_rank, producer, require
from ..rule import Context, rule


def _share(parameter: Value, axis: int, start: int, size: int) -> Value:
    """What a bound or slope holds for `size` cells of `axis`, which counts from the end."""
    array = known_array(parameter, "a bound or slope")
    if array.ndim < -axis or array.shape[axis] == 1:
        return parameter
    return nn.constant(np.take(array, range(start, start + size), axis))


def _joined_branches(x: Value) -> nn.NN:
    branches = [nn.Conv(x, rand(2, 2, 1, 1)).out, nn.Conv(x, rand(1, 2, 3, 3), pads=(1,) * 4).out]
    return nn.Relu(nn.Concat(branches, axis=1).out)


@rule(_joined_branches, (1, 2, 3, 3), exactness="exact", target="npu")
def layout_activation_before_concat(op: Unary, context: Context) -> Value:
    """act(Concat(Conv, Conv)) -> Concat(act(Conv), act(Conv))"""
    concat = producer(op.x, nn.Concat, only_use=True)
    require(context.target.quantized, "the target has no rounding to save")
    for branch in concat.inputs:
        source = producer(branch, (nn.Conv, nn.ConvTranspose, nn.Gemm), only_use=True)
        unit = "linear" if isinstance(source, nn.Gemm) else "conv"
        require(context.target.fuses(unit, type(op)), f"{source.name} cannot absorb {op.name}")
    rank = known_rank(op.x)
    axis, start = normalize_axis(concat.axis, rank), 0
    activated: list[Value] = []
    for branch in concat.inputs:
        (size,) = static_extents(branch, slice(axis, axis + 1), "the joined axis")
        parameters = [_share(parameter, axis - rank, start, size) for parameter in op.operands[1:]]
        activated.append(op.with_operands([branch, *parameters]).out)
        start += size
    return concat.replacing(inputs=activated).out
