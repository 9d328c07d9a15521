"""Folding what follows a convolution into its weights and bias."""

from ...dialects.nn import NN, Add, BatchNorm, Conv, ConvTranspose, Div, Mul, Sub
from ...dialects.tensor_types import Value
from ...kernels.arrays import F64, is_float
from ..examples import positive, rand
from ..matching import known_array, producer, require
from ..rule import rule
from .affine import Affine, Channels, affine_of, normalization_of, scale_grouped, scale_of, shift_of


def _match_conv(value: Value) -> tuple[Conv, Channels]:
    conv = producer(value, Conv, only_use=True)
    weights = known_array(conv.w, "the weight")
    require(is_float(weights.dtype), "the weights are not floats")
    return conv, Channels(len(weights), axis=1, rank=weights.ndim)


def _fold(conv: Conv, affine: Affine) -> Value:
    bias = None if conv.bias is None else known_array(conv.bias, "the bias").astype(F64)
    return conv.replacing(w=affine.fold_weights(conv.w, 0), bias=affine.fold_bias(bias, conv.w)).out


def _conv(x: Value) -> Value:
    return Conv(x, rand(6, 2, 3, 3), rand(6), group=2).out


def _normalized_conv(x: Value) -> NN:
    return BatchNorm(_conv(x), rand(6), rand(6), rand(6), positive(6), epsilon=0.1)


@rule(_normalized_conv, (2, 4, 5, 5))
def fuse_conv_batchnorm(op: BatchNorm) -> Value:
    """BatchNorm(Conv(x, W, b)) -> Conv(x, W * s, (b - mean) * s + bias)"""
    conv, channels = _match_conv(op.x)
    return _fold(conv, normalization_of(op, channels))


def _shifted_conv(x: Value) -> NN:
    return Add(rand(6, 1, 1), _conv(x))


@rule(_shifted_conv, (2, 4, 5, 5))
def fuse_conv_bias(op: Add | Sub) -> Value:
    """Conv(x, W, b) + c -> Conv(x, W, b + c)"""
    conv, channels = _match_conv(op.a)
    return _fold(conv, shift_of(op, channels))


def _scaled_conv(x: Value) -> NN:
    return Mul(_conv(x), rand(6, 1, 1))


@rule(_scaled_conv, (2, 4, 5, 5))
def fuse_conv_scale(op: Mul | Div) -> Value:
    """Conv(x, W, b) * c -> Conv(x, W * c, b * c)"""
    conv, channels = _match_conv(op.a)
    return _fold(conv, scale_of(op, channels))


def _normalized_conv_transpose(x: Value) -> NN:
    y = ConvTranspose(x, rand(4, 3, 2, 2), group=2, strides=(2, 2)).out
    return BatchNorm(y, rand(6), rand(6), rand(6), positive(6))


@rule(_normalized_conv_transpose, (2, 4, 3, 3))
def fuse_convtranspose_affine(op: BatchNorm | Add | Sub | Mul | Div) -> Value:
    """ConvTranspose(x, W, b) * s + c -> ConvTranspose(x, W * s, b * s + c)"""
    conv = producer(op.operands[0], ConvTranspose, only_use=True)
    weights = known_array(conv.w, "the weight")
    require(is_float(weights.dtype), "the weights are not floats")
    channels = Channels(weights.shape[1] * conv.group, axis=1, rank=weights.ndim)
    affine = affine_of(op, channels)
    bias = None if conv.bias is None else known_array(conv.bias, "the bias").astype(F64)
    w = conv.w if affine.scale is None else scale_grouped(conv.w, affine.scale, conv.group)
    return conv.replacing(w=w, bias=affine.fold_bias(bias, w)).out
