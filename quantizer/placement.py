"""Which ops compute in integers, which tensors are rounded, and which of those share a scale."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.modules import (
    in_module,
    is_inner,
    mark_module,
    members_of,
    module_holds,
    scale_sources,
)
from ..dialects.names import describe, nodes_of
from ..dialects.tensor_types import Value, dtype, static_shape
from ..kernels.arrays import F32
from ..targets.target import Target
from .layers import Product, layer_of
from .probe import computed_ops
from .ranges import Histogram
from .uncalibrated import uncalibrated

Members: TypeAlias = tuple[Operation, ...]
"""A marked module, or an op that is in none."""
Group: TypeAlias = tuple[Value, ...]
"""Tensors with one scale and zero point."""

_LARGEST = 1e9
"""Beyond this a value stands for infinity, as in an attention mask."""
_WIPED_OUT = 32
"""A part this many times narrower than its tensor would be left with 3 bits."""


@dataclass(frozen=True)
class Placement:
    modules: Sequence[Members]
    left_float: Mapping[Operation, str]
    """With the reason."""
    groups: Sequence[Group]

    def is_integer(self, op: object) -> bool:
        if not isinstance(op, nn.NN) or isinstance(op, nn.Constant):
            return False
        return op not in self.left_float and op.parent is self.modules[0][0].parent

    def reads_rounded(self, op: object, value: Value) -> bool:
        """Whether `op` gets the rounded `value`. Between two float ops, nothing is rounded."""
        if self.is_integer(value.owner):
            return True
        return isinstance(op, Operation) and self.is_integer(op) and value in data_operands(op)


def place(
    function: FuncOp, target: Target, seen: Mapping[Value, Histogram], keep_float: Collection[str]
) -> Placement:
    modules = list(dict.fromkeys(map(members_of, computed_ops(function))))
    signal = _signal(function)
    fragile = _fragile_parts(function, seen) | _short_of_a_range(function, seen)
    left_float: dict[Operation, str] = {}
    for members in modules:
        if any(name in keep_float for name in nodes_of(members)):
            reason = "keep_float names it"
        else:
            found = (_obstacle(op, target, seen, signal) or fragile.get(op) for op in members)
            reason = next(filter(None, found), None)
        sources = scale_sources(members[0])
        if reason is None and sources and all(x.owner in left_float for x in sources):
            reason = "it only moves floats"
        if reason is not None:
            left_float |= dict.fromkeys(members, reason)
    integer = [op for op in computed_ops(function) if op not in left_float]
    return Placement(modules, left_float, _scale_groups(integer))


def mark_biased_products(function: FuncOp) -> None:
    """A MatMul has no operand for its bias, which belongs in its accumulator all the same."""
    for op in computed_ops(function):
        add = op.out.get_user_of_unique_use() if isinstance(op, nn.MatMul) else None
        if not isinstance(add, nn.Add) or in_module(op) or in_module(add):
            continue
        if layer_of(op) and any(nn.constant_value(x) is not None for x in add.operands):
            mark_module("linear-bias", [op, add])


def data_operands(op: Operation) -> list[Value]:
    """What `op` reads as codes if it computes in integers, other than a layer's weights."""
    if isinstance(op, Product):
        operands = op.operands[: 1 if layer_of(op) else 2]
    elif isinstance(op, nn.Elementwise | nn.Concat) and not isinstance(op, nn.Clip | nn.Pow):
        operands = op.operands
    else:
        operands = [x for x in op.operands if x is op.operands[0] or not _is_parameter(op, x)]
    if any(map(is_inner, op.operands)):  # Its constants are inside the module too.
        operands = [x for x in operands if nn.constant_value(x) is None]
    return [x for x in operands if _is_stored_float(x)]


def stored_results(op: Operation) -> list[Value]:
    return [y for y in op.results if _is_stored_float(y)]


def _is_parameter(op: Operation, operand: Value) -> bool:
    return isinstance(op, nn.Resize | nn.Pad | nn.Clip) or nn.constant_value(operand) is not None


