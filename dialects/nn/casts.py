"""Conversions between element types."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import BOOL, F32, F64, I8, Array, DType, is_float, is_integer, number_info
from ...kernels.scalar import Scalar, apply, clamp, log, minimum, round_even, select
from ..definition import op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Tensor, Value, dtype, shape
from .base import NN
from .composite import Composite
from .elementwise import Unary
from .kinds import Kind
from .onnx_node import OnnxNode

_ROUND_MODES = ("up", "down", "nearest")


@op("nn.cast", onnx="Cast")
class Cast(Unary):
    """`x` as type `to`. `saturate` applies to the 8-bit floats, `round_mode` to E8M0 alone."""

    accepts = Kind.NUMBERS | Kind.BOOLEANS
    to: DType
    _: KW_ONLY
    saturate: bool = True
    round_mode: str = "up"

    def result_dtype(self, operand_dtype: DType) -> DType:
        return self.to

    def infer(self) -> Tensor:
        self.accepts.checked(self.to)
        check(self.round_mode in _ROUND_MODES, f"bad round_mode {self.round_mode!r}")
        return super().infer()

    def formula(self, x: Scalar) -> Scalar:
        if is_integer(x.dtype) and bits(x.dtype) < 8:
            x = x.astype(I8)
        if self.to.name == "float8_e8m0fnu":
            return self.power_of_two(abs(x.astype(F64)))
        if self.saturate and self.to.name.startswith("float8"):
            largest = float(number_info(self.to).max)
            return clamp(x if is_float(x.dtype) else x.astype(F32), -largest, largest)
        return x

    def power_of_two(self, x: Scalar) -> Scalar:
        """`x` rounded to what E8M0 holds: an exponent and nothing else."""
        smallest, largest = 2.0**-127, 2.0**127
        within = clamp(x, smallest, 2 * largest)
        near = apply("pow", 2, round_even(log(within) / math.log(2)))
        power = select(near > within, near / 2, near)
        if self.round_mode != "down":
            rises = within > power if self.round_mode == "up" else within >= 1.5 * power
            power = select(rises, 2 * power, power)
        if self.saturate:
            return minimum(power, largest)
        return select((x < smallest) | (power > largest), math.nan, power)


def bits(element: DType) -> int:
    numeric = is_integer(element) or is_float(element)
    return number_info(element).bits if numeric else 8 * element.itemsize


def cast(x: Value, to: DType) -> Value:
    """`x` as type `to`, with no op if it has that type already."""
    check(to != UNKNOWN, "the element type is not known")
    return x if dtype(x) == to else Cast(x, to).out


@op("nn.cast_like", onnx="CastLike")
class CastLike(Composite):
    """`x` in the type of `like`. It imports as `nn.cast` wherever that type is known."""

    x: Value
    like: Value
    _: KW_ONLY
    saturate: bool = True
    round_mode: str = "up"

    def infer(self) -> Tensor:
        check(self.round_mode in _ROUND_MODES, f"bad round_mode {self.round_mode!r}")
        return Tensor(dtype(self.like), shape(self.x))

    def expand(self) -> Sequence[Value]:
        to = dtype(self.like)
        check(to != UNKNOWN, "the element type is not known")
        return Cast(self.x, to, saturate=self.saturate, round_mode=self.round_mode).results

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        like = node.inputs[1]
        if like is None or dtype(like) == UNKNOWN:
            return super().from_onnx(node)
        return node.build(Cast, to=dtype(like)).results


@op("nn.bit_cast", onnx="BitCast")
class BitCast(NN):
    """The bits of `x`, read as the equally wide type `to`."""

    x: Value
    to: DType

    def infer(self) -> Tensor:
        source = dtype(self.x)
        alike = source == UNKNOWN or bits(source) == bits(self.to)
        check(alike, f"{source.name} and {self.to.name} differ in width")
        return Tensor(self.to, shape(self.x))

    def compute(self, x: Array) -> Array:
        return x.view(np.uint8) != 0 if self.to == BOOL else x.view(self.to)
