"""Letting a scale, a zero point or a code type do the work of another op."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, I8, U8, Array, DType, integer_range
from ...targets.target import Target, Unit
from ..matching import Miss, known_array, known_rank, producer, require
from ..rule import Context, rule
from .grids import example_pair, example_parameters, grid_of

_SLACK = 1e-4
"""How far from a whole number of steps a shift may be: both are rounded floats."""


def _rectified(x: Value) -> nn.NN:
    return quant.Quantize(nn.Relu(x).out, *example_parameters(0.05, -128, I8))


@rule(_rectified, (3, 4), exactness="exact", allows_refused=True)
def quant_absorb_clamp(op: quant.Quantize) -> Value:
    """Quantize(Relu(x) or Clip(x)) -> Quantize(x), if it saturates at the bounds anyway"""
    clamp = producer(op.x, (nn.Relu, nn.Clip), only_use=True)
    grid = grid_of(op)
    require((grid.scale > 0).all(), "a scale is negative")
    bounds = [0, np.inf]
    if isinstance(clamp, nn.Clip):
        bounds = [_bound(clamp.min, -np.inf), _bound(clamp.max, np.inf)]
    with np.errstate(over="ignore"):
        low, high = (np.rint(np.float32(bound) / grid.scale) for bound in bounds)
    lowest, highest = grid.steps
    require((low <= lowest).all() and (high >= highest).all(), "some codes lie beyond the bounds")
    return op.replacing(x=clamp.x).out


def _bound(value: Value | None, default: float) -> float:
    return default if value is None else known_array(value, "a bound").item()


def _scaled_after(x: Value) -> nn.NN:
    return nn.Mul(example_pair(x, 0.05, 3, I8), nn.constant(4.0))


@rule(_scaled_after, (3, 4), exactness="approximate", target="npu", allows_refused=True)
def quant_fold_affine(op: nn.Mul | nn.Add | quant.Quantize, context: Context) -> Value:
    """Dequantize(q) * c or + c, Quantize(x * c or + c) -> the same with other parameters

    A value that lies on a tie may get the neighbouring code.
    """
    require(context.target.quantized, "the target computes floats as they are")
    if isinstance(op, quant.Quantize):
        step = producer(op.x, (nn.Mul, nn.Add), only_use=True)
        x, c = (step.a, step.b) if nn.constant_value(step.a) is None else (step.b, step.a)
        return _absorbing(op, x, step, c)
    source = producer(op.a, quant.Dequantize, only_use=True)
    return _absorbing(source, source.x, op, op.b)


def _absorbing(
    op: quant.Quantize | quant.Dequantize, x: Value, step: nn.Mul | nn.Add, operand: Value
) -> Value:
    """`op` on `x`, with parameters that include `step`, whose other operand is `operand`."""
    c = known_array(operand, "the other operand")
    require(c.size == 1 and c.ndim <= known_rank(x), "the other operand is not one number")
    c, grid, inverse = c.reshape(()), grid_of(op), isinstance(op, quant.Quantize)
    require(grid.layout is None, "the parameters are not per tensor")
    scale, zero = grid.scale, grid.zero
    with np.errstate(all="ignore"):
        if isinstance(step, nn.Mul):
            scale = scale / c if inverse else scale * c
            require(c > 0, "the factor is not positive")
            require(np.finfo(F32).tiny < abs(scale) < np.inf, "the scale would be out of range")
        else:
            shift = c / scale if inverse else -c / scale
            require(abs(shift - np.rint(shift)) <= _SLACK, "it is no whole number of steps")
            zero, (low, high) = zero + np.rint(shift), integer_range(grid.code_type)
            require(low <= zero <= high, "the zero point would be out of range")
    zero_point = nn.constant(int(zero), grid.code_type)
    return type(op)(x, nn.constant(scale, F32), zero_point).out


_SIGNED_ONLY = Target("int8", (Unit("core", (nn.NN,), types=(I8,)),), quantized=True)


def _unsigned(x: Value) -> Value:
    return example_pair(x, 0.05, 120, U8)


@rule(_unsigned, (3, 4), exactness="exact", target=_SIGNED_ONLY, allows_refused=True)
def quant_switch_signedness(op: quant.Dequantize, context: Context) -> dict[Value, Value]:
    """uint8 codes <-> int8 codes, 128 apart, for a target that multiplies only the other type"""
    own = dtype(op.x)
    require(own in (I8, U8), "the codes do not have 8 bits")
    other = I8 if own == U8 else U8
    require(not _multiplies(context.target, own), f"the target takes {own.name}")
    require(_multiplies(context.target, other), f"the target takes no {other.name} either")
    return with_other_sign(op.x)


def with_other_sign(old: Value) -> dict[Value, Value]:
    """What replaces each Dequantize of these 8-bit codes, once they and it are 128 apart."""
    own = dtype(old)
    readers: list[quant.Dequantize] = []
    for use in old.uses:
        if not isinstance(use.operation, quant.Dequantize) or use.index != 0:
            raise Miss("the codes are used as they are")
        readers.append(use.operation)
    if (stored := nn.constant_value(old)) is not None:
        codes = _switched(stored)
    else:
        source = producer(old, quant.Quantize)
        codes = source.replacing(zero_point=_switched_zero(source, own), output_dtype=None).out
    return {
        reader.out: reader.replacing(x=codes, zero_point=_switched_zero(reader, own)).out
        for reader in readers
    }


def _multiplies(target: Target, code_type: DType) -> bool:
    units = (u for u in target.units if issubclass(nn.Conv, u.ops) or issubclass(nn.MatMul, u.ops))
    return any(unit.types is None or code_type in unit.types for unit in units)


def _switched(codes: Array) -> Value:
    to = I8 if codes.dtype == U8 else U8
    return nn.constant(np.asarray(codes.view(U8) ^ 0x80).view(to))


def _switched_zero(op: quant.Linear, own: DType) -> Value:
    if op.zero_point is None:
        zero = np.zeros(known_array(op.scale, "the scale").shape, own)
    else:
        zero = known_array(op.zero_point, "the zero point")
    return _switched(zero)
