"""GGUF's formats that store 32 weights to a block, each block with its own scale."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from math import prod

import numpy as np

from ...kernels.arrays import F16, F32, F64, I8, I32, U8, Array, DType, Ints, dtype_named
from .. import nn
from ..definition import op
from ..nn.shapes import same_shape
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, shape

_BLOCK = 32
_NON_LINEAR = np.array(
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], F32
)
_TWICE_FLOAT4 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], F32)


def _half(blocks: Array, offset: int = 0) -> Array:
    return blocks[:, offset : offset + 2].copy().view("<f2").astype(F32)


def _nibbles(blocks: Array) -> Array:
    """The last 16 bytes as codes: all the low halves, then all the high ones."""
    return np.hstack([blocks[:, -16:] & 15, blocks[:, -16:] >> 4]).view(I8)


def _five_bits(blocks: Array) -> Array:
    """The four bytes before the nibbles give each its top bit."""
    tops = np.unpackbits(blocks[:, -20:-16], axis=1, bitorder="little").view(I8)
    return _nibbles(blocks) | tops << 4


def _power_of_two(blocks: Array) -> Array:
    return np.ldexp(F32.type(1), blocks[:, :1].astype(I32) - 128)


@dataclass(frozen=True)
class _Format:
    block_bytes: int
    decode: Callable[[Array], Array]
    """From a row of bytes per block to a row of float32 weights."""


_FORMATS = {
    "gguf:q4_0": _Format(18, lambda b: _half(b) * (_nibbles(b) - 8)),
    "gguf:q4_1": _Format(20, lambda b: _half(b) * _nibbles(b) + _half(b, 2)),
    "gguf:q5_0": _Format(22, lambda b: _half(b) * (_five_bits(b) - 16)),
    "gguf:q5_1": _Format(24, lambda b: _half(b) * _five_bits(b) + _half(b, 2)),
    "gguf:q8_0": _Format(34, lambda b: _half(b) * b[:, -_BLOCK:].view(I8)),
    "gguf:q8_1": _Format(36, lambda b: _half(b) * b[:, -_BLOCK:].view(I8)),
    "gguf:iq4_nl": _Format(18, lambda b: _half(b) * _NON_LINEAR[_nibbles(b)]),
    "gguf:mxfp4": _Format(17, lambda b: _power_of_two(b) * _TWICE_FLOAT4[_nibbles(b)]),
}


@op("quant.dequantize_packed", onnx="DequantizePacked")
class DequantizePacked(nn.NN):
    """The tensor of extents `shape` that the bytes `x` hold. Other formats stay `nn.opaque`."""

    foldable = False

    x: Value
    _: KW_ONLY
    format: str
    shape: Ints
    output_dtype: DType | None = None

    @property
    def real_type(self) -> DType:
        return F32 if self.output_dtype is None else self.output_dtype

    @property
    def byte_count(self) -> int:
        return prod(self.shape) // _BLOCK * _FORMATS[self.format].block_bytes

    def infer(self) -> Tensor:
        check(self.format in _FORMATS, f"format {self.format!r} is not supported")
        check(self.shape and self.shape[-1] % _BLOCK == 0, "the rows are not whole blocks")
        check(dtype(self.x) == U8, "expected bytes")
        floats = F16, dtype_named("bfloat16"), F32, F64
        check(self.real_type in floats, f"cannot give {self.real_type.name}")
        same_shape(shape(self.x), (self.byte_count,), "bytes against the shape")
        return Tensor(self.real_type, self.shape)

    def compute(self, x: Array) -> Array:
        check(x.shape == (self.byte_count,), f"expected {self.byte_count} bytes")
        layout = _FORMATS[self.format]
        weights = layout.decode(x.reshape(-1, layout.block_bytes))
        return weights.reshape(self.shape).astype(self.real_type)