def _is_stored_float(value: Value) -> bool:
    return dtype(value) == F32 and not is_inner(value)


def _signal(function: FuncOp) -> set[Operation]:
    """The ops that compute on data. Floats that come of shapes, indices or masks must be exact."""
    found: set[Operation] = set()
    for op in computed_ops(function):
        floats = [x for x in (*op.operands, *nn.captured(op)) if dtype(x) == F32]
        embeds = isinstance(op, nn.Gather) and nn.constant_value(op.x) is not None
        fed = any(x.owner in found or x in function.args for x in floats)
        if fed or embeds or isinstance(op, Product):
            found.add(op)
    return found


def _obstacle(
    op: Operation, target: Target, seen: Mapping[Value, Histogram], signal: Collection[Operation]
) -> str | None:
    if op.regions:
        return "branches and loops are not quantized"
    if isinstance(op, quant.Linear) or any(isinstance(x.owner, quant.Linear) for x in op.operands):
        return "it is quantized already"
    if op not in signal or isinstance(op, nn.Cast) or not any(dtype(x) == F32 for x in op.operands):
        return "it does not compute on float32 data"
    # Once its shape is known, quant-convtranspose-to-conv will make it fit.
    fits_later = isinstance(op, nn.ConvTranspose) and layer_of(op) and static_shape(op.x) is None
    if not fits_later and (refusal := target.refusal(op)):
        return refusal
    if not all(seen[x].span < _LARGEST for x in (*data_operands(op), *stored_results(op))):
        return "it meets values that are huge, infinite or NaN"
    return None


def _short_of_a_range(function: FuncOp, seen: Mapping[Value, Histogram]) -> dict[Operation, str]:
    unknown = uncalibrated(function, seen)
    return {
        op: "it meets a mask or other tensor that calibration never varied; add samples that do"
        for op in computed_ops(function)
        if not unknown.isdisjoint((*data_operands(op), *stored_results(op)))
    }


def _fragile_parts(function: FuncOp, seen: Mapping[Value, Histogram]) -> dict[Operation, str]:
    """The ops around each Concat of unlike things, such as boxes and scores, up to the layers."""
    reasons: dict[Operation, str] = {}
    for concat in (op for op in computed_ops(function) if isinstance(op, nn.Concat)):
        spans = [seen[x].span for x in concat.inputs if x in seen and seen[x].span > 0]
        if not spans or min(spans) * _WIPED_OUT > max(spans):
            continue
        moved = _reached(concat, lambda op: filter(scale_sources, _users(op)))
        if any(isinstance(user, Product) for op in moved for user in _users(op)):
            continue  # A product needs one scale for all of it, whatever is done before.
        around = [_reached(concat, _short_of_layers(step)) for step in (_producers, _users)]
        reason = f"one scale would wipe out part of the result of {describe(concat)}"
        reasons |= dict.fromkeys((op for ops in around for op in ops), reason)
    return reasons


_Neighbours: TypeAlias = Callable[[Operation], Iterable[Operation]]


def _users(op: Operation) -> Iterator[Operation]:
    return (use.operation for y in op.results for use in y.uses)


def _producers(op: Operation) -> Iterator[Operation]:
    return (x.owner for x in op.operands if isinstance(x.owner, Operation))


def _short_of_layers(step: _Neighbours) -> _Neighbours:
    return lambda op: (near for near in step(op) if not module_holds(near, Product))


def _reached(start: Operation, step: _Neighbours) -> set[Operation]:
    found, pending = {start}, [start]
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found


def _scale_groups(integer: Sequence[Operation]) -> list[Group]:
    group_of: dict[Value, Group] = {}
    for op in integer:
        for value in (*data_operands(op), *stored_results(op)):
            group_of.setdefault(value, (value,))
        if shared := [x for x in scale_sources(op) if x in group_of]:
            alike = (*shared, *stored_results(op))
            merged = tuple(dict.fromkeys(member for x in alike for member in group_of[x]))
            group_of |= dict.fromkeys(merged, merged)
    return list(dict.fromkeys(group_of.values()))
