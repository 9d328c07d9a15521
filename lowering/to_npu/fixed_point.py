"""Fixed-point scaling, which the rules for targets that have no floats build on."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F64, I8, I16, I32, U8, Array, DType
from ...rewrites.matching import Miss, known_array, require
from ...rewrites.rule import Context
from .support import constant_result

WIDE_TYPES = (I16, np.dtype(np.uint16))
CODE_TYPES = (I8, U8, *WIDE_TYPES)


def require_integer_only(context: Context) -> None:
    require(context.target.quantized, "the target computes in float too")


def round_away(x: Array) -> Array:
    """To whole numbers, with ties away from zero, as C's `round`."""
    return np.copysign(np.floor(np.abs(x, dtype=F64) + 0.5), x)


def multiplier_and_shift_of(scale: Array | float, bits: int) -> tuple[Array, Array]:
    """`scale` as `multiplier / 2**shift`, with a multiplier of so many bits beside its sign."""
    scale = np.asarray(scale, F64)
    require(np.all((scale >= 0) & (scale < 2 ** (bits - 3))), "no shift gives its scale")
    fraction, exponent = np.frexp(scale)
    shift = np.minimum(bits - exponent, 62)
    multiplier = np.minimum(round_away(np.ldexp(fraction, exponent + shift)), 2**bits - 1)
    return multiplier, shift


def multiplier_and_shift(scale: Array | float, bits: int) -> tuple[Value, Value]:
    multiplier, shift = multiplier_and_shift_of(scale, bits)
    return nn.constant(multiplier, I32), nn.constant(shift, I8)


def fixed(
    x: Value, scale: Array | float, to: DType, context: Context, zeros: tuple[int, int] = (0, 0)
) -> Value:
    """`(x - zeros[0]) * scale + zeros[1]`, the scale as a 31-bit multiplier and a shift."""
    return quant.FixedRescale(
        x,
        *multiplier_and_shift(scale, 31),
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


def example_accumulator(x: Value) -> Value:
    return quant.Dequantize(nn.cast(nn.Mul(x, nn.constant(999.0)).out, I32), nn.constant(0.001)).out


def is_accumulator(value: Value) -> bool:
    source = value.owner
    return (
        isinstance(source, quant.Dequantize)
        and dtype(source.x) == I32
        and quant.is_zero(source.zero_point)
    )


def is_wide(value: Value) -> bool:
    """Whether it is dequantized from 16-bit codes."""
    return isinstance(source := value.owner, quant.Dequantize) and dtype(source.x) in WIDE_TYPES
