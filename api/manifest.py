"""What an application must know to run the regions of a build. docs/npu.md gives the format."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument

from ..dialects import nn, npu
from ..dialects.function import input_names, output_names, returned
from ..dialects.names import node_names, nodes_of
from ..dialects.tensor_types import Value, dtype, extents
from ..kernels.arrays import Array, is_float
from ..lowering.partition import NpuRegion, region_number
from ..targets.routes import refusal
from ..targets.target import Target

FORMAT_VERSION = 1

Json: TypeAlias = dict[str, object]
_Parameters: TypeAlias = tuple[Array, Array | None]
"""A scale and a zero point."""


class Manifest:
    def __init__(self, function: FuncOp, target: Target, suffix: str = ".tosa") -> None:
        self._function, self._target, self._suffix = function, target, suffix
        self._names: dict[Value, str] = {}
        self.named(function.args)

    def named(self, values: Iterable[Value]) -> dict[str, Value]:
        """A tensor has one name in the whole build, whatever the model's names are like."""
        return {self._names.setdefault(v, f"t{len(self._names)}"): v for v in values}

    def file_of(self, region: NpuRegion) -> str:
        return f"region{region_number(region.ops[0])}{self._suffix}"

    def content(self, regions: Sequence[NpuRegion]) -> Json:
        function, starts = self._function, {region.ops[0]: region for region in regions}
        steps: list[Json] = []
        for op in function.body.ops:
            if op in starts:
                steps.append(self._region(starts[op]))
            elif isinstance(op, nn.NN) and region_number(op) is None and op.operands:
                steps.append(self._cpu_step(op))
        return {
            "version": FORMAT_VERSION,
            "target": self._target.name,
            "inputs": dict(zip(input_names(function), self._list(function.args), strict=True)),
            "outputs": dict(
                zip(output_names(function), self._list(returned(function)), strict=True)
            ),
            "steps": steps,
            "tensors": {name: _tensor(value) for value, name in self._names.items()},
        }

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
        return step


def _tensor(value: Value) -> Json:
    entry: Json = {"dtype": dtype(value).name, "shape": list(extents(value))}
    if len(extents(value)) == 4 and _is_channels_last(value):
        entry["layout"] = "NHWC"
    if dtype(value).kind in "iu" and (found := _as_quantized(value) or _as_dequantized(value)):
        scale, zero = found
        entry["scale"] = _compact(scale).tolist()
        entry["zero_point"] = 0 if zero is None else _compact(zero).astype(int).tolist()
    return entry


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


# Lowering spells Quantize and Dequantize out inside epilogues. These read the parameters back.


def _as_quantized(value: Value) -> _Parameters | None:
    """From the `Cast(Clip(Round(x / scale) + zero_point))` that made `value`."""
    zero = None
    while True:
        match op := value.owner:
            case npu.Kernel() if end := op.epilogue.block.last_op:
                value = end.operands[0]
            case nn.Reshaping() | nn.Transpose() | nn.Cast() | nn.Clip() | nn.Round():
                value = op.x
            case nn.Add() if is_float(dtype(value)) and zero is None:
                value, zero = op.a, _number(op.b)
                if zero is None:
                    return None
            case nn.Div() if is_float(dtype(value)) and (scale := _number(op.b)) is not None:
                return scale, zero
            case _:
                return None


def _as_dequantized(value: Value, zero: Array | None = None) -> _Parameters | None:
    """From a `(Cast(value) - zero_point) * scale` that reads `value`. Both have its shape."""
    for use in value.uses:
        op, found = use.operation, None
        if isinstance(op, npu.Kernel) and value in op.extras:
            element = op.epilogue.block.args[list(op.extras).index(value) - len(op.extras)]
            found = _as_dequantized(element)
            if found and any(p is not None and p.ndim for p in found):
                found = _each(found, lambda p: np.broadcast_to(p, extents(value)))
        elif isinstance(op, nn.Reshaping | nn.Transpose) and (after := _as_dequantized(op.out)):
            found = _each(after, lambda p, view=op: _undone(view, p))
        elif isinstance(op, nn.Cast) and is_float(op.to):
            found = _as_dequantized(op.out)
        elif isinstance(op, nn.Sub | nn.Mul) and is_float(dtype(value)):
            constant = _constant(op.b)
            if constant is not None:
                is_scale = isinstance(op, nn.Mul)
                found = (constant, zero) if is_scale else _as_dequantized(op.out, constant)
        if found:
            return found
    return None


def _each(parameters: _Parameters, change: Callable[[Array], Array]) -> _Parameters:
    scale, zero = parameters
    return change(scale), None if zero is None else change(zero)


def _undone(view: nn.Reshaping | nn.Transpose, array: Array) -> Array:
    if not array.ndim:
        return array
    if isinstance(view, nn.Transpose):
        return array.transpose(np.argsort(view.order(array.ndim)))
    return array.reshape(extents(view.x))


def _constant(value: Value) -> Array | None:
    """Inside an epilogue, the constant may be one of the kernel's extras."""
    if isinstance(value, BlockArgument) and isinstance(
        kernel := value.block.parent_op(), npu.Kernel
    ):
        extras = dict(zip(value.block.args[::-1], kernel.extras[::-1], strict=False))
        return nn.constant_value(extras.get(value))
    return nn.constant_value(value)


def _number(value: Value) -> Array | None:
    array = nn.constant_value(value)
    return array.reshape(()) if array is not None and array.size == 1 else None


def _compact(array: Array) -> Array:
    """The smallest array that broadcasts to `array`."""
    for axis in range(array.ndim):
        first = array.take([0], axis)
        array = first if (array == first).all() else array
    while array.ndim and len(array) == 1:
        array = array[0]
    return array
