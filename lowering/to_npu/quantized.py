"""Products and poolings of dequantized tensors become integer kernels, or say why they cannot.

Each gives an int32 result under one Dequantize, which later joins the kernel's epilogue along
with whatever follows it.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import Value, dtype, exact_shape, extents
from ...kernels.arrays import F16, F32, F64, I8, I16, I32, U8, Array, Ints, integer_range
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.rule import Context, Rule, rule
from ...targets.routes import (
    conv_route,
    matmul_route,
    refusal,
    require_integer_kernel,
    require_kernel_operands,
    set_refusal,
    sum_route,
)
from .codes import rounded
from .fixed_point import WIDE_TYPES, real_constant
from .images import conv_kernel, geometry
from .support import channels_first, channels_last, constant_result, reshaped, supported, transposed

HALF_FALLBACK = "float16-fallback"
"""The switch without which a float fallback stays in float32."""
_MAX_DEPTH = 2**31 // 255**2
"""The most products of two centred 8-bit codes that an int32 can add up."""
_HALF_ARITHMETIC = "multiplied by fmlal if the CPU has it, else widened to float32; sums in float32"
_ONE_MEAN = 2**23
"""A mean of centred codes fits int32 in steps this fine."""


@dataclass(frozen=True)
class Factor:
    """A product's operand as 8-bit codes. Without a scale it is an integer already."""

    codes: Value
    zero_point: Value | None
    scale: Value | None

    def centred(self) -> Value:
        """The codes less their zero point, in as few bits as hold them."""
        if self.zero_point is None and dtype(self.codes) == I8:
            return self.codes
        exact = quant.Centre(self.codes, self.zero_point).out
        known = constant_result(exact)
        if known is None:
            return nn.cast(exact, I16)
        fits = known.min() >= -128 and known.max() <= 127
        return nn.constant(known.astype(I8 if fits else I16))


def factor_of(
    value: Value, what: str, channel_axis: int | None = None, *, wide: bool = False
) -> Factor:
    """`value` as codes whose parameters vary along `channel_axis` at most."""
    if not isinstance(source := value.owner, quant.Dequantize | quant.Centre):
        raise Miss(f"{what} are not quantized")
    taken = dtype(source.x) in (I8, U8, *(WIDE_TYPES if wide else ()))
    require(taken, f"{what} are {dtype(source.x).name}, not 8-bit integers")
    zero_point = None if quant.is_zero(source.zero_point) else source.zero_point
    if isinstance(source, quant.Centre):
        whole = zero_point is None or prod(extents(zero_point)) == 1
        require(whole or channel_axis is not None, f"{what} have more than one zero point")
        return Factor(source.x, zero_point, None)
    require(dtype(value) == dtype(source.scale) == F32, f"{what} are not scaled in float32")
    if not source.is_per_tensor:
        along_outputs = (
            not source.block_size and source.axis % len(exact_shape(value)) == channel_axis
        )
        require(along_outputs, f"the scale of {what} varies within a sum")
    spread = None if zero_point is None else source.spread(zero_point)
    return Factor(source.x, spread, reshaped(source.scale, (prod(extents(source.scale)),)))


def constant_weights(value: Value, axis: int) -> tuple[Array, Array]:
    """Their int8 codes, with no zero point, and a scale for each channel along `axis`."""
    w = factor_of(value, "the weights", axis)
    codes = constant_result(w.centred())
    if codes is None or codes.dtype != I8 or w.scale is None:
        raise Miss("the weights are not constant int8 codes")
    return codes, np.broadcast_to(real_constant(w.scale), codes.shape[axis])


def _dequantized(
    x: Factor, w: Factor, depth: int, op: nn.NN, bias: Value | None
) -> tuple[npu.Epilogue, Value | None, Value | None]:
    """The kernel's epilogue, the scale of its result, and any bias that is left to add in float."""
    epilogue = npu.Epilogue(I32)
    if x.scale is None or w.scale is None:
        require(x.scale is w.scale, "only one operand is scaled")
        return epilogue, None, bias
    require(depth <= _MAX_DEPTH, f"a sum of {depth} products might overflow int32")
    scale = nn.Mul(x.scale, w.scale).out
    steps = None if bias is None else _bias_in_steps(bias, scale, depth, op)
    if steps is None:
        return epilogue, scale, bias
    epilogue.then(nn.Add, nn.constant(steps))
    return epilogue, scale, None


