"""Quantized convolutions and matrix products, as ONNX and ONNX Runtime spell them in one node."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...errors import ShapeError
from ...kernels.arrays import F32, Ints
from .. import nn
from ..definition import op
from ..nn.fused import MICROSOFT
from ..nn.windowed import Windowed
from ..tensor_types import Value, dtype, rank
from .linear import Centre, DynamicQuantize
from .operators import Operator, dequantized, dequantized_bias, is_single, quantized


class ConvOperator(Operator, Windowed):
    _: KW_ONLY
    group: int = 1
    kernel_shape: Ints | None = None

    def convolved(self, x: Value, w: Value, bias: Value | None = None) -> Value:
        return nn.Conv(
            x,
            w,
            bias,
            strides=self.strides,
            dilations=self.dilations,
            pads=self.pads,
            auto_pad=self.auto_pad,
            group=self.group,
        ).out


@op("quant.qlinear_conv", onnx="QLinearConv")
class QLinearConv(ConvOperator):
    """`quantize(conv(dequantize(x), dequantize(w)) + bias * x_scale * w_scale)`"""

    x_scale: Value
    x_zero_point: Value
    w: Value
    w_scale: Value
    w_zero_point: Value
    y_scale: Value
    y_zero_point: Value
    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        x = dequantized(self.x, self.x_scale, self.x_zero_point)
        w = dequantized(self.w, self.w_scale, self.w_zero_point, axis=0)
        y = self.convolved(x, w, dequantized_bias(self.bias, self.x_scale, self.w_scale, axis=0))
        return [quantized(y, self.y_scale, self.y_zero_point, self.x)]


@op("quant.conv_integer", onnx="ConvInteger")
class ConvInteger(ConvOperator):
    """`conv(x - x_zero_point, w - w_zero_point)`, exactly, in int32."""

    w: Value
    x_zero_point: Value | None = None
    w_zero_point: Value | None = None

    def expand(self) -> Sequence[Value]:
        zero_point = self.w_zero_point
        if zero_point is not None and not is_single(zero_point):
            if (axes := rank(self.w)) is None:
                raise ShapeError("the rank of the weights is not known")
            zero_point = nn.Reshape(zero_point, nn.ints([-1, *[1] * (axes - 1)])).out
        x, w = Centre(self.x, self.x_zero_point), Centre(self.w, zero_point)
        return [self.convolved(x.out, w.out)]


@op("quant.qlinear_matmul", onnx="QLinearMatMul")
class QLinearMatMul(Operator):
    """`quantize(dequantize(a) @ dequantize(b))`. Vectors go by row of `a` and column of `b`."""

    a: Value
    a_scale: Value
    a_zero_point: Value
    b: Value
    b_scale: Value
    b_zero_point: Value
    y_scale: Value
    y_zero_point: Value

    def expand(self) -> Sequence[Value]:
        a = dequantized(self.a, self.a_scale, self.a_zero_point, axis=-2)
        b = dequantized(self.b, self.b_scale, self.b_zero_point, axis=-1)
        return [quantized(nn.MatMul(a, b).out, self.y_scale, self.y_zero_point, self.a)]


@op("quant.matmul_integer", onnx="MatMulInteger")
class MatMulInteger(Operator):
    """`(a - a_zero_point) @ (b - b_zero_point)`, exactly, in int32."""

    a: Value
    b: Value
    a_zero_point: Value | None = None
    b_zero_point: Value | None = None

    def expand(self) -> Sequence[Value]:
        return [_integer_product(self.a, self.b, self.a_zero_point, self.b_zero_point)]


@op("quant.qgemm", onnx="QGemm")
class QGemm(Operator):
    """`alpha * (a @ b + c)` on dequantized operands, quantized if there is a `y_scale`."""

    onnx_domain = MICROSOFT

    a: Value
    a_scale: Value
    a_zero_point: Value
    b: Value
    b_scale: Value
    b_zero_point: Value
    c: Value | None = None
    y_scale: Value | None = None
    y_zero_point: Value | None = None
    _: KW_ONLY
    alpha: float = 1.0
    transA: bool = False
    transB: bool = False

    def expand(self) -> Sequence[Value]:
        a = dequantized(self.a, self.a_scale, self.a_zero_point)
        b = dequantized(self.b, self.b_scale, self.b_zero_point, axis=0 if self.transB else 1)
        c = dequantized_bias(self.c, self.a_scale, self.b_scale, axis=-1)
        y = nn.Gemm(
            a, b, c, alpha=self.alpha, beta=self.alpha, transA=self.transA, transB=self.transB
        ).out
        if self.y_scale is None:
            return [y]
        return [quantized(y, self.y_scale, self.y_zero_point, self.a)]


@op("quant.matmul_integer_to_float", onnx="MatMulIntegerToFloat")
class MatMulIntegerToFloat(Operator):
    """`(a - a_zero_point) @ (b - b_zero_point) * (a_scale * b_scale) + bias`"""

    onnx_domain = MICROSOFT

    a: Value
    b: Value
    a_scale: Value
    b_scale: Value
    a_zero_point: Value | None = None
    b_zero_point: Value | None = None
    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        sums = _integer_product(self.a, self.b, self.a_zero_point, self.b_zero_point)
        return [_real_sums(sums, _by_row(self.a_scale), self.b_scale, self.bias)]


@op("quant.dynamic_quantize_matmul", onnx="DynamicQuantizeMatMul")
class DynamicQuantizeMatMul(Operator):
    """`quant.matmul_integer_to_float` on what `quant.dynamic_quantize` makes of `a`."""

    onnx_domain = MICROSOFT

    a: Value
    b: Value
    b_scale: Value
    b_zero_point: Value | None = None
    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        a, a_scale, a_zero_point = DynamicQuantize(self.a).results
        sums = _integer_product(a, self.b, a_zero_point, self.b_zero_point)
        return [_real_sums(sums, a_scale, self.b_scale, self.bias)]


def _by_row(parameter: Value) -> Value:
    """A parameter of a left operand, shaped to broadcast: a vector has one entry per row."""
    if rank(parameter) != 1 or is_single(parameter):
        return parameter
    return nn.Reshape(parameter, nn.ints([-1, 1])).out


def _integer_product(a: Value, b: Value, a_zero: Value | None, b_zero: Value | None) -> Value:
    left = Centre(a, None if a_zero is None else _by_row(a_zero))
    return nn.MatMul(left.out, Centre(b, b_zero).out).out


def _real_sums(sums: Value, a_scale: Value, b_scale: Value, bias: Value | None) -> Value:
    scale = nn.Mul(nn.cast(a_scale, F32), nn.cast(b_scale, F32)).out
    y = nn.Mul(nn.cast(sums, F32), scale).out
    if bias is not None:
        y = nn.Add(y, nn.cast(bias, F32)).out
    return nn.cast(y, dtype(b_scale))
