"""Ops that say themselves, through `expand`, how they are spelled out."""

from collections.abc import Sequence

from ...dialects import nn
from ...dialects.tensor_types import Value
from ..example_targets import lacking
from ..examples import rand
from ..legality import require_absent
from ..matching import Miss, require
from ..rule import Context, rule


def expanded(op: nn.NN, context: Context) -> Sequence[Value]:
    require_absent(op, context)
    results = op.expand()
    if results is None:
        raise Miss("it is as simple as it gets")
    return results


def _bias_gelu(x: Value) -> nn.NN:
    return nn.BiasGelu(x, rand(4))


@rule(_bias_gelu, (3, 4), target="cpu", allows_refused=True)
def decompose_fused(op: nn.Fused, context: Context) -> Sequence[Value]:
    """One of ONNX Runtime's fused ops, such as GroupQueryAttention -> the plain ops in it"""
    require(not context.target.portable, "it is exported in the spelling it came in")
    return op.expand()


def _layernorm(x: Value) -> nn.NN:
    return nn.LayerNorm(x, rand(3, 4), rand(4), axis=1)


@rule(_layernorm, (2, 3, 4), target="npu")
def decompose_layernorm(op: nn.LayerNorm, context: Context) -> Sequence[Value]:
    """LayerNorm(x) -> c / sqrt(mean(c * c) + epsilon) * scale + bias, with c = x - mean(x)"""
    return expanded(op, context)


def _rmsnorm(x: Value) -> nn.NN:
    return nn.RMSNorm(x, rand(4))


@rule(_rmsnorm, (3, 4), target="npu")
def decompose_rmsnorm(op: nn.RMSNorm, context: Context) -> Sequence[Value]:
    """RMSNorm(x) -> x / sqrt(mean(x * x) + epsilon) * scale"""
    return expanded(op, context)


def _groupnorm(x: Value) -> nn.NN:
    return nn.GroupNorm(x, rand(4), rand(4), num_groups=2)


@rule(_groupnorm, (2, 4, 3, 3), target="npu")
def decompose_groupnorm(op: nn.GroupNorm | nn.InstanceNorm, context: Context) -> Sequence[Value]:
    """GroupNorm(x) or InstanceNorm(x) -> Reshape, standardize, Reshape, scale and shift"""
    return expanded(op, context)


@rule(nn.Softmax, (3, 4), target="npu")
def decompose_softmax(op: nn.Softmax | nn.LogSoftmax, context: Context) -> Sequence[Value]:
    """Softmax(x) -> e / sum(e), with e = exp(x - max(x)); LogSoftmax likewise"""
    return expanded(op, context)


def _causal_attention(q: Value, k: Value, v: Value) -> nn.NN:
    return nn.Attention(q, k, v, is_causal=True)


@rule(_causal_attention, (1, 4, 3, 2), (1, 2, 3, 2), (1, 2, 3, 2), target="npu")
def decompose_attention(op: nn.Attention, context: Context) -> Sequence[Value]:
    """Attention(q, k, v) -> Softmax(q * scale @ T(k) + mask) @ v"""
    return expanded(op, context)


def _rotary(x: Value) -> nn.NN:
    return nn.RotaryEmbedding(x, rand(1, 3, 2), rand(1, 3, 2))


@rule(_rotary, (1, 2, 3, 4), target="npu")
def decompose_rotary(op: nn.RotaryEmbedding, context: Context) -> Sequence[Value]:
    """RotaryEmbedding([a, b]) -> [a * cos - b * sin, a * sin + b * cos]"""
    return expanded(op, context)


@rule(nn.GLU, (3, 4), target="npu")
def decompose_glu(op: nn.GLU, context: Context) -> Sequence[Value]:
    """GLU([a, b]) -> a * Sigmoid(b)"""
    return expanded(op, context)


@rule(nn.Swish, (3, 4), target=lacking(nn.Swish))
def decompose_silu(op: nn.Swish, context: Context) -> Sequence[Value]:
    """Swish(x) -> x * Sigmoid(alpha * x)"""
    return expanded(op, context)


@rule(nn.Gelu, (3, 4), target=lacking(nn.Gelu))
def decompose_gelu(op: nn.Gelu, context: Context) -> Sequence[Value]:
    """Gelu(x) -> x / 2 * (1 + Erf(x / sqrt(2))), or the formula with Tanh if it asks for that"""
    return expanded(op, context)


@rule(nn.Mish, (3, 4), target=lacking(nn.Mish))
def decompose_mish(op: nn.Mish, context: Context) -> Sequence[Value]:
    """Mish(x) -> x * Tanh(Softplus(x))"""
    return expanded(op, context)
