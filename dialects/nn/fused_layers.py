"""ONNX Runtime's activations, and its products and convolutions with one built in."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...kernels.arrays import Ints
from ..definition import op
from ..properties import Floats
from ..tensor_op import check
from ..tensor_types import Value, shape
from .activations import (
    Clip,
    Elu,
    Gelu,
    HardSigmoid,
    HardSwish,
    LeakyRelu,
    Relu,
    Selu,
    Sigmoid,
    Softplus,
    Softsign,
    Swish,
    Tanh,
    ThresholdedRelu,
)
from .arithmetic import Mul
from .base import constant_like
from .convolution import Conv
from .extents import known_shape
from .fused import Fused, biased
from .linear import Gemm, MatMul
from .shapes import same_shape
from .views import Transpose

_ACTIVATIONS = {
    cls.onnx: cls
    for cls in (
        *(Relu, LeakyRelu, ThresholdedRelu, Elu, Selu),
        *(Sigmoid, HardSigmoid, HardSwish, Tanh, Softplus, Softsign),
    )
}


@op("nn.contrib_gelu", onnx="Gelu")
class ContribGelu(Fused):
    """`gelu(x)`"""

    x: Value

    def expand(self) -> Sequence[Value]:
        return Gelu(self.x).results


@op("nn.bias_gelu", onnx="BiasGelu")
class BiasGelu(Fused):
    """`gelu(x + bias)`"""

    x: Value
    bias: Value

    def expand(self) -> Sequence[Value]:
        return Gelu(_biased_features(self.x, self.bias)).results


@op("nn.fast_gelu", onnx="FastGelu")
class FastGelu(Fused):
    """`gelu(x + bias)`, by the formula with `tanh`."""

    x: Value
    bias: Value | None = None

    def expand(self) -> Sequence[Value]:
        return Gelu(_biased_features(self.x, self.bias), approximate="tanh").results


def _biased_features(x: Value, bias: Value | None) -> Value:
    if bias is not None and (dims := shape(x)) is not None:
        same_shape(shape(bias), dims[-1:], "the bias")
    return biased(x, bias)


@op("nn.quick_gelu", onnx="QuickGelu")
class QuickGelu(Fused):
    """`x * sigmoid(alpha * x)`"""

    x: Value
    _: KW_ONLY
    alpha: float = 1.702

    def expand(self) -> Sequence[Value]:
        return Swish(self.x, alpha=self.alpha).results


@op("nn.fused_matmul", onnx="FusedMatMul")
class FusedMatMul(Fused):
    """`alpha * a @ b`. `transBatchA` says that the rows of `a` are its first axis."""

    a: Value
    b: Value
    _: KW_ONLY
    alpha: float = 1.0
    transA: bool = False
    transB: bool = False
    transBatchA: bool = False
    transBatchB: bool = False

    def expand(self) -> Sequence[Value]:
        a = _matrices(self.a, rows_first=self.transBatchA, transposed=self.transA)
        b = _matrices(self.b, rows_first=self.transBatchB, transposed=self.transB)
        y = MatMul(a, b).out
        return [y if self.alpha == 1 else Mul(y, constant_like(y, self.alpha)).out]


def _matrices(x: Value, *, rows_first: bool, transposed: bool) -> Value:
    if not (rows_first or transposed):
        return x
    order = list(range(len(known_shape(x))))
    if rows_first:
        check(len(order) >= 3, "transBatch needs a batch of matrices")
        order.insert(-1, order.pop(0))
    if transposed:
        order[-2:] = reversed(order[-2:])
    return Transpose(x, tuple(order)).out


@op("nn.fused_gemm", onnx="FusedGemm")
class FusedGemm(Fused):
    """`activation(alpha * a @ b + beta * c)`"""

    a: Value
    b: Value
    c: Value | None = None
    _: KW_ONLY
    alpha: float = 1.0
    beta: float = 1.0
    transA: bool = False
    transB: bool = False
    activation: str
    activation_alpha: float | None = None
    activation_beta: float | None = None
    activation_gamma: float | None = None

    def expand(self) -> Sequence[Value]:
        y = Gemm(
            self.a,
            self.b,
            self.c,
            alpha=self.alpha,
            beta=self.beta,
            transA=self.transA,
            transB=self.transB,
        ).out
        stated = {
            "alpha": self.activation_alpha,
            "beta": self.activation_beta,
            "gamma": self.activation_gamma,
        }
        given = {name: value for name, value in stated.items() if value is not None}
        return [_activated(y, self.activation, given)]


@op("nn.fused_conv", onnx="FusedConv")
class FusedConv(Fused):
    """`activation(conv(x, w) + bias + z)`"""

    x: Value
    w: Value
    bias: Value | None = None
    z: Value | None = None
    _: KW_ONLY
    kernel_shape: Ints | None = None
    strides: Ints | None = None
    dilations: Ints | None = None
    pads: Ints | None = None
    auto_pad: str = "NOTSET"
    group: int = 1
    activation: str | None = None
    activation_params: Floats | None = None

    def expand(self) -> Sequence[Value]:
        if (filters := shape(self.w)) is not None:
            same_shape(self.kernel_shape, filters[2:], "kernel_shape")
        y = Conv(
            self.x,
            self.w,
            self.bias,
            strides=self.strides,
            dilations=self.dilations,
            pads=self.pads,
            auto_pad=self.auto_pad,
            group=self.group,
        ).out
        return [self.activated(biased(y, self.z))]

    def activated(self, y: Value) -> Value:
        numbers = self.activation_params or ()
        check(len(numbers) <= 2, "no activation has more than two parameters")
        if self.activation is None:
            check(not numbers, "activation_params needs an activation")
            return y
        if self.activation == "Clip":
            check(len(numbers) == 2, "Clip needs both its bounds")
            low, high = (constant_like(y, bound) for bound in numbers)
            return Clip(y, low, high).out
        return _activated(y, self.activation, dict(zip(("alpha", "beta"), numbers, strict=False)))


def _activated(y: Value, name: str, parameters: dict[str, float]) -> Value:
    check(name in _ACTIVATIONS, f"the activation {name!r} is not supported")
    cls = _ACTIVATIONS[name]
    check(parameters.keys() <= cls.fields.keys(), f"{name} does not take {', '.join(parameters)}")
    return cls(y, **parameters).out