def _bias_in_steps(bias: Value, scale: Value, depth: int, op: nn.NN) -> Array | None:
    """The bias as int32, if it fits, and if rounding it changes nothing or precedes a Quantize."""
    real, step = constant_result(bias), constant_result(scale)
    if real is None or step is None or real.ndim > 1:
        return None
    with np.errstate(all="ignore"):
        exact = real.astype(F64) / step
    if not (np.abs(exact) < 2**31 - depth * 255**2).all():
        return None
    nearest, after = np.rint(exact), op.out.get_user_of_unique_use()
    coarser = constant_result(after.scale) if isinstance(after, quant.Quantize) else None
    hidden = coarser is not None and np.abs(step).max() * 32 <= np.abs(coarser).min()
    return nearest.astype(I32) if hidden or np.allclose(nearest, exact, 1e-6, 1e-3) else None


def _with_room_for(bias: Value | None, x: Factor, w: Factor, axis: int) -> Factor:
    """`w`, coarser in each channel whose bias would not fit int32: an NPU cannot add it later.

    Beside such a bias the weights hardly count, so nothing is lost.
    """
    if bias is None or x.scale is None or w.scale is None:
        return w
    real, scale, own, codes = map(constant_result, (bias, x.scale, w.scale, w.centred()))
    if real is None or scale is None or own is None or codes is None or real.ndim > 1:
        return w
    with np.errstate(all="ignore"):
        factor = np.maximum(np.abs(real.astype(F64) / (scale * own)) / 2**29, 1)
    if not 1 < factor.max() < np.inf:
        return w
    coarser = np.rint(codes / factor.reshape(-1, *[1] * (codes.ndim - axis - 1)))
    return Factor(nn.constant(coarser, codes.dtype), None, nn.constant(own * factor, F32))


def _times(value: Value | None, factor: float) -> Value | None:
    if value is None or factor == 1:
        return value
    return nn.Mul(value, nn.constant_like(value, factor)).out


def _scalar_zero_point(x: Factor) -> Value | None:
    return None if x.zero_point is None else reshaped(x.zero_point, ())


def _codes(shape: tuple[int, ...]) -> Value:
    return nn.constant(np.arange(prod(shape)).reshape(shape) * 37 % 255 - 127, I8)


def _quantized_conv(x: Value) -> nn.NN:
    w = quant.Dequantize(_codes((2, 3, 3, 3)), nn.constant([0.01, 0.02]), axis=0)
    return nn.Conv(rounded(x), w.out, nn.constant([0.5, -1.0]), pads=(1, 1, 1, 1))


@rule(_quantized_conv, (1, 3, 5, 5), stage="lowering", target="cpu")
def quant_integer_conv(op: nn.Conv, context: Context) -> Value:
    """Conv(DQ(x), DQ(w)) -> DQ(an int8 convolution)"""
    x, w = factor_of(op.x, "the activations"), factor_of(op.w, "the weights", channel_axis=0)
    supported(require_integer_kernel, op, context.target)
    w = _with_room_for(op.bias, x, w, axis=0) if context.target.quantized else w
    weights = w.centred()
    route = supported(conv_route, op, weights, context.target, context.disabled)
    epilogue, scale, bias = _dequantized(x, w, prod(extents(op.w)[1:]), op, op.bias)
    y = conv_kernel(op, x.codes, weights, route, epilogue, _scalar_zero_point(x))
    y = y if scale is None else quant.Dequantize(y, scale, axis=1).out
    column = (extents(op.w)[0], *[1] * (len(exact_shape(y)) - 2))
    return y if bias is None else nn.Add(y, reshaped(bias, column)).out


def longest_sum(a: Value) -> int:
    """The most terms that a sum along the last axis may have."""
    depth = exact_shape(a)[-1]
    return depth if isinstance(depth, int) else npu.MatMul.longest_open_sum


def _quantized_matmul(x: Value) -> nn.NN:
    return nn.MatMul(rounded(x), quant.Dequantize(_codes((5, 2)), nn.constant([0.01, 0.02])).out)


