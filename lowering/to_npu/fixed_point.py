"""For targets that have no floats: everything between two Quantizes in integer arithmetic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, F64, I8, I32, I64, U8, Array, DType, integer_range
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded, unary_chain
from .support import constant_result, follows_from_constants, supported

_ADD_HEADROOM = 2**20
"""Addends are scaled up this far before they meet, as TensorFlow Lite does."""
_ONE_SLOPE, _ONE_FACTOR, _ONE_TAP = 2**15, 2**22, 2**11
_Binary = nn.Add | nn.Sub | nn.Mul | nn.Max | nn.Min

_TOLERANCE = 2
"""By how many codes a table may miss, because its index is rounded."""
_MOST_TABLES = 8
_MAGNITUDES = np.geomspace(1e-6, 1e6, 8192)
_POINTS = np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES])

_Function = Callable[[Array], Array]
"""From real numbers to codes."""


def require_integer_only(context: Context) -> None:
    require(context.target.quantized, "the target computes in float too")


def fixed(
    x: Value, scale: Array | float, to: DType, context: Context, zeros: tuple[int, int] = (0, 0)
) -> Value:
    """`(x - zeros[0]) * scale + zeros[1]`, the scale as a 31-bit multiplier and a shift."""
    require(
        np.all((np.asarray(scale) >= 0) & (np.asarray(scale) < 2**28)), "no shift gives its scale"
    )
    fraction, exponent = np.frexp(np.asarray(scale, F64))
    shift = np.minimum(31 - exponent, 62)
    multiplier = np.minimum(np.rint(np.ldexp(fraction, exponent + shift)), 2**31 - 1)
    return quant.FixedRescale(
        x,
        nn.constant(multiplier, I32),
        nn.constant(shift, I8),
        to=to,
        input_zero_point=zeros[0],
        zero_point=zeros[1],
        double_round=context.target.rounding == "double",
    ).out


def parameters(op: quant.Linear) -> tuple[float, int]:
    require(op.is_per_tensor, "the parameters vary within the tensor")
    zero = 0 if op.zero_point is None else int(known_array(op.zero_point, "the zero point").item())
    return float(known_array(op.scale, "the scale").item()), zero


def real_constant(value: Value) -> Array:
    """The numbers of a constant, which may be dequantized."""
    known = constant_result(value)
    if known is None or not np.isfinite(known).all():
        raise Miss("an operand is not a finite constant")
    return known.astype(F64)


def _accumulator(x: Value) -> Value:
    return quant.Dequantize(nn.cast(nn.Mul(x, nn.constant(999.0)).out, I32), nn.constant(0.001)).out


def _is_accumulator(value: Value) -> bool:
    source = value.owner
    return (
        isinstance(source, quant.Dequantize)
        and dtype(source.x) == I32
        and quant.is_zero(source.zero_point)
    )


def _rescaled(x: Value) -> nn.NN:
    return quant.Rescale(nn.cast(x, I32), nn.constant([0.3, 7.1, 20.2]), to=I8, zero_point=5)


@rule(_rescaled, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_fixed_point_multiplier(op: quant.Rescale, context: Context) -> Value:
    """Rescale by a float -> by an integer multiplier and a shift, rounding as the target does"""
    require_integer_only(context)
    x, multiplier = op.x, known_array(op.multiplier, "the multiplier")
    if multiplier.max() >= 0.5 and dtype(x) == I32 and op.to.itemsize <= 2:
        # TOSA leaves a result beyond 30 bits undefined, even though it would saturate.
        reach = np.minimum(np.ceil(2**17 / np.maximum(multiplier.astype(F64), 1e-9)), 2**31 - 1)
        x = nn.Min([nn.Max([x, nn.constant(-reach, I32)]).out, nn.constant(reach, I32)]).out
    return fixed(x, multiplier, op.to, context, (0, op.zero_point))


def _biased(x: Value) -> nn.NN:
    return nn.Add(_accumulator(x), nn.constant([0.5, -0.25, 2.0]))


@rule(_biased, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_bias_int32(op: nn.Add | nn.Sub, context: Context) -> Value:
    """DQ(an accumulator) + constant -> DQ(the accumulator + an int32 bias)"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(_is_accumulator(op.a), "it is not an accumulator")
    require(extents(op.out) == extents(op.a), "the bias broadcasts the accumulator")
    bias, step = constant_result(op.b), constant_result(source.spread(source.scale))
    if bias is None or step is None:
        raise Miss("the bias or the scale is not a constant")
    with np.errstate(all="ignore"):
        steps = np.rint(bias.astype(F64) / step)
    require((np.abs(steps) < 2**30).all(), "the bias does not fit int32 beside the sum")
    return source.replacing(x=op.with_operands([source.x, nn.constant(steps, I32)]).out).out


