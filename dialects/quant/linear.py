"""Linear quantization: a real value is `(code - zero_point) * scale`.

The parameters are operands, so they may be model inputs. Their shape gives the granularity: one
number for the tensor, a vector along `axis`, or one per `block_size` elements of `axis`.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...errors import ShapeError
from ...kernels.arrays import F32, F64, I32, U8, DType, arithmetic_type, integer_range, is_integer
from ...kernels.extents import ceil_div
from .. import nn
from ..definition import op
from ..nn.onnx_spelling import Spelling
from ..nn.shapes import normalize_axis, same_dim
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, rank, shape, static_shape


class Linear(nn.Composite):
    x: Value
    scale: Value
    zero_point: Value | None = None
    _: KW_ONLY
    axis: int = 1
    block_size: int = 0
    output_dtype: DType | None = None

    @property
    def is_per_tensor(self) -> bool:
        return static_shape(self.scale) in ((), (1,))

    @property
    def parameters(self) -> tuple[Value, Value | None]:
        return self.scale, self.zero_point

    def check_parameters(self) -> None:
        x = shape(self.x)
        for given in (None if v is None else static_shape(v) for v in self.parameters):
            if x is None or given is None or given in ((), (1,)):
                continue
            axis = normalize_axis(self.axis, len(x))
            if self.block_size <= 0:
                check(len(given) == 1, "without blocks, a scale or zero point is at most a vector")
                same_dim(given[0], x[axis], f"parameters against axis {self.axis}")
                continue
            check(len(given) == len(x), "blocked parameters have the rank of the data")
            for position, (count, extent) in enumerate(zip(given, x, strict=True)):
                if extent is not None:
                    blocks = ceil_div(extent, self.block_size) if position == axis else extent
                    same_dim(count, blocks, "parameters against blocks")

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        (node,) = super().to_onnx(opset)
        if opset >= 13:
            return [node]
        node.attributes["axis"] = None  # There is one scale for the tensor, until opset 13.
        return [node if self.is_per_tensor else replace(node, since=13)]

    def spread(self, parameter: Value) -> Value:
        """`parameter`, shaped to broadcast against `x`."""
        dims, axes = shape(parameter), rank(self.x)
        if dims == ():
            return parameter
        if dims == (1,):
            return nn.Reshape(parameter, nn.ints([])).out
        if dims is None or axes is None:
            raise ShapeError("the ranks are not known")
        axis = self.axis % axes
        if self.block_size <= 0:
            return nn.Reshape(parameter, nn.ints([-1, *[1] * (axes - axis - 1)])).out
        extent = (shape(self.x) or ())[axis]
        if not isinstance(extent, int):
            raise ShapeError("the extent of the blocked axis is not known")
        return nn.Gather(
            parameter, nn.constant(np.arange(extent) // self.block_size), axis=axis
        ).out


@op("quant.quantize", onnx="QuantizeLinear")
class Quantize(Linear):
    """`saturate(round(x / scale) + zero_point)`, ties going to even."""

    _: KW_ONLY
    saturate: bool = True
    precision: DType | None = None

    @property
    def code_type(self) -> DType:
        if self.zero_point is not None:
            return dtype(self.zero_point)
        return U8 if self.output_dtype is None else self.output_dtype

    def infer(self) -> Tensor:
        self.check_parameters()
        return Tensor(self.code_type, shape(self.x))

    def expand(self) -> Sequence[Value]:
        exact = dtype(self.scale) if self.precision is None else self.precision
        exact = F32 if is_integer(exact) or "e8m0" in exact.name else exact
        y = nn.Div(nn.cast(self.x, exact), nn.cast(self.spread(self.scale), exact)).out
        wide = F64 if self.code_type.itemsize >= 4 else arithmetic_type(exact)
        y = nn.cast(y, wide)
        if integral := is_integer(self.code_type):
            y = nn.Round(y).out
        if self.zero_point is not None:
            y = nn.Add(y, nn.cast(self.spread(self.zero_point), wide)).out
        if not integral:
            return nn.Cast(y, self.code_type, saturate=self.saturate).results
        low, high = (nn.constant(bound, wide) for bound in integer_range(self.code_type))
        return [nn.cast(nn.Clip(y, low, high).out, self.code_type)]


@op("quant.dequantize", onnx="DequantizeLinear")
class Dequantize(Linear):
    """`(x - zero_point) * scale`"""

    foldable = False  # That would undo the compression of a weight.

    def infer(self) -> Tensor:
        self.check_parameters()
        return Tensor(
            dtype(self.scale) if self.output_dtype is None else self.output_dtype, shape(self.x)
        )

    def expand(self) -> Sequence[Value]:
        wide = arithmetic_type(dtype(self.out))
        y = nn.cast(self.x, wide)
        if self.zero_point is not None and not is_zero(self.zero_point):
            y = nn.Sub(y, nn.cast(self.spread(self.zero_point), wide)).out
        y = nn.Mul(y, nn.cast(self.spread(self.scale), wide)).out
        return [nn.cast(y, dtype(self.out))]


def is_zero(zero_point: Value | None) -> bool:
    known = nn.constant_value(zero_point)
    return zero_point is None or (known is not None and not known.astype(F32).any())


@op("quant.centre")
class Centre(nn.Composite):
    """`x - zero_point` as int32: what integer products multiply. The zero point broadcasts."""

    foldable = False

    x: Value
    zero_point: Value | None = None

    def infer(self) -> Tensor:
        return Tensor(I32, shape(self.x))

    def expand(self) -> Sequence[Value]:
        y = nn.cast(self.x, I32)
        return [y if self.zero_point is None else nn.Sub(y, nn.cast(self.zero_point, I32)).out]


@op("quant.dynamic_quantize", onnx="DynamicQuantizeLinear")
class DynamicQuantize(nn.Composite):
    """`x` as uint8, with the scale and zero point that just cover its values and 0."""

    x: Value

    def infer(self) -> list[Tensor]:
        return [Tensor(U8, shape(self.x)), Tensor(F32, ()), Tensor(U8, ())]

    def expand(self) -> Sequence[Value]:
        zero, top = nn.constant(0.0), nn.constant(255.0)
        low = nn.Min([nn.ReduceMin(self.x, keepdims=False).out, zero]).out
        high = nn.Max([nn.ReduceMax(self.x, keepdims=False).out, zero]).out
        step = nn.Div(nn.Sub(high, low).out, top).out
        scale = nn.Where(nn.Equal(high, low).out, nn.constant(1.0), step).out
        origin = nn.Round(nn.Clip(nn.Neg(nn.Div(low, scale).out).out, zero, top).out).out
        zero_point = nn.cast(origin, U8)
        return [Quantize(self.x, scale, zero_point).out, scale, zero_point]
