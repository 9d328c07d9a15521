"""Bringing result types up to date with what is known about operands."""

from collections.abc import Iterable

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.traits import IsTerminator

from ..dialects.function import update_signature
from ..dialects.names import describe
from ..dialects.nn.partial_values import known_dims, may_hold_extents
from ..dialects.tensor_op import TensorOp
from ..dialects.tensor_types import Shape, Tensor, Value, to_attribute, type_of
from ..dialects.xdsl_internals import retype
from ..errors import ShapeError


def refine_types(function: FuncOp) -> None:
    """Infer every result type again, as is due once the arguments are better known."""
    for op in function.body.walk(region_first=True):
        _refine_results(op)
    update_signature(function)


def refine_downstream(ops: Iterable[Operation]) -> None:
    """Infer the results of `ops` again, then those of their users for as long as types change.

    A shape that is computed in the graph keeps its type when more of its elements become known, so
    its users are inferred again too.
    """
    stale, announced = list(ops), dict[Value, Shape | None]()
    while stale:
        op = stale.pop()
        if op.has_trait(IsTerminator):
            op = op.parent_op() or op
        changed = _refine_results(op)
        for value in filter(may_hold_extents, op.results):
            dims = known_dims(value)
            if value not in announced or announced[value] != dims:
                announced[value] = dims
                changed.append(value)
        stale += (use.operation for value in changed for use in value.uses)


def set_type(value: Value, type: Tensor) -> None:
    retype(value, to_attribute(type))


def _refine_results(op: Operation) -> list[Value]:
    """The results whose types changed. What a type says beyond inference is kept."""
    if not isinstance(op, TensorOp):
        return []
    changed: list[Value] = []
    try:
        for result, inferred in zip(op.results, op.inferred_types(), strict=True):
            stated = type_of(result)
            best = stated.refined(inferred) if stated.compatible(inferred) else inferred
            if best != stated:
                set_type(result, best)
                changed.append(result)
    except ShapeError as error:
        if not op.may_never_run:
            raise ShapeError(f"{describe(op)}: {error}") from error
    return changed
