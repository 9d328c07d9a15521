"""A subgraph as the bytes of a `.tflite` file."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import flatbuffers  # pyright: ignore[reportMissingTypeStubs]
import numpy as np
import tflite  # pyright: ignore[reportMissingTypeStubs]
from numpy.typing import ArrayLike

from ....errors import Error
from ....kernels.arrays import F32, I32, I64, Array, DType
from .kernels import KERNELS
from .subgraph import Operator, Subgraph, Tensor

SCHEMA = cast(Any, tflite)
ALIGNMENT = 16
"""Of the weights within the file, and so what the file needs in memory."""
_SCHEMA_VERSION = 3
_MOST_BYTES = 2**31 - 2**24


def serialize(graph: Subgraph) -> bytes:
    return _File(graph).content()


class _File:
    def __init__(self, graph: Subgraph) -> None:
        self._graph = graph
        self._builder = cast(Any, flatbuffers).Builder(1024)
        used = (x for operator in graph.operators for x in (*operator.inputs, operator.output))
        tensors = dict.fromkeys([*graph.inputs.values(), *used])
        self._numbers = {tensor: number for number, tensor in enumerate(tensors)}
        self._codes = list(dict.fromkeys((each.builtin, each.version) for each in graph.operators))

    def content(self) -> bytes:
        graph = self._graph
        constants = {x: x.data for x in self._numbers if x.data is not None}
        if sum(data.nbytes for data in constants.values()) > _MOST_BYTES:
            raise Error("the weights do not fit the 2 GiB of a TFLite flatbuffer")
        buffers = [self._table("Buffer"), *map(self._buffer, constants.values())]
        homes = {tensor: number for number, tensor in enumerate(constants, 1)}
        names = self._names()
        subgraph = self._table(
            "SubGraph",
            Tensors=self._list([self._tensor(x, names[x], homes.get(x, 0)) for x in self._numbers]),
            Inputs=self._indices(list(graph.inputs.values())),
            Outputs=self._indices(list(graph.outputs.values())),
            Operators=self._list([*map(self._operator, graph.operators)]),
            Name=self._text("main"),
        )
        signature = self._table(
            "SignatureDef",
            Inputs=self._ports(graph.inputs),
            Outputs=self._ports(graph.outputs),
            SignatureKey=self._text("serving_default"),
        )
        model = self._table(
            "Model",
            Version=_SCHEMA_VERSION,
            OperatorCodes=self._list([self._code(*code) for code in self._codes]),
            Subgraphs=self._list([subgraph]),
            Description=self._text("npuc"),
            Buffers=self._list(buffers),
            SignatureDefs=self._list([signature]),
        )
        self._builder.Finish(model, b"TFL3")
        return bytes(self._builder.Output())

    def _names(self) -> dict[Tensor, str]:
        """Those of the model at its edges; within it, a node's name and the tensor's number."""
        graph = self._graph
        nodes = {operator.output: operator.node for operator in graph.operators}
        names = {x: f"{nodes.get(x, 'constant')};{number}" for x, number in self._numbers.items()}
        return names | {x: name for name, x in (*graph.inputs.items(), *graph.outputs.items())}

    def _tensor(self, tensor: Tensor, name: str, buffer: int) -> int:
        return self._table(
            "Tensor",
            Shape=self._vector(tensor.shape, I32),
            Type=getattr(SCHEMA.TensorType, tensor.dtype.name.upper()),
            Buffer=buffer,
            Name=self._text(name),
            HasRank=True,
            **self._quantization(tensor),
        )

    def _quantization(self, tensor: Tensor) -> dict[str, int]:
        scales = np.array([tensor.grid.scale]) if tensor.grid else tensor.scales
        if scales is None:
            return {}
        parameters = self._table(
            "QuantizationParameters",
            Scale=self._vector(scales, F32),
            ZeroPoint=self._vector(
                [tensor.grid.zero_point if tensor.grid else 0] * len(scales), I64
            ),
            QuantizedDimension=tensor.axis,
        )
        return {"Quantization": parameters}

    def _buffer(self, data: Array) -> int:
        self._builder.Prep(ALIGNMENT, data.nbytes)  # A flatbuffer is built from its end.
        return self._table("Buffer", Data=self._builder.CreateByteVector(data.tobytes()))

    def _operator(self, operator: Operator) -> int:
        options: dict[str, int] = {}
        if kind := KERNELS[operator.builtin].options:
            options["BuiltinOptionsType"] = getattr(SCHEMA.BuiltinOptions, f"{kind}Options")
            options["BuiltinOptions"] = self._table(f"{kind}Options", **operator.options)
        return self._table(
            "Operator",
            OpcodeIndex=self._codes.index((operator.builtin, operator.version)),
            Inputs=self._indices(operator.inputs),
            Outputs=self._indices([operator.output]),
            **options,
        )

    def _code(self, builtin: str, version: int) -> int:
        code = getattr(SCHEMA.BuiltinOperator, builtin)
        byte = min(code, SCHEMA.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
        return self._table(
            "OperatorCode", DeprecatedBuiltinCode=byte, BuiltinCode=code, Version=version
        )

    def _ports(self, tensors: Mapping[str, Tensor]) -> int:
        entries = [
            self._table("TensorMap", Name=self._text(name), TensorIndex=self._numbers[x])
            for name, x in tensors.items()
        ]
        return self._list(entries)

    def _table(self, kind: str, **fields: float) -> int:
        getattr(SCHEMA, f"{kind}Start")(self._builder)
        for name, value in fields.items():
            getattr(SCHEMA, f"{kind}Add{name}")(self._builder, value)
        return getattr(SCHEMA, f"{kind}End")(self._builder)

    def _list(self, tables: Sequence[int]) -> int:
        self._builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            self._builder.PrependUOffsetTRelative(table)
        return self._builder.EndVector()

    def _indices(self, tensors: Sequence[Tensor]) -> int:
        return self._vector([self._numbers[tensor] for tensor in tensors], I32)

    def _vector(self, values: ArrayLike, element: DType) -> int:
        return self._builder.CreateNumpyVector(np.asarray(values, element))

    def _text(self, text: str) -> int:
        return self._builder.CreateString(text, errors="backslashreplace")
