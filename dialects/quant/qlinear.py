"""ONNX Runtime's quantized operators that multiply no matrices: dequantize, one op, quantize."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...errors import ShapeError
from ...kernels.arrays import Ints
from .. import nn
from ..definition import Values, op
from ..nn.extents import known_shape
from ..nn.fused import MICROSOFT
from ..nn.onnx_node import OnnxNode
from ..nn.pooling import ceiled
from ..nn.windowed import explicit_window
from ..tensor_op import check
from ..tensor_types import Value, rank
from .linear import Dequantize, Quantize
from .operators import Operator, dequantized, quantized


class Contrib(Operator):
    onnx_domain = MICROSOFT


@op("quant.contrib_quantize", onnx="QuantizeLinear")
class ContribQuantize(Contrib):
    """`quant.quantize`, in the spelling that takes 4 and 16 bits at any opset."""

    x: Value
    scale: Value
    zero_point: Value | None = None
    _: KW_ONLY
    axis: int = 1

    def expand(self) -> Sequence[Value]:
        return Quantize(self.x, self.scale, self.zero_point, axis=self.axis).results


@op("quant.contrib_dequantize", onnx="DequantizeLinear")
class ContribDequantize(ContribQuantize):
    """`quant.dequantize`, in the spelling that takes 4 and 16 bits at any opset."""

    def expand(self) -> Sequence[Value]:
        return Dequantize(self.x, self.scale, self.zero_point, axis=self.axis).results


class QLinearUnary(Contrib):
    x: Value
    _: KW_ONLY
    x_scale: Value
    x_zero_point: Value | None = None
    y_scale: Value
    y_zero_point: Value | None = None

    def real(self, x: Value) -> Value:
        """What the operator does to real values."""
        raise NotImplementedError

    def expand(self) -> Sequence[Value]:
        y = self.real(dequantized(self.x, self.x_scale, self.x_zero_point))
        return [quantized(y, self.y_scale, self.y_zero_point, self.x)]


@op("quant.qlinear_sigmoid", onnx="QLinearSigmoid")
class QLinearSigmoid(QLinearUnary):
    """`nn.sigmoid` from codes to codes."""

    def real(self, x: Value) -> Value:
        return nn.Sigmoid(x).out


@op("quant.qlinear_leaky_relu", onnx="QLinearLeakyRelu")
class QLinearLeakyRelu(QLinearUnary):
    """`nn.leaky_relu` from codes to codes."""

    _: KW_ONLY
    alpha: float = 0.01

    def real(self, x: Value) -> Value:
        return nn.LeakyRelu(x, alpha=self.alpha).out


@op("quant.qlinear_softmax", onnx="QLinearSoftmax")
class QLinearSoftmax(QLinearUnary):
    """Softmax, as `opset` defines it, from codes to codes."""

    _: KW_ONLY
    axis: int = -1
    opset: int

    def real(self, x: Value) -> Value:
        return nn.Softmax.from_onnx(OnnxNode(self.opset, [x], {"axis": self.axis}, 1))[0]


class QLinearPool(QLinearUnary):
    _: KW_ONLY
    channels_last: bool = False

    def pooled(self, x: Value) -> Value:
        raise NotImplementedError

    def real(self, x: Value) -> Value:
        if not self.channels_last:
            return self.pooled(x)
        if (axes := rank(x)) is None:
            raise ShapeError("the rank is not known")
        y = self.pooled(nn.Transpose(x, (0, axes - 1, *range(1, axes - 1))).out)
        return nn.Transpose(y, (0, *range(2, axes), 1)).out


@op("quant.qlinear_global_average_pool", onnx="QLinearGlobalAveragePool")
class QLinearGlobalAveragePool(QLinearPool):
    """`nn.global_average_pool` from codes to codes."""

    def pooled(self, x: Value) -> Value:
        return nn.GlobalAveragePool(x).out


@op("quant.qlinear_average_pool", onnx="QLinearAveragePool")
class QLinearAveragePool(QLinearPool):
    """`nn.average_pool` from codes to codes."""

    _: KW_ONLY
    kernel_shape: Ints
    strides: Ints | None = None
    pads: Ints | None = None
    auto_pad: str = "NOTSET"
    ceil_mode: bool = False
    count_include_pad: bool = False

    def pooled(self, x: Value) -> Value:
        if self.ceil_mode and self.count_include_pad and self.auto_pad in ("NOTSET", "VALID"):
            return self._over_whole_windows(x)
        return nn.AveragePool(
            x,
            kernel_shape=self.kernel_shape,
            strides=self.strides,
            pads=self.pads,
            auto_pad=self.auto_pad,
            ceil_mode=self.ceil_mode,
            count_include_pad=self.count_include_pad,
        ).out

    def _over_whole_windows(self, x: Value) -> Value:
        """Unlike AveragePool, this operator counts the cells that `ceil_mode` adds as padding."""
        extents = known_shape(x)[2:]
        pads = self.pads if self.auto_pad == "NOTSET" else None
        stated = explicit_window(self.kernel_shape, len(extents), self.strides, None, pads)
        window = ceiled(stated, extents)
        return nn.AveragePool(
            x,
            kernel_shape=self.kernel_shape,
            strides=self.strides,
            pads=window.before + window.after,
            count_include_pad=True,
        ).out


class QLinearBinary(Contrib):
    a: Value
    _: KW_ONLY
    a_scale: Value
    a_zero_point: Value | None = None
    b: Value
    b_scale: Value
    b_zero_point: Value | None = None
    y_scale: Value
    y_zero_point: Value | None = None

    def real(self, a: Value, b: Value) -> Value:
        """What the operator does to real values."""
        raise NotImplementedError

    def expand(self) -> Sequence[Value]:
        a = dequantized(self.a, self.a_scale, self.a_zero_point)
        b = dequantized(self.b, self.b_scale, self.b_zero_point)
        return [quantized(self.real(a, b), self.y_scale, self.y_zero_point, self.a)]


@op("quant.qlinear_add", onnx="QLinearAdd")
class QLinearAdd(QLinearBinary):
    """`nn.add` from codes to codes."""

    def real(self, a: Value, b: Value) -> Value:
        return nn.Add(a, b).out


@op("quant.qlinear_mul", onnx="QLinearMul")
class QLinearMul(QLinearBinary):
    """`nn.mul` from codes to codes."""

    def real(self, a: Value, b: Value) -> Value:
        return nn.Mul(a, b).out


class Conditional(Contrib):
    condition: Value


@op("quant.qlinear_where", onnx="QLinearWhere")
class QLinearWhere(QLinearBinary, Conditional):  # The last base has the first operand.
    """`nn.where` from codes to codes."""

    def real(self, a: Value, b: Value) -> Value:
        return nn.Where(self.condition, a, b).out


@op("quant.qlinear_concat", onnx="QLinearConcat")
class QLinearConcat(Contrib):
    """`nn.concat` from codes to codes. Each part is followed by its scale and zero point."""

    y_scale: Value
    y_zero_point: Value
    parts: Values
    _: KW_ONLY
    axis: int

    def expand(self) -> Sequence[Value]:
        given = self.parts
        complete = given and len(given) % 3 == 0 and None not in given
        check(complete, "expected a scale and a zero point for each part")
        parts = list(map(dequantized, given[::3], given[1::3], given[2::3]))
        y = nn.Concat(parts, axis=self.axis).out
        return [quantized(y, self.y_scale, self.y_zero_point, given[0])]
