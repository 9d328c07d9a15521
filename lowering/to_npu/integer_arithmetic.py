"""For targets that have no floats: arithmetic between codes, in int32."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, I8, I32, U8
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded, unary_chain
from .fixed_point import fixed, is_accumulator, parameters, real_constant, require_integer_only
from .support import follows_from_constants, supported

_ADD_HEADROOM = 2**20
"""Addends are scaled up this far before they meet, as TensorFlow Lite does."""
_ONE_SLOPE = 2**15
_ONE_FACTOR = 2**22
_Binary = nn.Add | nn.Sub | nn.Mul | nn.Max | nn.Min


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
    if is_accumulator(prelu.x):  # It has no bits to spare, so each side is rescaled on its own.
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
