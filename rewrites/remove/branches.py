"""Removing choices that are made at compile time."""

from xdsl.ir import Block, Region

from ...dialects.definition import recording
from ...dialects.nn import NN, If, Neg, Relu, Where, Yield, constant, yielded
from ...dialects.nn.shapes import broadcast
from ...dialects.tensor_types import Value, shape, type_of
from ..matching import Miss, known_array, require
from ..refine import set_type
from ..rule import rule
from ..viewing import same_extents


def _constant_if(x: Value) -> NN:
    with recording():
        sides = [Region(Block([side, Yield([side.out])])) for side in (Relu(x), Neg(x))]
    return If(constant(False), *sides)


@rule(_constant_if, (3, 4), exactness="exact")
def remove_constant_branch(op: If | Where) -> list[Value]:
    """If(constant, a, b), Where(constant, a, b) -> the chosen side"""
    condition = known_array(op.condition, "the condition")
    if isinstance(op, If):
        require(condition.size == 1, "the condition is not a single value")
        return _inlined(op.branch(condition))
    require(condition.all() or not condition.any(), "the condition chooses from both sides")
    chosen = op.a if condition.all() else op.b
    whole = broadcast(*map(shape, op.operands))
    require(same_extents(shape(chosen), whole), "the chosen side may be broadcast")
    return [chosen]


def _inlined(region: Region) -> list[Value]:
    """Copy the ops of `region`, with their names, and return what the copies yield."""
    copies: dict[Value, Value] = {}
    for op in list(region.block.ops)[:-1]:
        if not isinstance(op, NN):
            raise Miss(f"{op.name} cannot leave its branch")
        regions = {field.name: Region() for field in op.region_fields}
        for old, new in zip(op.regions, regions.values(), strict=True):
            old.clone_into(new, value_mapper=copies)
        copy = op.with_operands([copies.get(value, value) for value in op.operands], **regions)
        copy.location = op.location
        for result, fresh in zip(op.results, copy.results, strict=True):
            if type_of(fresh).compatible(type_of(result)):
                set_type(fresh, type_of(fresh).refined(type_of(result)))
            copies[result] = fresh
    return [copies.get(value, value) for value in yielded(region)]
