"""Storing quantized weights as their codes."""

from ...dialects import nn, quant
from ...dialects.tensor_types import Value
from ...kernels.arrays import I8
from ..examples import rand
from ..matching import require
from ..remove.constants import folded
from ..rule import rule


def _quantized_weight(x: Value) -> nn.NN:
    parameters = nn.constant(0.05), nn.constant(3, I8)
    codes = quant.Quantize(rand(4, 5), *parameters).out
    return nn.MatMul(x, quant.Dequantize(codes, *parameters).out)


@rule(_quantized_weight, (3, 4), exactness="exact")
def quant_fold_weights(op: quant.Quantize) -> list[Value]:
    """Quantize(constant) -> constant codes, whose Dequantize stays"""
    require(nn.constant_value(op.x) is not None, "the data is not a constant")
    return folded(op, max_growth=0)
