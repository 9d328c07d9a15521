"""Ready a graph with open dims for one program: assume the usual, and fold shape arithmetic."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import nn
from ..dialects.function import assumed_zero, set_assumed_zero
from ..dialects.nn.partial_values import known_elements, may_hold_extents
from ..dialects.nn.premises import guarded
from ..dialects.tensor import name_of
from ..dialects.tensor_types import Value, dtype, rank, shape, static_shape
from ..kernels.arrays import I64
from ..kernels.extents import Extent, substitute
from ..rewrites.application import is_dead
from ..rewrites.assumptions import Condition, assume_usual_extents


def assume_extents(function: FuncOp) -> None:
    """What is assumed goes into the function, and is checked whenever that runs."""
    if all(static_shape(argument) is not None for argument in function.args):
        return
    before = [dim for argument in function.args for dim in shape(argument) or ()]
    earlier = [Condition(extent, 0, function) for extent in assumed_zero(function)]
    conditions = assume_usual_extents(function, earlier)
    after = [dim for argument in function.args for dim in shape(argument) or ()]
    pairs = zip(map(name_of, before), after, strict=True)
    solved = {name: dim for name, dim in pairs if name and dim is not None}
    with guarded() as premises:
        _fold_shape_arithmetic(function.body.block, solved)
    equal = [*((a, b) for a, b, _ in conditions), *premises]
    set_assumed_zero(function, [a - b for a, b in equal])


def _fold_shape_arithmetic(block: Block, solved: dict[str, Extent]) -> None:
    for op in list(block.ops):
        if isinstance(op, nn.Dims):
            _replace(op.out, [substitute(extent, solved) for extent in op.extents])
        elif isinstance(op, nn.ControlFlow):
            for dims in [inner for inner in op.walk() if isinstance(inner, nn.Dims)]:
                _replace(dims.out, [substitute(extent, solved) for extent in dims.extents])
        elif isinstance(op, nn.NN) and not isinstance(op, nn.Constant):
            for value in op.results:
                if (extents := extents_in(value)) is not None:
                    _replace(value, extents)
    for op in reversed(list(block.ops)):
        if is_dead(op):
            block.erase_op(op)


def extents_in(value: Value) -> list[Extent] | None:
    """The elements of an int64 scalar or short vector, if they all follow from shapes."""
    if dtype(value) != I64 or rank(value) not in (0, 1) or not may_hold_extents(value):
        return None
    elements = known_elements(value)
    known = [extent for extent in elements or () if extent is not None]
    return known if elements is not None and len(known) == len(elements) else None


def _replace(value: Value, extents: list[Extent]) -> None:
    new = nn.dims(extents) if rank(value) else nn.dim(extents[0])
    assert isinstance(value.owner, Operation) and isinstance(new.owner, Operation)
    new.owner.location = value.owner.location
    Rewriter.insert_op(new.owner, InsertPoint.before(value.owner))
    value.replace_all_uses_with(new)
