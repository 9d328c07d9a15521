"""Convolution and pooling become channels-last kernels between two transposes."""

from functools import partial
from math import prod
from typing import TypedDict

import numpy as np

from ...dialects import nn, npu
from ...dialects.loop import static
from ...dialects.tensor_types import Value, dtype, exact_shape, extents, tensor
from ...kernels.arrays import F32, Ints
from ...kernels.reduce import identity
from ...kernels.windows import Window
from ...rewrites.matching import Miss, known_array, require
from ...rewrites.rule import Context, rule
from ...targets.routes import (
    SME2,
    ConvRoute,
    conv_route,
    require_kernel_operands,
    require_wide_accumulator,
)
from .support import channels_first, channels_last, float_route, reshaped, supported, transposed


class _Geometry(TypedDict):
    strides: Ints
    dilations: Ints
    pads: Ints


def geometry(window: Window | None) -> _Geometry:
    if window is None:
        raise Miss("its padding depends on an open extent")
    return {"strides": window.strides, "dilations": window.dilations, "pads": window.pads}


def biased(x: Value, bias: Value | None) -> npu.Epilogue:
    epilogue = npu.Epilogue.of_sums(dtype(x))
    if bias is not None:
        epilogue.then(nn.Add, bias)
    return epilogue


def conv_kernel(
    op: nn.Conv,
    x: Value,
    w: Value,
    route: ConvRoute,
    epilogue: npu.Epilogue,
    zero_point: Value | None = None,
) -> Value:
    """The convolution `op` of `x` and `w`, all channels-first, by a channels-last kernel."""
    features, _, *kernel = extents(w)
    x, w = channels_last(x), transposed(w, (*range(2, 2 + len(kernel)), 1, 0))
    if route.name == "depthwise":
        build = partial(npu.DepthwiseConv, x, reshaped(w, (*kernel, features)))
    else:
        build = partial(npu.Conv, x, w, groups=op.group, winograd=route.winograd)
    fields = geometry(op.window)
    name = SME2 if route.streams else route.name
    return channels_first(build(zero_point, route=name, **fields, **epilogue.finish()).out)


def _float_kernel(op: nn.Conv, route: ConvRoute, context: Context) -> Value:
    route = route._replace(streams=float_route(op, route.name, context) == SME2)
    return conv_kernel(op, op.x, op.w, route, biased(op.x, op.bias))


def _same_strided(x: Value, w: Value) -> nn.NN:
    return nn.Conv(x, w, strides=(2, 2), auto_pad="SAME_UPPER")


@rule(_same_strided, tensor(F32, (1, 3, "H", "W")), (4, 3, 3, 3), stage="lowering")
def replace_open_padding(op: nn.Conv | nn.MaxPool) -> Value:
    """A window whose padding depends on an open extent -> Pad, a window without padding"""
    require(op.window is None and len(op.results) == 1, "its padding is known")
    kernel = extents(op.w)[2:] if isinstance(op, nn.Conv) else op.kernel_shape
    before, after = op.same_padding(kernel, exact_shape(op.x)[2:])
    pads = [0, 0, *before, 0, 0, *after]
    fill = 0 if isinstance(op, nn.Conv) else identity("max", dtype(op.x))
    widths = nn.dims([pad for pad in pads if pad is not None])
    padded = nn.Pad(op.x, widths, nn.constant_like(op.x, fill)).out
    return op.replacing(x=padded, auto_pad="VALID").out


def _depthwise(x: Value, w: Value) -> nn.NN:
    return nn.Conv(x, w, group=3, pads=(1, 0, 1, 2))


@rule(_depthwise, (1, 3, 5, 5), (6, 1, 3, 3), stage="lowering")
def replace_depthwise_route(op: nn.Conv, context: Context) -> Value:
    """Conv(group = channels) -> T, npu.depthwise_conv, T"""
    route = supported(conv_route, op, op.w, context.target, context.disabled | {"winograd"})
    require(route.name == "depthwise", f"it takes the {route.name} route")
    return _float_kernel(op, route, context)


@rule(nn.Conv, (1, 3, 5, 5), (4, 3, 3, 3), (4,), stage="lowering")
def layout_channels_last(op: nn.Conv, context: Context) -> Value:
    """Conv -> T, npu.conv, T"""
    route = supported(conv_route, op, op.w, context.target, context.disabled | {"depthwise"})
    return _float_kernel(op, route, context)


def _upsampling(x: Value, w: Value) -> nn.NN:
    return nn.ConvTranspose(x, w, group=2, strides=(2, 3), pads=(1, 0, 0, 1))