@rule(_quantized_matmul, (3, 5), stage="lowering", target="cpu")
def quant_integer_matmul(op: nn.MatMul | nn.Gemm, context: Context) -> Value:
    """MatMul(DQ(a), DQ(b)) -> DQ(an int8 matmul); Gemm likewise"""
    x, gemm = factor_of(op.a, "the activations"), op if isinstance(op, nn.Gemm) else None
    route = supported(matmul_route, op, context.disabled)
    is_vector = len(exact_shape(op.a)) == 1
    require(len(exact_shape(op.b)) >= 2, "the weights are a vector")
    require(not (is_vector and context.target.quantized), "an operand is a vector")
    axis = 0 if gemm and gemm.transB else len(exact_shape(op.b)) - 1
    w = factor_of(op.b, "the weights", axis)
    bias = None
    if gemm:
        require(w.scale is not None or gemm.alpha == 1, "alpha scales a product of integers")
        w, bias = replace(w, scale=_times(w.scale, gemm.alpha)), _times(gemm.c, gemm.beta)
    w = _with_room_for(bias, x, w, axis) if context.target.quantized else w
    supported(require_integer_kernel, op, context.target)
    a = transposed(x.codes, (1, 0)) if gemm and gemm.transA else x.codes
    a = reshaped(a, (1, *exact_shape(a))) if is_vector else a
    b = transposed(w.centred(), (1, 0)) if gemm and gemm.transB else w.centred()
    epilogue, scale, bias = _dequantized(x, w, longest_sum(a), op, bias)
    y = npu.MatMul(a, b, _scalar_zero_point(x), route=route, **epilogue.finish()).out
    y = y if scale is None else quant.Dequantize(y, scale, axis=-1).out
    y = reshaped(y, exact_shape(op.out)) if is_vector else y
    return y if bias is None else nn.Add(y, bias).out


def _shifted_conv(x: Value) -> nn.NN:
    w = quant.Dequantize(_codes((2, 3, 3, 3)), nn.constant(0.01)).out
    return nn.Conv(nn.Add(rounded(x), nn.constant(0.02)).out, w, pads=(1, 0, 1, 0))


@rule(_shifted_conv, (2, 3, 5, 5), stage="lowering", target="cpu")
def quant_shift_past_product(op: nn.Conv | nn.MatMul | nn.Gemm) -> Value:
    """Conv(DQ(x) + c, DQ(w)) -> Conv(DQ(x), DQ(w)) + a constant; MatMul and Gemm likewise"""
    x, w, *bias = op.operands
    shifted = producer(x, nn.Add)
    supported(require_kernel_operands, op)
    shift, weights = known_array(shifted.b, "the shift"), constant_result(w)
    require(shift.size == 1 and extents(shifted.a) == extents(x), "the shift is not one number")
    require(factor_of(shifted.a, "the activations").scale is not None, "they are integers")
    producer(w, quant.Dequantize)
    require(weights is not None, "the weights are not constant")
    flat = nn.constant(np.broadcast_to(shift.item(), extents(x)), F32)
    unbiased = op.with_operands([flat, w, *(nn.constant(np.zeros(extents(b)), F32) for b in bias)])
    (offset,) = evaluate([unbiased.out], {})
    require(np.isfinite(offset).all(), "the shift is too large")
    noise = 1e-6 * np.abs(offset).max()
    for axis in range(offset.ndim):  # It varies only by channel, and near any padding.
        if np.ptp(offset, axis=axis).max() <= noise:
            offset = offset.take([0], axis=axis)
    return nn.Add(op.with_operands([shifted.a, w, *bias]).out, nn.constant(offset)).out


def _quantized_pool(x: Value) -> nn.NN:
    return nn.GlobalAveragePool(rounded(x))


