"""What an application must know to run the regions of a build. docs/npu.md gives the format."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from typing import TypeAlias, cast

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import nn, npu
from ..dialects.function import input_names, output_names, returned
from ..dialects.names import node_names, nodes_of
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value, dtype, extents
from ..kernels.arrays import Array, is_float
from ..lowering.partition import NpuRegion, region_number
from ..targets.routes import refusal
from ..targets.target import Target
from .scales import Scales

FORMAT_VERSION = 1
CONSTANTS = "constants.bin"

_ALIGNMENT = 16
_PLACEMENT = ("route", "winograd", "device", "reason")
"""Fields of a kernel that say how npuc would run it, not what it computes."""

Json: TypeAlias = dict[str, object]


class Manifest:
    def __init__(self, function: FuncOp, target: Target, suffix: str = ".tosa") -> None:
        self._function, self._target, self._suffix = function, target, suffix
        self._names: dict[Value, str] = {}
        self.named(function.args)
        self._constants: dict[TensorData, str] = {}
        self._stored: dict[str, Json] = {}
        self.data = bytearray()
        """What goes into the file of constants. `content` fills it."""

    def named(self, values: Iterable[Value]) -> dict[str, Value]:
        """A tensor has one name in the whole build, whatever the model's names are like."""
        return {self._names.setdefault(v, f"t{len(self._names)}"): v for v in values}

    def file_of(self, region: NpuRegion) -> str:
        return f"region{region_number(region.ops[0])}{self._suffix}"

    def content(self, regions: Sequence[NpuRegion], scales: Scales) -> Json:
        function, starts = self._function, {region.ops[0]: region for region in regions}
        steps: list[Json] = []
        for op in function.body.ops:
            if op in starts:
                steps.append(self._region(starts[op]))
            elif isinstance(op, nn.Constant):
                for name in self._list({op.out}.intersection(returned(function))):
                    self._store(name, op.value.data)
            elif isinstance(op, nn.NN) and region_number(op) is None:
                steps.append(self._cpu_step(op))
        return {
            "version": FORMAT_VERSION,
            "target": self._target.name,
            "inputs": dict(zip(input_names(function), self._list(function.args), strict=True)),
            "outputs": dict(
                zip(output_names(function), self._list(returned(function)), strict=True)
            ),
            "steps": steps,
            "tensors": {name: self._tensor(value, scales) for value, name in self._names.items()},
            "constants": self._stored,
        }

    def _tensor(self, value: Value, scales: Scales) -> Json:
        entry: Json = {"dtype": dtype(value).name, "shape": list(extents(value))}
        if len(extents(value)) == 4 and _is_channels_last(value):
            entry["layout"] = "NHWC"
        as_written = _comes_of_floats(value) or value in returned(self._function)
        if parameters := scales.of(value, as_written=as_written):
            entry["scale"] = _compact(parameters.scale).astype(float).tolist()
            entry["zero_point"] = _compact(parameters.zero_point).astype(int).tolist()
        return entry

    def _list(self, values: Iterable[Value]) -> list[str]:
        return [name for value in values for name in self.named([value])]

    def _region(self, region: NpuRegion) -> Json:
        return {
            "device": "npu",
            "file": self.file_of(region),
            "inputs": self._list(region.inputs),
            "outputs": self._list(region.outputs),
            "nodes": list(nodes_of(region.ops)),
        }

    def _cpu_step(self, op: nn.NN) -> Json:
        step: Json = {
            "device": "cpu",
            "op": op.name,
            "inputs": self._list(v for v in op.operands if nn.constant_value(v) is None),
            "outputs": self._list(op.results),
            "nodes": list(node_names(op)),
            "reason": refusal(op),
        }
        if isinstance(op, nn.Transpose):
            step["perm"] = list(op.order(len(extents(op.x))))
        step |= self._fields(op, {})
        if isinstance(op, npu.Kernel):
            step["epilogue"] = self._epilogue(op)
        return step

    def _epilogue(self, kernel: npu.Kernel) -> Json:
        block, extras = kernel.epilogue.block, [self._name(x, {}) for x in kernel.extras]
        arguments = extras if kernel.accumulator is None else ["core", *extras]
        local = dict[Value, str](zip(block.args, arguments, strict=True))
        steps: list[Json] = []
        for op in block.ops:
            if isinstance(op, nn.Elementwise):
                local[op.out] = f"e{len(steps)}"
                result = {"output": local[op.out], "dtype": dtype(op.out).name}
                steps.append({"op": op.name, **self._fields(op, local), **result})
        return {
            "core": _plain(kernel.accumulator),
            "steps": steps,
            "result": self._name(kernel.yielded, local),
        }

    def _fields(self, op: nn.NN, local: Mapping[Value, str]) -> Json:
        """Every operand and attribute by its name, those that are left at their defaults too."""
        operands: Json = {}
        for field in op.operand_fields:
            given = getattr(op, field.name)
            if field.is_variadic:
                operands[field.name] = [self._name(x, local) for x in given]
            else:
                operands[field.name] = None if given is None else self._name(given, local)
        attributes: Json = {}
        for field in op.property_fields:
            if isinstance(given := getattr(op, field.name), TensorData):
                attributes[field.name] = self._constant(given)
            elif not (isinstance(op, npu.Kernel) and field.name in _PLACEMENT):
                attributes[field.name] = _plain(given)
        return {"operands": operands, "attributes": attributes}

    def _name(self, value: Value, local: Mapping[Value, str]) -> str:
        if isinstance(value.owner, nn.Constant):
            return self._constant(value.owner.value)
        return local.get(value) or self._names[value]

    def _constant(self, content: TensorData) -> str:
        if content not in self._constants:
            self._constants[content] = name = f"c{len(self._constants)}"
            self._store(name, content.data)
        return self._constants[content]

    def _store(self, name: str, array: Array) -> None:
        self.data += bytes(-len(self.data) % _ALIGNMENT)
        entry: Json = {
            "dtype": array.dtype.name,
            "shape": list(array.shape),
            "file": CONSTANTS,
            "offset": len(self.data),
        }
        if array.size == 1:
            entry["value"] = _plain(array.item())
        self._stored[name] = entry
        self.data += array.astype(array.dtype.newbyteorder("<")).tobytes()


