"""Operators as the bytes of a `.tosa` file."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ...kernels.arrays import Array
from .bindings import ATTRIBUTES, FILE_IDENTIFIER, TABLES
from .schema import VERSION, Field, Operator, Tensor, Type

_SCALAR_WRITERS = {
    "bool": "PrependBoolSlot",
    "ubyte": "PrependUint8Slot",
    "int32": "PrependInt32Slot",
    "uint32": "PrependUint32Slot",
}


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
        stem = re.sub(r"[^\w./-]", "_", operator.node, flags=re.ASCII)
        names.setdefault(operator.output, f"{stem}:{index}")
    buffer = _Buffer(names)
    main = buffer.string("main")
    block = buffer.table(
        "TosaBasicBlock",
        name=main,
        operators=buffer.vector([buffer.operator(operator) for operator in operators]),
        tensors=buffer.vector([buffer.tensor(x) for x in names if x.type != Type.SHAPE]),
        inputs=buffer.names(list(inputs.values())),
        outputs=buffer.names(list(outputs.values())),
        shapes=buffer.vector([buffer.shape(x) for x in names if x.type == Type.SHAPE]),
    )
    region = buffer.table("TosaRegion", name=main, blocks=buffer.vector([block]))
    major, minor, patch = VERSION
    version = buffer.table("Version", _major=major, _minor=minor, _patch=patch, _draft=False)
    graph = buffer.table("TosaGraph", version=version, regions=buffer.vector([region]))
    return buffer.finish(graph)


class _Buffer:
    def __init__(self, names: Mapping[Tensor, str]) -> None:
        self._builder: Any = import_module("flatbuffers").Builder()  # It has no type annotations.
        self._builder.ForceDefaults(True)
        self._names = {tensor: self.string(name) for tensor, name in names.items()}

    def operator(self, operator: Operator) -> _Offset:
        tag, kind = ATTRIBUTES[operator.op]
        return self.table(
            "TosaOperator",
            op=operator.op,
            attribute_type=tag,
            attribute=self.table(kind, **operator.fields),
            inputs=self.names(operator.inputs),
            outputs=self.names([operator.output]),
        )

    def tensor(self, tensor: Tensor) -> _Offset:
        data = b"" if tensor.data is None else _little_endian(tensor.data)
        if tensor.type == Type.INT48:  # It is held as int64.
            data = np.frombuffer(data, np.uint8).reshape(-1, 8)[:, :6].tobytes()
        name = self._names[tensor]
        return self.table("TosaTensor", name=name, shape=tensor.shape, type=tensor.type, data=data)

    def shape(self, tensor: Tensor) -> _Offset:
        assert tensor.data is not None
        data = _little_endian(tensor.data)
        return self.table("TosaShape", name=self._names[tensor], rank=tensor.data.size, data=data)

    def names(self, tensors: Sequence[Tensor]) -> _Offset:
        return self.vector([self._names[tensor] for tensor in tensors])

    def string(self, text: str) -> _Offset:
        return _Offset(self._builder.CreateString(text))

    def vector(self, items: Sequence[_Offset]) -> _Offset:
        self._builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            self._builder.PrependUOffsetTRelative(item.position)
        return _Offset(self._builder.EndVector())

    def table(self, kind: str, /, **fields: Field | _Offset) -> _Offset:
        builder, layout = self._builder, TABLES.get(kind, {})
        placed = {name: self._placed(field) for name, field in fields.items()}
        builder.StartObject(len(layout))
        for name, field in placed.items():
            slot = list(layout).index(name)
            if isinstance(field, _Offset):
                builder.PrependUOffsetTRelativeSlot(slot, field.position, 0)
            else:
                getattr(builder, _SCALAR_WRITERS[layout[name]])(slot, int(field), 0)
        return _Offset(builder.EndObject())

    def finish(self, root: _Offset) -> bytes:
        self._builder.Finish(root.position, FILE_IDENTIFIER)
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
