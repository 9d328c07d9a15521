"""Bringing result types up to date with what is known about operands."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TypeAlias

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from ..dialects.function import update_signature
from ..dialects.names import describe
from ..dialects.nn.partial_values import known_elements, may_hold_extents
from ..dialects.tensor_op import TensorOp
from ..dialects.tensor_types import Dim, Shape, Tensor, Value, tensor, to_attribute, type_of
from ..dialects.xdsl_internals import retype
from ..errors import ShapeError
from ..kernels.extents import Extent, Symbolic

Merge: TypeAlias = Callable[[Tensor, Tensor], Tensor]
"""A result's type, from the one that it has and the inferred one. They are compatible."""


def refine_types(function: FuncOp, merge: Merge = Tensor.refined) -> None:
    """Infer every result type again, as is due once the arguments are better known."""
    for op in function.body.walk(region_first=True):
        retype_results(op, merge)
    update_signature(function)


def tells_more(new: Value, old: Value) -> bool:
    """Whether inference anywhere downstream may gain from `new` taking the place of `old`."""
    if type_of(new) != type_of(old):
        return True
    return may_hold_extents(new) and known_elements(new) != known_elements(old)


def refine_downstream(ops: Iterable[Operation], given_constants: Iterable[Operation] = ()) -> None:
    """Infer the results of `ops` again, then those of their users for as long as types change.

    A shape that is computed in the graph keeps its type when more of its elements become known, so
    its users are inferred again too. For the ops in `given_constants`, an operand has only become
    a constant, which tells their users nothing unless a type changes.
    """
    retyped = (value for op in given_constants for value in retype_results(op))
    stale = OrderedDict.fromkeys([*ops, *_users(retyped)])
    announced: dict[Value, Shape | None] = {}
    while stale:
        op, _ = stale.popitem(last=False)
        if op.has_trait(IsTerminator):
            op = op.parent_op() or op
        changed = retype_results(op)
        for value in filter(may_hold_extents, op.results):
            dims = known_elements(value)
            if value not in announced or announced[value] != dims:
                announced[value] = dims
                changed.append(value)
        stale.update(dict.fromkeys(_users(changed)))


def _users(values: Iterable[Value]) -> list[Operation]:
    return [use.operation for value in values for use in value.uses]


def set_type(value: Value, type: Tensor) -> None:
    retype(value, to_attribute(type))


def map_dims(function: FuncOp, change: Callable[[Extent], Dim]) -> bool:
    """Apply `change` to each symbolic dim of each value. Returns whether any type changed."""
    changed = False
    for op in function.walk():
        arguments = (value for region in op.regions for value in region.block.args)
        for value in (*op.results, *arguments):
            element, dims = type_of(value)
            new = dims and tuple(change(d) if isinstance(d, Symbolic) else d for d in dims)
            if new != dims:
                set_type(value, tensor(element, new))
                changed = True
    return changed


def retype_results(op: Operation, merge: Merge = Tensor.refined) -> list[Value]:
    """The results whose types changed. By default, what a type says beyond inference is kept."""
    if not isinstance(op, TensorOp):
        return []
    changed: list[Value] = []
    try:
        for result, inferred in zip(op.results, op.inferred_types(), strict=True):
            stated = type_of(result)
            best = merge(stated, inferred) if stated.compatible(inferred) else inferred
            if best != stated:
                set_type(result, best)
                changed.append(result)
    except ShapeError as error:
        if not op.may_never_run:
            raise ShapeError(f"{describe(op)}: {error}") from error
    return changed
