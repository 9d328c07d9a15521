"""Reads a model file so that protobuf never sees the weights.

Protobuf would hold all of them for as long as the model lives, and copy each on every access. So
large `raw_data` fields are read straight into arrays, and the rest of the file is parsed as usual.
"""

from io import SEEK_END, BytesIO
from typing import IO, cast

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto

from ...errors import Error
from ...kernels.arrays import Array
from .other_formats import HEAD_BYTES, refuse_other_format

_LARGE = 4096
"""Shorter fields are left to protobuf."""

_VARINT, _FIXED64, _DELIMITED, _FIXED32 = 0, 1, 2, 5

# The fields, by number, that lead from a model to the bytes of its tensors.
_ROUTES: dict[str, dict[int, str]] = {
    "model": {7: "graph"},
    "graph": {1: "node", 5: "tensor"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph"},
    "tensor": {9: "raw_data"},
}

LIFTED = "npuc.lifted"
"""The `external_data` key that stands in for lifted `raw_data`; its value is the array's key."""


def read_model(stream: IO[bytes]) -> tuple[ModelProto, dict[str, Array]]:
    """The model without its large `raw_data`, and those bytes, an array for each tensor."""
    stream = stream if stream.seekable() else BytesIO(stream.read())
    size = stream.seek(0, SEEK_END)
    if size == 0:
        raise Error("the file is empty")
    stream.seek(0)
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    lifter = _Lifter(stream)
    try:
        model = ModelProto.FromString(lifter.message("model", size))
    except (DecodeError, RecursionError) as error:
        refuse_other_format(head)
        raise Error(f"not an ONNX model, or a truncated one ({error})") from error
    if not model.graph.output:  # Other bytes can pass for fields that protobuf does not know.
        refuse_other_format(head)
    return model, lifter.lifted


class _Lifter:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.lifted: dict[str, Array] = {}

    def message(self, kind: str, end: int) -> bytes:
        """The message of this `kind` that runs up to the offset `end`, less what is lifted."""
        parts: list[bytes] = []
        while self._stream.tell() < end:
            parts.append(self._field(kind, end))
        if self._stream.tell() > end:
            raise DecodeError("a field runs past the end")
        return b"".join(parts)

    def _field(self, kind: str, end: int) -> bytes:
        tag = self._varint()
        number, encoding = divmod(tag, 8)
        if encoding == _VARINT:
            return _encode(tag) + _encode(self._varint())
        if encoding not in (_DELIMITED, _FIXED64, _FIXED32):
            raise DecodeError("a field has an unknown encoding")
        size = self._varint() if encoding == _DELIMITED else 8 if encoding == _FIXED64 else 4
        stop = self._stream.tell() + size
        if stop > end:
            raise DecodeError("a field runs past the end")
        inner = _ROUTES[kind].get(number) if size >= _LARGE else None
        if inner == "raw_data":
            return self._lift(size)
        payload = self._stream.read(size) if inner is None else self.message(inner, stop)
        length = _encode(len(payload)) if encoding == _DELIMITED else b""
        return _encode(tag) + length + payload

    def _lift(self, size: int) -> bytes:
        key, raw = str(len(self.lifted)), np.empty(size, np.uint8)
        if cast(BytesIO, self._stream).readinto(raw.data) != size:
            raise DecodeError("the file ends within a tensor")
        self.lifted[key] = raw
        marker = TensorProto()
        marker.external_data.add(key=LIFTED, value=key)
        return marker.SerializeToString()

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            if not (byte := self._stream.read(1)):
                break
            value |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                return value
        raise DecodeError("a number does not end")


def _encode(value: int) -> bytes:
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
