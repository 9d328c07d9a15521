"""Which ops compute in integers, which tensors they round, and which of those share a scale."""

from collections.abc import Iterable
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.modules import is_inner, members_of, module_of, scale_sources
from ..dialects.quant.notes import FLOAT
from ..dialects.tensor_types import Value, dtype
from ..kernels.arrays import F32
from .layers import Product, layer_of
from .repeats import counterparts

Members: TypeAlias = tuple[Operation, ...]
"""A marked module, or an op that is in none."""
Group: TypeAlias = tuple[Value, ...]
"""Tensors with one scale and zero point."""


def computed_ops(function: FuncOp) -> list[nn.NN]:
    ops = function.body.block.ops
    return [op for op in ops if isinstance(op, nn.NN) and not isinstance(op, nn.Constant)]


def modules_of(function: FuncOp) -> list[Members]:
    return list(dict.fromkeys(map(members_of, computed_ops(function))))


def integer_modules(function: FuncOp) -> list[Members]:
    return [members for members in modules_of(function) if in_integers(members[-1])]


def in_integers(op: object) -> bool:
    """Every op of the function does, but for those with a reason to stay float."""
    if not isinstance(op, nn.NN) or isinstance(op, nn.Constant):
        return False
    return isinstance(op.parent_op(), FuncOp) and FLOAT.get(op) is None


def reads_rounded(op: Operation, value: Value) -> bool:
    """Whether `op` gets the rounded `value`. Between two float ops, nothing is rounded."""
    return in_integers(value.owner) or (in_integers(op) and value in data_operands(op))


def roundable(op: Operation) -> list[Value]:
    """What is rounded around `op` if it computes in integers."""
    return [*data_operands(op), *stored_results(op)]


def data_operands(op: Operation) -> list[Value]:
    """What `op` reads as codes if it computes in integers, other than a layer's weights."""
    if isinstance(op, Product):
        operands = op.operands[: 1 if layer_of(op) else 2]
    elif isinstance(op, nn.Elementwise | nn.Concat) and not isinstance(op, nn.Clip | nn.Pow):
        operands = op.operands
    else:
        operands = [x for x in op.operands if x is op.operands[0] or not _is_parameter(op, x)]
    if any(map(is_inner, op.operands)) or _masks_scores(op):  # Its constants are in the module.
        operands = [x for x in operands if nn.constant_value(x) is None]
    return [x for x in operands if _is_stored_float(x)]


def _masks_scores(op: Operation) -> bool:
    module = module_of(op)
    return module is not None and module.kind == "masked-softmax"


def stored_results(op: Operation) -> list[Value]:
    return [y for y in op.results if _is_stored_float(y)]


def _is_parameter(op: Operation, operand: Value) -> bool:
    return isinstance(op, nn.Resize | nn.Pad | nn.Clip) or nn.constant_value(operand) is not None


def _is_stored_float(value: Value) -> bool:
    return dtype(value) == F32 and not is_inner(value)


def scale_groups(function: FuncOp) -> list[Group]:
    group_of: dict[Value, Group] = {}

    def merge(alike: Iterable[Value]) -> None:
        merged = tuple(dict.fromkeys(member for x in alike for member in group_of[x]))
        group_of.update(dict.fromkeys(merged, merged))

    ops = computed_ops(function)
    for op in filter(in_integers, ops):
        for value in roundable(op):
            group_of.setdefault(value, (value,))
        if shared := [x for x in scale_sources(op) if x in group_of]:
            merge((*shared, *stored_results(op)))
    for tensors in counterparts(ops):
        merge(x for x in tensors if x in group_of)
    return list(dict.fromkeys(group_of.values()))
