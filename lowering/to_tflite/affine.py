"""A gain and an offset for each channel go into the product before them, and need no scale."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, Array
from ..to_npu.support import constant_result, reshaped
from .editing import Spelled


def absorb_affine(op: nn.NN) -> Spelled:
    """product(x, w, b) * g -> product(x, w * g, b * g), and likewise for `+ c`"""
    if not isinstance(op, nn.Add | nn.Mul) or dtype(op.out) != F32:
        return None
    for y, other in (op.operands, op.operands[::-1]):
        source = y.owner.x if isinstance(y.owner, nn.Reshaping) and y.has_one_use() else y
        product = source.owner
        if (
            not isinstance(product, nn.Conv | nn.ConvTranspose | nn.Gemm)
            or not source.has_one_use()
        ):
            continue
        axis = len(extents(y)) - 1 if isinstance(product, nn.Gemm) else 1
        aligned = source is y or (
            isinstance(product, nn.Gemm) and extents(y)[-1:] == extents(source)[-1:]
        )
        numbers = _by_channel(other, y, axis) if aligned and extents(y) == extents(op.out) else None
        if numbers is not None and (absorbed := _absorbed(product, op, numbers)):
            return reshaped(absorbed, extents(y))
    return None


def _by_channel(value: Value, partner: Value, axis: int) -> Array | None:
    known, dims = constant_result(value), extents(partner)
    if known is None or not np.isfinite(known).all():
        return None
    aligned = (1,) * (len(dims) - known.ndim) + known.shape
    return np.broadcast_to(known.ravel(), dims[axis]) if known.size == aligned[axis] else None


def _absorbed(
    product: nn.Conv | nn.ConvTranspose | nn.Gemm, op: nn.Add | nn.Mul, numbers: Array
) -> Value | None:
    _, w, *biases = product.operands
    bias = constant_result(biases[0]) if biases else np.zeros((), F32)
    if bias is None:
        return None
    if isinstance(op, nn.Add):
        bias = bias.ravel() + numbers
    elif scaled := _scaled(product, w, numbers):
        w, bias = scaled, bias.ravel() * numbers
    else:
        return None
    if isinstance(product, nn.Gemm):
        return product.replacing(b=w, c=nn.constant(bias, F32)).out
    return product.replacing(w=w, bias=nn.constant(bias, F32)).out


def _scaled(product: nn.NN, w: Value, gains: Array) -> Value | None:
    """Quantized weights keep their codes. The writer makes negative scales positive."""
    is_first = isinstance(product, nn.Conv) or (isinstance(product, nn.Gemm) and product.transB)
    axis, source = 0 if is_first else 1, w.owner
    if not isinstance(source, quant.Dequantize) or source.block_size:
        return None
    if not source.is_per_tensor and source.axis % len(extents(w)) != axis:
        return None
    known = [nn.constant_value(x) for x in source.operands[1:]]
    parameters = [np.broadcast_to(p.ravel(), gains.shape) for p in known if p is not None]
    if len(parameters) < len(known):
        return None
    scale, *zero = parameters
    return quant.Dequantize(
        source.x, nn.constant(scale * gains), *map(nn.constant, zero), axis=axis
    ).out