def _weighted(x: Value) -> nn.NN:
    return nn.Mul(_accumulator(x), nn.constant([0.5, -0.25, 0.0]))


@rule(_weighted, (4, 3), stage="lowering", target="npu")
def quant_channel_scale(op: nn.Mul, context: Context) -> Value:
    """DQ(an accumulator) * constant -> DQ(the accumulator * the signs), with other scales"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(_is_accumulator(op.a), "it is not an accumulator")
    require(extents(op.out) == extents(op.a), "the factor broadcasts the accumulator")
    step = real_constant(source.spread(source.scale))
    scale = step * real_constant(op.b)
    varying = [axis - scale.ndim for axis, extent in enumerate(scale.shape) if extent > 1]
    require(len(varying) <= 1, "the scale would vary along several axes")
    x = source.x if (scale > 0).all() else nn.Mul(source.x, nn.constant(np.sign(scale), I32)).out
    magnitudes = nn.constant(np.abs(np.where(scale, scale, step)).reshape(-1), F32)
    return quant.Dequantize(x, magnitudes, axis=varying[0] if varying else 0).out


def _clamped(x: Value) -> Value:
    return rounded(nn.Clip(_accumulator(x), nn.constant(-1.0), nn.constant(1.0)).out)


@rule(_clamped, (4, 3), exactness="exact", stage="lowering", target="npu")
def quant_integer_clamp(op: quant.Quantize, context: Context) -> Value:
    """Q(Relu or Clip(x)) -> Clip(Q(x)), between the codes of the bounds"""
    require_integer_only(context)
    clamp = producer(op.x, (nn.Relu, nn.Clip), only_use=True)
    require(parameters(op)[0] > 0 and op.code_type.kind in "iu", "quantizing reverses the order")
    for bound in clamp.operands[1:]:
        known_array(bound, "a bound")
    extremes = np.array([-np.inf, np.inf], dtype(clamp.x)).reshape(
        *[1] * (len(extents(op.x)) - 1), 2
    )
    low, high = evaluate([op.out], {clamp.x: extremes})[0].flat
    codes = op.replacing(x=clamp.x).out
    whole = (low, high) == integer_range(op.code_type)
    return codes if whole else nn.Clip(codes, nn.constant(low), nn.constant(high)).out


def _sum(a: Value, b: Value) -> Value:
    return rounded(nn.Add(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_sum, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_elementwise(op: quant.Quantize, context: Context) -> Value | dict[Value, Value]:
    """Q(DQ(a) + DQ(b)) -> both brought to one scale in int32, added and rescaled; -, * and more

    An operand may be a constant. Before an activation, the sum is left as an accumulator.
    """
    require_integer_only(context)
    require(op.code_type in (I8, U8), "the result is not 8-bit")
    real = op.x.owner.x if isinstance(op.x.owner, nn.PRelu) else op.x
    if not _combines_codes(real):
        real, _ = unary_chain(op, _combines_codes)
    binary = producer(real, (nn.Add, nn.Sub, nn.Mul, nn.Max, nn.Min))
    supported(require_integer_kernel, binary, context.target)
    wide, step = (_factors if isinstance(binary, nn.Mul) else _addends)(binary, context)
    total = binary.with_operands(wide).out
    if real is not op.x:
        return {real: quant.Dequantize(total, nn.constant(step, F32)).out}
    scale, zero = parameters(op)
    return fixed(total, step / scale, op.code_type, context, (0, zero))


def _bytes_of(value: Value) -> quant.Dequantize | None:
    if not isinstance(source := value.owner, quant.Dequantize):
        return None
    return source if dtype(source.x) in (I8, U8) and source.is_per_tensor else None


def _combines_codes(value: Value) -> bool:
    """Whether a binary op makes it of 8-bit codes, and constants at most."""
    if not isinstance(binary := value.owner, _Binary):
        return False
    others = [x for x in binary.operands if _bytes_of(x) is None]
    return len(others) < len(binary.operands) and all(map(follows_from_constants, others))


def _factors(binary: nn.NN, context: Context) -> tuple[list[Value], float]:
    """Its operands as int32, and the step of their product."""
    wide, step = list[Value](), 1.0
    for x in binary.operands:
        if source := _bytes_of(x):
            own, zero = parameters(source)
            wide.append(fixed(source.x, 1, I32, context, (zero, 0)))
        else:
            own = float(np.abs(known := real_constant(x)).max() or 1) / _ONE_FACTOR
            wide.append(nn.constant(np.rint(known / own), I32))
        step *= own
    return wide, step


def _addends(binary: nn.NN, context: Context) -> tuple[list[Value], float]:
    """Its operands as int32 with one step, and that step."""
    sources = [_bytes_of(x) for x in binary.operands]
    step = 2 * max(parameters(source)[0] for source in sources if source) / _ADD_HEADROOM
    require(step > 0, "the scales are negative")
    wide: list[Value] = []
    for x, source in zip(binary.operands, sources, strict=True):
        if source:
            own, zero = parameters(source)
            wide.append(fixed(source.x, own / step, I32, context, (zero, 0)))
        else:
            steps = np.rint(real_constant(x) / step)
            require(np.abs(steps).max() < 2**30, "the constant dwarfs the codes")
            wide.append(nn.constant(steps, I32))
    return wide, step


def _prelu(x: Value) -> Value:
    return rounded(nn.PRelu(rounded(x), nn.constant([0.25, -0.5, 2.0])).out, 0.07)


@rule(_prelu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_prelu(op: quant.Quantize, context: Context) -> Value:
    """Q(PRelu(DQ(x), slope)) -> max(x, 0) + min(x, 0) * slope in int32, rescaled"""
    require_integer_only(context)
    prelu = producer(op.x, nn.PRelu)
    source, slope = producer(prelu.x, quant.Dequantize), real_constant(prelu.slope)
    require(op.code_type in (I8, U8), "the result is not 8-bit")
    supported(require_integer_kernel, prelu, context.target)
    (scale, zero), origin = parameters(op), nn.constant(0, I32)
    if _is_accumulator(prelu.x):  # It has no bits to spare, so each side is rescaled on its own.
        gain = real_constant(source.spread(source.scale)) / scale
        above = fixed(nn.Max([source.x, origin]).out, gain, I32, context)
        below = nn.Mul(nn.Min([source.x, origin]).out, nn.constant(np.sign(slope), I32)).out
        total = nn.Add(above, fixed(below, gain * np.abs(slope), I32, context)).out
        return fixed(total, 1, op.code_type, context, (0, zero))
    require(dtype(source.x) in (I8, U8), "the codes are not 8-bit")
    require(np.abs(slope).max() < 2**7, "the slope is too steep")
    own, own_zero = parameters(source)
    x = fixed(source.x, 1, I32, context, (own_zero, 0))
    above = nn.Mul(nn.Max([x, origin]).out, nn.constant(_ONE_SLOPE, I32)).out
    below = nn.Mul(nn.Min([x, origin]).out, nn.constant(np.rint(slope * _ONE_SLOPE), I32)).out
    return fixed(
        nn.Add(above, below).out, own / _ONE_SLOPE / scale, op.code_type, context, (0, zero)
    )


def _enlarged(x: Value) -> Value:
    y = nn.Resize(rounded(x), None, nn.constant([1, 1, 2, 1.5]), mode="linear").out
    return quant.Quantize(y, nn.constant(0.05), nn.constant(0, I8)).out


@rule(_enlarged, (1, 2, 3, 4), exactness="approximate", stage="lowering", target="npu")
def quant_integer_resize(op: nn.Resize, context: Context) -> Value:
    """Resize(DQ(x)), linear or cubic -> DQ(for each axis, a weighted sum of gathers in int32)"""
    require_integer_only(context)
    source = producer(op.x, quant.Dequantize)
    require(op.mode != "nearest", "it only picks cells")
    require(dtype(source.x) in (I8, U8), "the codes are not 8-bit")
    supported(require_integer_kernel, op, context.target)
    (step, zero), all_taps = parameters(source), op.taps() or []
    resized = [(axis, taps) for axis, taps in enumerate(all_taps) if taps is not None]
    require(len(resized) in (1, 2), "it does not interpolate along one or two known axes")
    y, largest = source.x, 255
    for axis, (indices, weights) in reversed(resized):
        require(indices.shape[1] <= 8, "it has too many taps")
        # Rounding the running sums keeps their total, and so a flat image flat.
        shares = np.diff(np.rint(weights.astype(F64).cumsum(axis=1) * _ONE_TAP), axis=1, prepend=0)
        largest, step = largest * np.abs(shares).sum(axis=1).max(), step / _ONE_TAP
        require(largest < 2**31, "the sum might overflow int32")
        column, terms = (-1, *[1] * (len(all_taps) - axis - 1)), list[Value]()
        for where, share in zip(indices.T, shares.T, strict=True):
            cells = nn.Gather(y, nn.constant(where, I64), axis=axis).out
            cells = fixed(cells, 1, I32, context, (zero, 0)) if y is source.x else cells
            terms.append(nn.Mul(cells, nn.constant(share.reshape(column), I32)).out)
        y = reduce(lambda a, b: nn.Add(a, b).out, terms)
    return quant.Dequantize(y, nn.constant(step, F32)).out


@dataclass(frozen=True)
class _Stretch:
    """The inputs that one table serves. Beyond them, it repeats its ends."""

    low: float
    high: float

    @property
    def grid(self) -> tuple[float, int]:
        """The scale and zero point of its index."""
        low, high = min(self.low, 0), max(self.high, 0)
        step = float(F32.type((high - low) / 254))
        return step, -128 + int(np.ceil(-low / step))

    def entries(self, f: _Function) -> Array:
        step, zero = self.grid
        inputs = (np.arange(256, dtype=U8).view(I8).astype(F32) - zero) * step
        return f(inputs.clip(self.low, self.high))

    def error(self, f: _Function) -> int:
        (step, _), points = self.grid, _POINTS.clip(self.low, self.high)
        nearest = (np.rint(points / step) * step).clip(self.low, self.high)
        return int(np.abs(f(nearest).astype(I32) - f(points)).max())

    def halves(self) -> list["_Stretch"]:
        """Every index holds 0, so only a stretch nearer to 0 gets a finer one."""
        middle = 0 if self.low < 0 < self.high else max(self.low, self.high, key=abs) / 4
        require(self.low < middle < self.high, "it is too steep for a table")
        return [_Stretch(self.low, middle), _Stretch(middle, self.high)]


def _stretches(f: _Function) -> list[_Stretch]:
    """In rising order, they cover the inputs outside which `f` no longer changes."""
    changes = np.flatnonzero(np.diff(f(_POINTS).astype(I32)))
    levels_off = changes.size and changes[0] > 0 and changes[-1] + 2 < _POINTS.size
    require(levels_off, "it never levels off")
    first, last = map(float, _POINTS[[changes[0], changes[-1] + 1]])
    pending = [_Stretch(min(first, 0), max(last, 0))]
    found: list[_Stretch] = []
    while pending:
        require(len(found) + len(pending) <= _MOST_TABLES, "it would take too many tables")
        if (stretch := pending.pop(0)).error(f) <= _TOLERANCE:
            found.append(stretch)
        else:
            pending[:0] = stretch.halves()
    return found


def _silu(x: Value) -> Value:
    y = _accumulator(x)
    silu = nn.Mul(y, nn.Sigmoid(y).out).out
    return quant.Quantize(silu, nn.constant(0.05), nn.constant(-100, I8)).out


@rule(_silu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_activation_range(op: quant.Quantize, context: Context) -> Value:
    """Q(f(DQ(an accumulator))) -> a Rescale to 8 bits, and a table

    Where long tails would make one table too coarse, several add up.
    """
    require_integer_only(context)
    require(op.code_type in (I8, U8) and extents(op.x), "the result is not 8-bit")
    real, _ = unary_chain(op, _is_accumulator)
    require(real is not op.x and extents(real) == extents(op.x), "there is no activation")

    def codes_at(points: Array) -> Array:
        row = points.astype(dtype(real)).reshape(*[1] * (len(extents(real)) - 1), -1)
        return evaluate([op.out], {real: row})[0].reshape(-1)

    stretches, parts = _stretches(codes_at), list[Value]()
    for stretch in stretches:
        step, zero = stretch.grid
        index = quant.Quantize(real, nn.constant(step, F32), nn.constant(zero, I8)).out
        parts.append(quant.Table(index, TensorData.of(stretch.entries(codes_at))).out)
    if len(parts) == 1:
        return parts[0]
    # All tables but one are at an end, and so give the value at one of the joints.
    joints = codes_at(np.array([stretch.low for stretch in stretches[1:]])).sum(dtype=I32)
    wide = [nn.cast(part, I32) for part in parts]
    total = reduce(lambda a, b: nn.Add(a, b).out, [*wide, nn.constant(-joints, I32)])
    return fixed(total, 1, op.code_type, context)
