"""Bringing the other spellings of quantization to the one form."""

from collections.abc import Sequence

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, shape, tensor
from ...kernels.arrays import F32, F64, I8, I16, U8, Array, integer_range
from ..matching import known_array, known_rank, require
from ..rule import Context, rule

_SLACK = 1e-3
"""How far from a code, in steps, zero may be: ranges are stored as rounded floats."""


def _integer_product(a: Value, b: Value) -> nn.NN:
    return quant.MatMulInteger(a, b, nn.constant(3, U8))


@rule(
    _integer_product,
    tensor(U8, (2, 4)),
    tensor(I8, (4, 3)),
    exactness="exact",
    target="cpu",
    allows_refused=True,
)
def quant_import_qoperator(op: quant.Operator, context: Context) -> Sequence[Value]:
    """QLinearConv, MatMulInteger, MatMulNBits, ... -> quantize, dequantize and plain ops"""
    require(not context.target.portable, "it is exported in the spelling it came in")
    return op.expand()


def _fake_quantized(x: Value) -> nn.NN:
    low, high = nn.constant(-4.0), nn.constant(127 / 32)
    return quant.FakeQuantize(x, low, high, low, high, levels=256)


@rule(_fake_quantized, (3, 4), exactness="approximate", target="cpu", allows_refused=True)
def quant_fakequantize_to_qdq(op: quant.FakeQuantize, context: Context) -> Value:
    """FakeQuantize(x) -> Dequantize(Quantize(x)), between two shifts if zero is on no level

    A tie may go the other way: FakeQuantize rounds after adding the zero point, Quantize before.
    """
    require(not context.target.portable, "it is exported in the spelling it came in")
    require(dtype(op.x) == F32, "the data is not float32")
    require(op.levels <= 2**16, "the levels take more than 16 bits")
    require(shape(op.x) == shape(op.out), "the ranges enlarge the data")
    axis, (low, high, first, last) = _ranges(op)
    require((low < high).all() and (first < last).all(), "a range is empty or reversed")
    code_type = I8 if op.levels <= 2**8 else I16
    lowest = -(op.levels // 2)
    x = op.x
    if op.levels < 2 ** (8 * code_type.itemsize):  # Saturation alone would let other codes by.
        x = _clamped(op, low, high)

    def parameters(low: Array, high: Array) -> tuple[Value, Value, Array]:
        """The scale, the zero point, and the real value of that zero point."""
        scale = (high - low) / (op.levels - 1)
        require(np.isfinite(scale).all() and scale.astype(F32).all(), "a step is out of range")
        zero = lowest - low / scale
        code = np.rint(zero).clip(*integer_range(code_type))
        shift = np.where(np.abs(zero - code) <= _SLACK, 0, (code - zero) * scale)
        return nn.constant(scale, F32), nn.constant(code, code_type), shift

    def shifted(y: Value, shift: Array) -> Value:
        if not shift.any():
            return y
        pays = shift.ndim == 0 and nn.constant_value(op.x) is None
        require(pays, "zero is on no level, and the data is constant or its ranges vary")
        return nn.Add(y, nn.constant(shift, F32)).out

    scale, zero_point, shift = parameters(low, high)
    codes = quant.Quantize(shifted(x, -shift), scale, zero_point, axis=axis).out
    scale, zero_point, shift = parameters(first, last)
    return shifted(quant.Dequantize(codes, scale, zero_point, axis=axis).out, shift)


def _ranges(op: quant.FakeQuantize) -> tuple[int, list[Array]]:
    """The axis along which the four bounds vary, and each as a scalar or a vector along it."""
    bounds = np.broadcast_arrays(*(known_array(v, "a bound").astype(F64) for v in op.operands[1:]))
    require(bounds[0].size, "the ranges are empty")
    if all((bound == bound.flat[0]).all() for bound in bounds):
        return 1, [np.asarray(bound.flat[0]) for bound in bounds]
    varying = [axis for axis, extent in enumerate(bounds[0].shape) if extent > 1]
    require(len(varying) == 1, "the ranges vary along several axes")
    return known_rank(op.x) - bounds[0].ndim + varying[0], [bound.ravel() for bound in bounds]


def _clamped(op: quant.FakeQuantize, low: Array, high: Array) -> Value:
    if low.ndim == 0:
        return nn.Clip(op.x, nn.constant(low, F32), nn.constant(high, F32)).out
    return nn.Min([nn.Max([op.x, op.input_low]).out, op.input_high]).out
