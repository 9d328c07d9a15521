"""Compiled objects as the parts of a bundle. Only the same build of npuc can read them back."""

import pickle
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np

from ..kernels.arrays import U8, Array, DType, Ints

_APART_FROM = 1024
"""A smaller array stays within the pickle."""


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        """NumPy's own way copies arrays of bfloat16 and the like, and ones with other strides."""
        if type(obj) is not np.ndarray:
            return NotImplemented
        array = obj
        if array.nbytes < _APART_FROM or array.dtype.hasobject:
            return NotImplemented
        raw = np.ascontiguousarray(array).reshape(-1).view(U8)
        return _array, (pickle.PickleBuffer(raw.data), array.dtype, array.shape)


def _array(raw: memoryview, dtype: DType, shape: Ints) -> Array:
    return np.ndarray(shape, dtype, raw)


def to_parts(thing: object) -> list[Array]:
    stream = BytesIO()
    apart: list[Array] = []

    def stays_within(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _APART_FROM:
            return True
        apart.append(np.frombuffer(buffer.raw(), U8))
        return False

    _Pickler(stream, 5, buffer_callback=stays_within).dump(thing)
    return [np.frombuffer(stream.getvalue(), U8), *apart]


def from_parts(parts: Sequence[Array]) -> Any:
    return pickle.loads(parts[0].data, buffers=[part.data for part in parts[1:]])
