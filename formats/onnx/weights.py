"""Writing tensors. Their bytes come last, once it is known whether they fit in the model's file."""

from math import prod
from typing import IO

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ...kernels.arrays import U8, Array, DType

SMALL = 1024
"""Tensors of up to this many bytes stay in the model, where shape inference can read them."""
_PAGE = 4096
"""External tensors start on a page, so that they can be mapped."""

_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4": 4, "float6": 6}


def element_code(dtype: DType) -> int:
    return helper.np_dtype_to_tensor_dtype(dtype)


class Weights:
    """The large tensors of a model whose bytes are still to be written."""

    def __init__(self) -> None:
        self._pending: list[tuple[TensorProto, Array]] = []

    def add(self, proto: TensorProto, array: Array) -> None:
        """Describe `array` in `proto`, which must already be in its place in the model."""
        proto.data_type = element_code(array.dtype)
        proto.dims.extend(array.shape)
        if array.nbytes <= SMALL:
            proto.raw_data = _encoded(array).tobytes()
        else:
            self._pending.append((proto, array))

    @property
    def size(self) -> int:
        """At least the bytes that `embed` adds to the model."""
        framing = 32
        return sum(prod(x.shape) * stored_bits(x.dtype) // 8 + framing for _, x in self._pending)

    def embed(self) -> None:
        for proto, array in self._pending:
            proto.raw_data = _encoded(array).tobytes()

    def write_external(self, stream: IO[bytes], location: str) -> None:
        """Write one tensor at a time to `stream`, which the model will find at `location`."""
        for proto, array in self._pending:
            stream.write(bytes(-stream.tell() % _PAGE))
            offset, raw = stream.tell(), _encoded(array)
            stream.write(raw.data)
            proto.data_location = TensorProto.EXTERNAL
            for key, value in {"location": location, "offset": offset, "length": raw.size}.items():
                proto.external_data.add(key=key, value=str(value))


def stored_bits(dtype: DType) -> int:
    return _BITS.get(dtype.name.partition("_")[0], 8 * dtype.itemsize)


def _encoded(array: Array) -> Array:
    """The bytes that ONNX stores; a view of `array` wherever it can be."""
    if stored_bits(array.dtype) < 8:
        return np.frombuffer(numpy_helper.from_array(array).raw_data, U8)
    return np.ascontiguousarray(array).reshape(-1).view(U8)
