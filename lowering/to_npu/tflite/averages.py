"""Pools, means and bilinear interpolation."""

from functools import reduce
from math import isclose

import numpy as np

from ....dialects import nn, npu, quant
from ....dialects.tensor_types import Value, exact_shape
from ....kernels.arrays import I8, I32, I64, Array, DType
from ....rewrites.legality import static_extents
from ....rewrites.matching import producer, require
from ....rewrites.rule import Context, rule
from ..codes import rounded
from ..fixed_point import multiplier_and_shift_of
from ..images import geometry
from ..quantized import sum_of_codes
from ..support import channels_first, channels_last, reshaped
from .operands import codes_of, example_codes, int32, plus, result_of, running

_ONE_CELL = 2**10
"""Interpolation places a new cell among the old ones in steps this fine."""


def _pooled(x: Value) -> Value:
    return example_codes(nn.AveragePool(rounded(x), kernel_shape=(3, 3), pads=(1, 1, 1, 1)).out)


@rule(_pooled, (1, 3, 4, 4), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_pool(op: quant.Quantize, context: Context) -> Value:
    """Q(AveragePool(DQ(x))) -> the rounded mean of the codes, as TFLite's AVERAGE_POOL_2D"""
    result_of(op, context)
    pool = running(op.x, nn.AveragePool, context)
    x = codes_of(pool.x)
    spatial = static_extents(pool.x, slice(2, None), "the image")
    cells = pool.divisors(spatial)
    inside = pool.replacing(count_include_pad=False).divisors(spatial)
    require(cells.min() > 0, "a window is all padding")
    fields = npu.Epilogue(I32).finish()
    total = npu.Pool(
        channels_last(x.value),
        kernel=pool.kernel_shape,
        combiner="add",
        route="window",
        **geometry(pool.window),
        **fields,
    ).out
    total = plus(total, _by_pixel(cells - inside) * x.zero)
    return _requantized(op, pool.x, channels_first(_divided(total, _by_pixel(cells), x.type)))


def _requantized(op: quant.Quantize, real: Value, codes: Value) -> Value:
    """`op` of `codes`, which keep the scale and zero point of `real`."""
    return op.replacing(x=producer(real, quant.Dequantize).replacing(x=codes).out).out


def _by_pixel(counts: Array) -> Array:
    return counts[..., None] if np.ptp(counts) else counts.max()


def _divided(total: Value, cells: Array, to: DType) -> Value:
    """A sum of so many codes over their number, with ties rounded away from zero.

    The multiplier is a little too large: enough to tip a tie, and too little to tip anything else.
    """
    largest = cells * 256.0**to.itemsize
    require(largest.max() < 2**28, "the window is too large")
    shift = np.maximum(np.ceil(np.log2(2 * largest * cells)), 31).astype(I64)
    multiplier = np.minimum(2**shift // cells + 1, 2**31 - 1)
    return quant.FixedRescale(total, int32(multiplier), nn.constant(shift, I8), to=to).out


def _averaged(x: Value) -> Value:
    return example_codes(nn.ReduceMean(rounded(x), nn.ints([1])).out, 0.03)


@rule(_averaged, (3, 5), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_mean(op: quant.Quantize, context: Context) -> Value:
    """Q(ReduceMean(DQ(x))) -> a sum of codes, rescaled, as TFLite's MEAN; ReduceSum likewise"""
    y = result_of(op, context)
    mean = running(op.x, (nn.ReduceMean, nn.ReduceSum, nn.GlobalAveragePool), context)
    x, dims = codes_of(mean.x), exact_shape(mean.x)
    if isinstance(mean, nn.GlobalAveragePool):
        codes, axes = channels_last(x.value), tuple(range(1, len(dims) - 1))
    else:
        codes, axes = x.value, tuple(sorted(mean.reduced_axes or ()))
    require(axes, "no axis is known to be reduced")
    total, cells = sum_of_codes(codes, int32(x.zero) if x.zero else None, axes, context)
    multiplier, shift = map(int, multiplier_and_shift_of(x.scale / y.scale, 31))
    if not isinstance(mean, nn.ReduceSum):
        more = min(cells.bit_length() - 1, 62 - shift)
        multiplier, shift = (multiplier << more) // cells, shift + more
    rescaled = quant.FixedRescale(
        total,
        int32(multiplier),
        nn.constant(shift, I8),
        to=y.type,
        zero_point=y.zero,
        double_round=context.target.rounding == "double",
    ).out
    if isinstance(mean, nn.GlobalAveragePool):
        return channels_first(rescaled)
    return reshaped(rescaled, exact_shape(op.out))


def _enlarged(x: Value) -> Value:
    return example_codes(
        nn.Resize(rounded(x), None, nn.constant([1, 1, 2, 1.5]), mode="linear").out
    )


@rule(_enlarged, (1, 2, 3, 4), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_resize(op: quant.Quantize, context: Context) -> Value:
    """Q(Resize(DQ(x))), linear -> a weighted sum of four gathers, as TFLite's RESIZE_BILINEAR"""
    result_of(op, context)
    resize = running(op.x, nn.Resize, context)
    x = codes_of(resize.x)
    old, new = exact_shape(resize.x), exact_shape(resize.out)
    mode = resize.coordinate_transformation_mode
    require(resize.mode == "linear" and not resize.antialias, "it is not plainly linear")
    require(mode in ("half_pixel", "asymmetric", "align_corners"), f"TFLite has no {mode}")
    require(resize.keep_aspect_ratio_policy == "stretch", "it keeps the aspect ratio")
    require(x.type == I8, "the codes are not int8")
    axes = [axis for axis in range(len(old)) if old[axis] != new[axis]]
    require(len(axes) in (1, 2), "it does not interpolate along one or two axes")

    corners: list[tuple[Value, list[Value]]] = [(x.value, [])]
    for axis in axes:
        column = (-1, *[1] * (len(old) - axis - 1))
        neighbours = _neighbours(*_resized(resize, axis), mode)
        corners = [
            (
                nn.Gather(cells, nn.constant(where, I64), axis=axis).out,
                [*shares, int32(share.reshape(column))],
            )
            for cells, shares in corners
            for where, share in neighbours
        ]
    terms = [
        reduce(lambda a, b: nn.Mul(a, b).out, shares, nn.cast(cells, I32))
        for cells, shares in corners
    ]
    total = reduce(lambda a, b: nn.Add(a, b).out, terms)
    # This multiplier leaves the sum as it is, and the second rounding takes ties away from zero.
    shift = nn.constant(30 + (_ONE_CELL ** len(axes)).bit_length(), I8)
    codes = quant.FixedRescale(total, int32(2**31 - 1), shift, to=I8, double_round=True).out
    return _requantized(op, resize.x, codes)


def _resized(resize: nn.Resize, axis: int) -> tuple[int, int]:
    """The extent before and after."""
    (old,) = static_extents(resize.x, slice(axis, axis + 1), "the image")
    (new,) = static_extents(resize.out, slice(axis, axis + 1), "the result")
    scale = (resize.given_scales() or {}).get(axis, new / old)
    require(isclose(scale, new / old, rel_tol=1e-6), "its scale is not the ratio of its sizes")
    return old, new


def _neighbours(old: int, new: int, mode: str) -> list[tuple[Array, Array]]:
    """The old cell before each new one with its share, and the one after it with its share."""
    spans = (old - 1, new - 1) if mode == "align_corners" and new > 1 else (old, new)
    stride = (_ONE_CELL * spans[0] + spans[1] // 2) // spans[1]
    places = np.arange(new) * stride
    if mode == "half_pixel":
        places += stride // 2 - _ONE_CELL // 2
    before = (places // _ONE_CELL).clip(0, old - 1)
    after = (-(-places // _ONE_CELL)).clip(0, old - 1)
    share = places - before * _ONE_CELL
    return [(before, _ONE_CELL - share), (after, share)]
