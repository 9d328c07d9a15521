"""Storing quantized weights as their codes."""

from ...dialects import nn, quant
from ...dialects.tensor_types import Value
from ...kernels.arrays import I8
from ..examples import rand
from ..matching import require
from ..remove.constants import folded
from ..rule import rule
from .grids import example_pair


def _quantized_weight(x: Value) -> nn.NN:
    return nn.MatMul(x, example_pair(rand(4, 5), 0.05, 3, I8))


@rule(_quantized_weight, (3, 4), exactness="exact", allows_refused=True)
def quant_fold_weights(op: quant.Quantize) -> list[Value]:
    """Quantize(constant) -> constant codes, whose Dequantize stays"""
    require(nn.constant_value(op.x) is not None, "the data is not a constant")
    return folded(op, max_growth=0)
