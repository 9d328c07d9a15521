"""Bringing a model that computes in another float type to float32, which the other passes take."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from ..dialects import nn, quant
from ..dialects.function import main_function
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Tensor, Value, dtype, shape
from ..kernels.arrays import F32, Array, DType, is_float
from ..rewrites.pipeline import Pass
from ..rewrites.refine import set_type
from .layers import Product
from .qdq import after, building

_TIED_TO_TYPES = nn.Opaque | nn.BitCast | ReturnOp


@dataclass(frozen=True)
class ComputeInFloat32(Pass):
    """Replace the float types that layers compute in by float32. Inputs and outputs keep theirs."""

    name = "compute-in-float32"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        if not (others := _working_types(function) - {F32}):
            return
        ops = list(function.body.walk())
        tied = {op: list(map(dtype, op.operands)) for op in ops if isinstance(op, _TIED_TO_TYPES)}
        for x in (*function.args, *(y for op in tied for y in op.results)):
            if dtype(x) in others:
                _read_as_float32(x)
        for op in ops:
            if op not in tied and isinstance(op, nn.NN):
                _retype(op, others)
        for op, types in tied.items():
            with building(InsertPoint.before(op)):
                pairs = zip(op.operands, types, strict=True)
                op.operands = [nn.cast(x, to) if to in others else x for x, to in pairs]


def _working_types(function: FuncOp) -> set[DType]:
    """Those of its products, or else of its inputs. A stray float64 is there to be exact."""
    layers = (op for op in function.walk() if isinstance(op, Product | quant.Dequantize))
    values = [op.out for op in layers] or function.args
    return {kind for kind in map(dtype, values) if is_float(kind) and kind.itemsize > 1}


def _read_as_float32(x: Value) -> None:
    uses = list(x.uses)
    with building(after(x)):
        converted = nn.cast(x, F32)
    for use in uses:
        use.operation.operands[use.index] = converted


def _retype(op: nn.NN, others: Collection[DType]) -> None:
    for field in op.property_fields:
        content = getattr(op, field.name)
        if isinstance(content, TensorData) and content.data.dtype in others:
            op.properties[field.name] = TensorData.of(_in_float32(content.data))
        elif isinstance(content, np.dtype) and content in others:
            op.properties[field.name] = field.codec.encode(F32)
    for x in (*op.results, *_region_arguments(op)):
        if dtype(x) in others:
            set_type(x, Tensor(F32, shape(x)))


def _region_arguments(op: Operation) -> list[Value]:
    return [x for region in op.regions for x in region.block.args]


def _in_float32(array: Array) -> Array:
    """A lone lowest number stands for minus infinity, as in a mask, and must go on doing so."""
    if array.size == 1 and array.dtype.kind == "f" and array.item() == np.finfo(array.dtype).min:
        return np.full(array.shape, np.finfo(F32).min)
    with np.errstate(over="ignore"):
        return array.astype(F32)