@rule(_upsampling, (1, 4, 3, 3), (4, 3, 3, 2), stage="lowering")
def layout_convtranspose_channels_last(op: nn.ConvTranspose) -> Value:
    """ConvTranspose -> T, npu.conv_transpose, T"""
    supported(require_wide_accumulator, op)
    window, (channels, features, *kernel) = geometry(op.window), extents(op.w)
    require(prod(window["strides"]) <= 64, "its strides make too many phases")
    depth, taps = channels // op.group, range(3, 3 + len(kernel))
    w = transposed(reshaped(op.w, (op.group, depth, features, *kernel)), (*taps, 1, 0, 2))
    x, w = channels_last(op.x), reshaped(w, (*kernel, depth, op.group * features))
    fields = biased(op.x, op.bias).finish()
    return channels_first(
        npu.ConvTranspose(x, w, groups=op.group, route="igemm", **window, **fields).out
    )


def _cells_averaged(op: nn.AveragePool) -> Value:
    """By each window, channels last."""
    spatial = exact_shape(op.x)[2:]
    if (known := static(spatial)) is not None:
        cells = op.divisors(known)
        return nn.constant_like(op.x, cells[..., None] if np.ptp(cells) else cells.max())
    fields = geometry(op.window)
    if not any(fields["pads"]) or (op.count_include_pad and not op.ceil_mode):
        return nn.constant_like(op.x, prod(op.kernel_shape))
    require(not op.count_include_pad, "only some of its padding counts")
    ones = nn.Expand(nn.constant_like(op.x, 1), nn.dims([1, *spatial, 1])).out
    sums = npu.Epilogue(dtype(op.x)).finish()
    return npu.Pool(
        ones, kernel=op.kernel_shape, combiner="add", route="window", **fields, **sums
    ).out


def _padded_average(x: Value) -> nn.NN:
    return nn.AveragePool(x, kernel_shape=(3, 3), pads=(1, 1, 1, 1))


@rule(_padded_average, (1, 3, 5, 5), stage="lowering")
def layout_pool_channels_last(op: nn.MaxPool | nn.AveragePool) -> Value:
    """MaxPool or AveragePool -> T, npu.pool, T"""
    require(len(op.results) == 1, "the indices are wanted too")
    average = isinstance(op, nn.AveragePool)
    supported(require_wide_accumulator if average else require_kernel_operands, op)
    epilogue = npu.Epilogue(dtype(op.x))
    if isinstance(op, nn.AveragePool):
        epilogue.then(nn.Div, _cells_averaged(op))
    pool = npu.Pool(
        channels_last(op.x),
        kernel=op.kernel_shape,
        combiner="add" if average else "max",
        route="window",
        **geometry(op.window),
        **epilogue.finish(),
    )
    return channels_first(pool.out)


@rule(nn.GlobalAveragePool, (2, 3, 4, 5), stage="lowering")
def layout_global_pool_channels_last(op: nn.GlobalAveragePool | nn.GlobalMaxPool) -> Value:
    """Global pooling -> T, npu.reduce, T"""
    supported(require_wide_accumulator, op)
    average, spatial = isinstance(op, nn.GlobalAveragePool), exact_shape(op.x)[2:]
    epilogue = npu.Epilogue(dtype(op.x))
    if average:
        epilogue.then(nn.Div, nn.dim(prod(spatial), dtype(op.x)))
    axes, combiner = tuple(range(1, len(spatial) + 1)), "add" if average else "max"
    x = channels_last(op.x)
    return channels_first(
        npu.Reduce(x, axes=axes, combiner=combiner, route="reduce", **epilogue.finish()).out
    )


def _batchnorm(x: Value, scale: Value, bias: Value, mean: Value) -> nn.NN:
    return nn.BatchNorm(x, scale, bias, mean, nn.constant([0.5, 1, 2], F32))


@rule(_batchnorm, (2, 3, 4, 4), (3,), (3,), (3,), stage="lowering")
def replace_batchnorm_route(op: nn.BatchNorm) -> Value:
    """A lone BatchNorm -> (x - mean) * (scale / deviation) + bias"""
    supported(require_wide_accumulator, op)
    variance = known_array(op.variance, "the variance").astype(np.float64)
    require(len(set(map(dtype, op.operands))) == 1, "the statistics have another type")
    column = (variance.size, *[1] * (len(exact_shape(op.x)) - 2))
    deviation = nn.constant_like(op.x, np.sqrt(variance + op.epsilon))
    gain = reshaped(nn.Div(op.scale, deviation).out, column)
    centred = nn.Sub(op.x, reshaped(op.mean, column)).out
    return nn.Add(nn.Mul(centred, gain).out, reshaped(op.bias, column)).out
