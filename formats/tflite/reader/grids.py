"""Between a tensor's integer codes and the real values that they stand for."""

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_types import Value, dtype
from ....errors import Error
from ....kernels.arrays import F32, DType, Ints, integer_range, is_float, is_integer
from .contents import FileTensor, Grid


def grid_of(tensor: FileTensor) -> Grid | None:
    """The kernels take a wider integer for a plain number, even if it has a scale."""
    return tensor.grid if is_integer(tensor.dtype) and tensor.dtype.itemsize <= 2 else None


def as_real(stored: Value, tensor: FileTensor) -> Value:
    grid = grid_of(tensor)
    return stored if grid is None else dequantized(stored, grid)


def as_stored(x: Value, tensor: FileTensor) -> Value:
    """Codes pass as they are."""
    grid = grid_of(tensor)
    return x if grid is None or not is_float(dtype(x)) else quantized(x, grid, tensor.dtype)


def dequantized(codes: Value, grid: Grid) -> Value:
    scale, zero_point = _parameters(grid, dtype(codes))
    return quant.Dequantize(codes, scale, zero_point, axis=_axis(grid)).out


def quantized(x: Value, grid: Grid, code_type: DType) -> Value:
    if not grid.scales.all():
        raise Error("a result has a scale of 0")
    scale, zero_point = _parameters(grid, code_type)
    return quant.Quantize(x, scale, zero_point, axis=_axis(grid)).out


def transposed(x: Value, perm: Ints) -> Value:
    """A weight stays a constant, or the codes of one."""
    weight = nn.constant_value(x)
    if weight is not None and weight.ndim == len(perm):
        return nn.constant(weight.transpose(perm))
    source = x.owner
    if isinstance(source, quant.Dequantize) and nn.constant_value(source.x) is not None:
        codes = transposed(source.x, perm)
        axis = source.axis if source.is_per_tensor else perm.index(source.axis)
        return quant.Dequantize(codes, *source.parameters, axis=axis).out
    return nn.Transpose(x, perm).out


def _axis(grid: Grid) -> int:
    if grid.scales.size == 1:
        return 1
    if grid.axis < 0:
        raise Error(f"a tensor is quantized along axis {grid.axis}")
    return grid.axis


def _parameters(grid: Grid, code_type: DType) -> tuple[Value, Value]:
    scales, zero_points, _ = grid
    if not (np.isfinite(scales).all() and (scales >= 0).all()):
        raise Error("a scale is negative or not finite")
    if zero_points.size not in (1, scales.size):
        raise Error(f"a tensor has {scales.size} scales and {zero_points.size} zero points")
    low, high = integer_range(code_type)
    if zero_points.min() < low or zero_points.max() > high:
        raise Error(f"a zero point is outside the range of {code_type}")
    shape = () if scales.size == 1 else scales.shape
    zero_points = np.broadcast_to(zero_points, scales.shape).astype(code_type)
    scale = nn.constant(scales.astype(F32).reshape(shape))
    return scale, nn.constant(zero_points.reshape(shape))