@rule(_quantized_pool, (1, 3, 4, 4), stage="lowering", target="cpu")
def quant_integer_pool(op: nn.GlobalAveragePool | nn.AveragePool, context: Context) -> Value:
    """AveragePool(DQ(x)) -> DQ(a sum of codes) / cells"""
    is_reduction = context.target.quantized and isinstance(op, nn.GlobalAveragePool)
    x = factor_of(op.x, "the activations", wide=is_reduction)
    supported(require_integer_kernel, op, context.target)
    require(x.scale is not None, "it is not quantized")
    assert x.scale is not None
    spatial = extents(op.x)[2:]
    if isinstance(op, nn.AveragePool):
        centred, cells = channels_last(nn.cast(x.centred(), I16)), op.divisors(spatial)
        window, fields = geometry(op.window), npu.Epilogue(I32).finish()
        total = npu.Pool(
            centred, kernel=op.kernel_shape, combiner="add", route="window", **window, **fields
        ).out
    else:
        axes = tuple(range(1, len(spatial) + 1))
        total, cells = sum_of_codes(channels_last(x.codes), x.zero_point, axes, context)
    if np.ptp(cells) and context.target.quantized and np.min(cells) > 0:  # It cannot divide.
        shares = nn.constant(_ONE_MEAN // np.expand_dims(cells, -1), I32)
        total, cells = nn.Mul(total, shares).out, _ONE_MEAN
    if np.ptp(cells):
        sums = quant.Dequantize(channels_first(total), x.scale).out
        return nn.Div(sums, nn.constant(cells, F32)).out
    mean_scale = nn.Div(x.scale, nn.constant(np.max(cells), F32)).out
    return quant.Dequantize(channels_first(total), mean_scale).out


def _quantized_mean(x: Value) -> nn.NN:
    return nn.ReduceMean(rounded(x), nn.ints([1]))


@rule(_quantized_mean, (3, 4), stage="lowering", target="cpu")
def quant_integer_reduce(op: nn.ReduceSum | nn.ReduceMean, context: Context) -> Value:
    """ReduceSum or ReduceMean(DQ(x)) -> DQ(a sum of codes)"""
    x = factor_of(op.x, "the activations", wide=context.target.quantized)
    axes = tuple(sorted(op.reduced_axes or ()))
    supported(require_integer_kernel, op, context.target)
    if x.scale is None or not axes:
        raise Miss("it sums no real values")
    is_stored = isinstance(op.out.get_user_of_unique_use(), quant.Quantize)
    if context.target.quantized and is_stored and (axes, len(exact_shape(op.x))) == ((2, 3), 4):
        # A global pool by another name. Channels-last, it is one window.
        total, cells = sum_of_codes(channels_last(x.codes), x.zero_point, (1, 2), context)
        total = channels_first(total)
    else:
        total, cells = sum_of_codes(x.codes, x.zero_point, axes, context)
    scale = (
        nn.Div(x.scale, nn.constant(cells, F32)).out if isinstance(op, nn.ReduceMean) else x.scale
    )
    return quant.Dequantize(reshaped(total, exact_shape(op.out)), scale).out


def sum_of_codes(
    codes: Value, zero_point: Value | None, axes: Ints, context: Context
) -> tuple[Value, int]:
    """The sum of the centred codes, and how many each has."""
    cells, epilogue = prod(exact_shape(codes)[axis] for axis in axes), npu.Epilogue(I32)
    if not isinstance(cells, int):
        raise Miss("it sums over an open extent")
    require(cells * 256 ** dtype(codes).itemsize < 2**31, "the sum might overflow int32")
    if zero_point is not None:
        offset = nn.Mul(nn.cast(zero_point, I32), nn.constant(cells, I32)).out
        known = constant_result(offset)
        epilogue.then(nn.Sub, offset if known is None else nn.constant(known))
    route = sum_route(codes, axes, context.target)
    return npu.Reduce(codes, axes=axes, combiner="add", route=route, **epilogue.finish()).out, cells


def _requantized(x: Value) -> nn.NN:
    total = quant.Dequantize(nn.cast(nn.Mul(x, nn.constant(99.0)).out, I32), nn.constant(0.01))
    return quant.Quantize(total.out, nn.constant(0.07), nn.constant(5, I8))


@rule(_requantized, (3, 4), exactness="approximate", stage="lowering", target="cpu")
def quant_requantize(op: quant.Quantize) -> Value:
    """Q(DQ(an int32 accumulator)) -> Rescale, by one multiplier"""
    source = producer(op.x, quant.Dequantize)
    require(dtype(source.x) == I32 and source.zero_point is None, "it is not an accumulator")
    require(op.is_per_tensor and not source.block_size, "the scales are not per tensor or channel")
    require(op.code_type.kind in "iu" and op.code_type.itemsize <= 2, "the codes are not narrow")
    scale = constant_result(source.spread(source.scale))
    if scale is None:
        raise Miss("the accumulator's scale is not a constant")
    multiplier = nn.constant(scale.astype(F64) / known_array(op.scale, "the scale").item(), F32)
    zero = 0 if op.zero_point is None else int(known_array(op.zero_point, "the zero point").item())
    return quant.Rescale(source.x, multiplier, to=op.code_type, zero_point=zero).out


def _weight_only_conv(x: Value) -> nn.NN:
    return nn.Conv(x, quant.Dequantize(_codes((2, 3, 3, 3)), nn.constant(0.01)).out)


@rule(_weight_only_conv, (1, 3, 5, 5), exactness="approximate", stage="lowering", target="cpu")
def quant_float_fallback(
    op: nn.Conv | nn.ConvTranspose | nn.MatMul | nn.Gemm, context: Context
) -> Value:
    """A product that cannot run in integers -> the same in float, its weights expanded once

    Its operands are float16 where the model rounds its activations anyway and the target has it.
    """
    x, w, *bias = op.operands
    quantized = isinstance(x.owner, quant.Dequantize)
    require(refusal(op) is None and dtype(x).kind == "f", "it has been looked at")
    require(quantized or nn.constant_value(w) is None, "nothing about it is quantized")
    weights = constant_result(w)
    require(quantized or weights is not None, "its weights are not constant")
    reason = _why_not_integer(op, context) if quantized else "only its weights are compressed"
    half = quantized and F16 in context.target.float_types and not isinstance(op, nn.ConvTranspose)
    half = half and HALF_FALLBACK not in context.disabled
    half = half and weights is not None and _fits_half(op, weights)
    operands = [x, w if weights is None else nn.constant(weights)]
    operands += [b if (known := constant_result(b)) is None else nn.constant(known) for b in bias]
    fallback = op.with_operands([nn.cast(v, F16) for v in operands] if half else operands)
    widened = f" ({_HALF_ARITHMETIC})" if dtype(fallback.out) == F16 else ""
    set_refusal(fallback, f"it runs in {dtype(fallback.out).name}{widened}: {reason}")
    return nn.cast(fallback.out, dtype(op.out))


def _fits_half(op: nn.NN, weights: Array) -> bool:
    """Whether the operands and the result can neither overflow float16 nor vanish in it."""
    source = producer(op.operands[0], quant.Dequantize)
    scale, codes = constant_result(source.scale), dtype(source.x)
    bias = constant_result(op.operands[2]) if len(op.operands) > 2 else np.zeros(())
    if scale is None or bias is None or codes.kind not in "iu":
        return False
    (low, high), magnitudes = integer_range(codes), np.abs(weights)
    gemm = op if isinstance(op, nn.Gemm) else None
    if isinstance(op, nn.Conv) or (gemm and gemm.transB):
        sums = magnitudes.reshape(len(weights), -1).sum(axis=1)
    else:
        sums = magnitudes.sum(axis=max(weights.ndim - 2, 0))
    alpha, beta = (abs(gemm.alpha), abs(gemm.beta)) if gemm else (1, 1)
    step, offset = float(np.abs(scale).max()), float(np.abs(bias).max(initial=0))
    gain, weight = float(sums.max(initial=0)), float(magnitudes.max(initial=0))
    largest = (high - low) * step
    peaks = largest, weight, offset, largest * gain * max(alpha, 1) + offset * beta
    limits = np.finfo(F16)
    return all(peak < float(limits.max) for peak in peaks) and (
        min(step, weight, step * gain * alpha) >= float(limits.smallest_normal)
    )


def _why_not_integer(op: nn.NN, context: Context) -> str:
    attempts: tuple[Rule, ...] = quant_integer_conv, quant_integer_matmul
    for attempt in (one for one in attempts if isinstance(op, one.roots)):
        try:
            attempt.rewrite(op, context)
        except Miss as miss:
            return str(miss)
        return f"{attempt.name} is switched off"
    return f"no integer kernel takes {op.name}"