def _comes_of_floats(value: Value) -> bool:
    while isinstance(op := value.owner, nn.Reshaping | nn.Transpose):
        value = op.x
    return isinstance(op, nn.NN) and any(is_float(dtype(x)) for x in op.operands)


def _plain(content: object) -> object:
    """As JSON can hold it, which has no infinity and no NaN."""
    if isinstance(content, tuple):
        return list(map(_plain, cast(tuple[object, ...], content)))
    if isinstance(content, np.dtype):
        return content.name
    return str(content) if isinstance(content, float) and not isfinite(content) else content


def _is_channels_last(value: Value) -> bool:
    """Whether it reaches a convolution or a pool through ops that keep the order of the axes."""
    found, seen = [value], {value}
    for tensor in found:  # Grows as it goes.
        for op in (tensor.owner, *(use.operation for use in tensor.uses)):
            if isinstance(op, npu.Windowed | npu.ConvTranspose):
                return True
            if isinstance(op, npu.Kernel | nn.Concat | nn.Split | nn.Slice | nn.Pad):
                images = {v for v in (*op.operands, *op.results) if len(extents(v)) == 4}
                found += [v for v in images - seen if nn.constant_value(v) is None]
                seen |= images
    return False


def _compact(array: Array) -> Array:
    """The smallest array that broadcasts to `array`."""
    for axis in range(array.ndim):
        first = array.take([0], axis)
        array = first if (array == first).all() else array
    while array.ndim and len(array) == 1:
        array = array[0]
    return array
