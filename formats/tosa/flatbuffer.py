"""Operators as the bytes of a `.tosa` file."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Array
from .schema import VERSION, Field, Op, Operator, Tensor, Type


class _Offset(NamedTuple):
    """Where a string, a vector or a table lies in the buffer."""

    position: int


def serialize(
    operators: Sequence[Operator], inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
) -> bytes:
    """A graph of one region with one block, both called "main" as TOSA requires."""
    names = {tensor: name for name, tensor in (*inputs.items(), *outputs.items())}
    for index, operator in enumerate(operators):
        # Vela reports each layer under the name of its result.
        stem = re.sub(r"[^\w./-]", "_", operator.origin, flags=re.ASCII)
        names.setdefault(operator.output, f"{stem}:{index}")
    buffer = _Buffer(names)
    main = buffer.string("main")
    block = buffer.table(
        main,
        buffer.vector([buffer.operator(operator) for operator in operators]),
        buffer.vector([buffer.tensor(tensor) for tensor in names if tensor.type != Type.SHAPE]),
        buffer.names(list(inputs.values())),
        buffer.names(list(outputs.values())),
        buffer.vector([buffer.shape(tensor) for tensor in names if tensor.type == Type.SHAPE]),
    )
    region = buffer.table(main, buffer.vector([block]))
    is_draft = False
    return buffer.finish(buffer.table(buffer.table(*VERSION, is_draft), buffer.vector([region])))


class _Buffer:
    def __init__(self, names: Mapping[Tensor, str]) -> None:
        self._builder: Any = import_module("flatbuffers").Builder()  # It has no type annotations.
        self._builder.ForceDefaults(True)
        self._names = {tensor: self.string(name) for tensor, name in names.items()}

    def operator(self, operator: Operator) -> _Offset:
        attribute = self.table(*operator.attribute)
        inputs, outputs = self.names(operator.inputs), self.names([operator.output])
        return self.table(int(operator.op), operator.op, attribute, inputs, outputs)

    def tensor(self, tensor: Tensor) -> _Offset:
        data = b"" if tensor.data is None else _little_endian(tensor.data)
        if tensor.type == Type.INT48:  # It is held as int64.
            data = np.frombuffer(data, np.uint8).reshape(-1, 8)[:, :6].tobytes()
        return self.table(self._names[tensor], tensor.shape, int(tensor.type), data)

    def shape(self, tensor: Tensor) -> _Offset:
        assert tensor.data is not None
        return self.table(self._names[tensor], tensor.data.size, _little_endian(tensor.data))

    def names(self, tensors: Sequence[Tensor]) -> _Offset:
        return self.vector([self._names[tensor] for tensor in tensors])

    def string(self, text: str) -> _Offset:
        return _Offset(self._builder.CreateString(text))

    def vector(self, items: Sequence[_Offset]) -> _Offset:
        self._builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            self._builder.PrependUOffsetTRelative(item.position)
        return _Offset(self._builder.EndVector())

    def table(self, *fields: Field | _Offset) -> _Offset:
        """An `Op` among the fields is the one-byte tag of a union; other numbers take 32 bits."""
        builder, placed = self._builder, [self._placed(field) for field in fields]
        builder.StartObject(len(placed))
        for slot, field in enumerate(placed):
            if isinstance(field, _Offset):
                builder.PrependUOffsetTRelativeSlot(slot, field.position, 0)
            elif isinstance(field, bool | Op):
                builder.PrependUint8Slot(slot, int(field), 0)
            else:
                builder.PrependInt32Slot(slot, int(field), 0)
        return _Offset(builder.EndObject())

    def finish(self, root: _Offset) -> bytes:
        self._builder.Finish(root.position, b"TOSA")
        return bytes(self._builder.Output())

    def _placed(self, field: Field | _Offset) -> int | _Offset:
        """A vector has to be in the buffer before the table that points to it."""
        if isinstance(field, _Offset | int):
            return field
        if isinstance(field, bytes):
            self._builder.Prep(8, len(field))  # The schema aligns raw data to 8 bytes.
            return _Offset(self._builder.CreateByteVector(field))
        return _Offset(self._builder.CreateNumpyVector(np.array(field, np.int32)))


def _little_endian(array: Array) -> bytes:
    return array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
