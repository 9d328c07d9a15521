"""The codes that a kernel reads and writes."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_types import Value, dtype
from ....kernels.arrays import F32, I8, I16, I32, U8, Array, DType
from ....rewrites.matching import producer, require
from ....rewrites.rule import Context
from ....targets.routes import require_integer_kernel
from ..fixed_point import fixed, parameters
from ..post_ops import beginning
from ..support import supported

_Op = TypeVar("_Op", bound=nn.NN)


@dataclass(frozen=True)
class Codes:
    """A tensor that stands for `(value - zero) * scale`."""

    value: Value
    scale: float
    zero: int

    @property
    def type(self) -> DType:
        return dtype(self.value)

    def is_like(self, other: "Codes") -> bool:
        return (self.type, self.scale, self.zero) == (other.type, other.scale, other.zero)

    def centred(self) -> Value:
        """As int32, less the zero point."""
        return plus(nn.cast(self.value, I32), -self.zero)

    def rescaling(self, x: Value, gain: Array | float, context: Context) -> Value:
        """`x * gain`, as codes like these."""
        return fixed(x, gain, self.type, context, (0, self.zero))


def codes_of(real: Value) -> Codes:
    """Those that `real` is dequantized from."""
    source = producer(real, quant.Dequantize)
    return _checked(source.x, source)


def result_of(op: quant.Quantize, context: Context) -> Codes:
    """Every rule asks this first."""
    require(context.target.arithmetic == "tflite", "the target's arithmetic is not TFLite's")
    return _checked(op.out, op)


def _checked(codes: Value, op: quant.Linear) -> Codes:
    scale, zero = parameters(op)
    require(dtype(codes) in (I8, U8, I16), "the codes are not 8-bit or int16")
    require(dtype(op.scale) == F32 and 0 < scale < np.inf, "the scale is not a positive float32")
    return Codes(codes, scale, zero)


def running(value: Value, kind: type[_Op] | tuple[type[_Op], ...], context: Context) -> _Op:
    """The op that computes `value`, if the target runs it."""
    op = producer(value, kind)
    supported(require_integer_kernel, op, context.target)
    return op


def first_step(op: nn.NN, x: Codes) -> Value:
    """The centred codes, with which `op` begins."""
    centred = x.centred()
    if nn.constant_value(x.value) is None:
        beginning([type(op)], centred if x.zero == 0 else producer(centred, nn.Add).a)
    return centred


def example_codes(x: Value, scale: float = 0.05, zero: int = 3) -> Value:
    return quant.Quantize(x, nn.constant(scale), nn.constant(zero, I8)).out


def int32(value: Array | int) -> Value:
    return nn.constant(value, I32)


def plus(x: Value, offset: Array | int) -> Value:
    return nn.Add(x, int32(offset)).out if np.any(offset) else x
