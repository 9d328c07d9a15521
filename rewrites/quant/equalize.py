"""Cross-layer equalization from the weights alone, for a graph that is yet to be quantized."""

import numpy as np

from ...dialects import nn
from ...dialects.tensor_types import Value
from ...kernels.arrays import F64
from ..combine.groups import require_quantized
from ..examples import rand
from ..fuse.affine import Affine, scale_grouped
from ..legality import own_weights
from ..matching import known_array, producer, require
from ..rule import Context, rule

_WORTHWHILE = 16
"""How far apart the factors must be. Chains of layers would otherwise take long to settle."""


def _unbalanced(x: Value) -> nn.NN:
    weights = nn.constant([[[[8.0]], [[-5.0]]], [[[0.002]], [[0.001]]]])
    return nn.Conv(nn.Relu(nn.Conv(x, weights).out).out, rand(8, 2, 1, 1))


@rule(_unbalanced, (1, 2, 3, 3), target="npu", allows_refused=True)
def quant_equalize_layers(op: nn.Conv, context: Context) -> Value:
    """Conv(Relu(Conv(x, A)), B) -> Conv(Relu(Conv(x, A * s)), B / s), s > 0 for each channel

    Each channel then has the same range in A as in B, so that a weak one is not rounded away.
    """
    require_quantized(op, context)
    activation = producer(op.x, (nn.Relu, nn.LeakyRelu), only_use=True)
    first = producer(activation.x, nn.Conv, only_use=True)
    a, b = (np.abs(own_weights(conv.w)) for conv in (first, op))
    require(a.size and b.size, "a layer is empty")
    bias = None if first.bias is None else known_array(first.bias, "the bias").astype(F64)
    written = a.reshape(len(a), -1).max(axis=1).astype(F64)
    written = written if bias is None else np.maximum(written, np.abs(bias))
    read = b.reshape(op.group, len(b) // op.group, b.shape[1], -1).max(axis=(1, 3)).reshape(-1)
    live = (written > 0) & (read > 0) & np.isfinite(written + read)
    require(live.any(), "no channel is used")
    factors = np.ones(len(a))
    factors[live] = np.sqrt(read[live] / written[live])
    factors[live] /= np.median(factors[live])
    require(factors[live].max() > _WORTHWHILE * factors[live].min(), "the channels are balanced")
    scaling = Affine(scale=factors)
    first = first.replacing(
        w=scaling.fold_weights(first.w, 0), bias=scaling.fold_bias(bias, first.w)
    )
    x = activation.replacing(x=first.out).out
    return op.replacing(x=x, w=scale_grouped(op.w, 1 / factors, op.group)).out
