"""Moving transposes towards the outputs, where that makes them meet and merge."""

from collections.abc import Sequence

from xdsl.ir import Operation

from ...dialects import nn
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array, Ints
from ..examples import rand
from ..facts import is_decompressed
from ..legality import runnable
from ..matching import Miss, known_array, known_rank, producer, require
from ..pieces import cuts_of, sliced
from ..rule import Context, rule
from .transposes import inverse, perm_of

_MAX_REGION = 16
"""How many ops may lie between transposes that are to meet."""

_AxisOp = nn.Concat | nn.Split | nn.Slice | nn.Pad | nn.Softmax | nn.LogSoftmax


def untransposed(array: Array, perm: Ints) -> Array:
    """The constant that broadcasts against `x` as `array` does against `Transpose(x, perm)`."""
    require(array.ndim <= len(perm), "a constant has more axes than the transpose")
    if array.size == 1:
        return array.reshape(())
    full = array.reshape((1,) * (len(perm) - array.ndim) + array.shape)
    return full.transpose(inverse(perm)).copy()


def _data(op: Operation) -> Sequence[Value]:
    """The operands whose layout matters."""
    return op.operands if isinstance(op, nn.Elementwise | nn.Concat) else op.operands[:1]


def _match_transposes(op: nn.NN) -> tuple[list[Value], Ints]:
    """The data of `op` as it was before one permutation, provided that sinking that pays."""
    sources = dict.fromkeys(x.owner for x in _data(op))
    transposes = [source for source in sources if isinstance(source, nn.Transpose)]
    require(transposes, "no operand is transposed")
    perm = perm_of(transposes[0])
    require(all(perm_of(other) == perm for other in transposes), "the permutations differ")
    merges = len(transposes) > len(op.results) and all(t.out.has_one_use() for t in transposes)
    require(merges or _meets_transposes(transposes[0], perm), "no transpose would be saved")
    require(not any(is_decompressed(t.x) for t in transposes), "the operand is quantized")

    def before(x: Value) -> Value:
        if isinstance(x.owner, nn.Transpose):
            return x.owner.x
        array = known_array(x, "an operand that is not transposed")
        require(array.size == 1 or x.has_one_use() or array.ndim < 2, "the constant is shared")
        joins = isinstance(op, nn.Concat)
        return nn.constant(array.transpose(inverse(perm)) if joins else untransposed(array, perm))

    return [before(x) for x in _data(op)], perm


def _meets_transposes(start: nn.Transpose, perm: Ints) -> bool:
    """Whether every path from `start` reaches a transpose through ops that it can sink below."""
    region: set[Operation] = set()
    values: list[Value] = [start.out]
    while values:
        for use in values.pop().uses:
            user = use.operation
            if isinstance(user, nn.Transpose) or user in region:
                continue
            if not isinstance(user, nn.Elementwise | _AxisOp) or len(region) == _MAX_REGION:
                return False
            region.add(user)
            values += user.results
    entries = {x.owner for op in region for x in _data(op)} - region
    others = [entry for entry in entries if not isinstance(entry, nn.Constant)]
    return all(isinstance(entry, nn.Transpose) and perm_of(entry) == perm for entry in others)


def _addend_between_transposes(x: Value) -> nn.NN:
    return nn.Transpose(nn.Add(nn.Transpose(x, (2, 0, 1)).out, rand(3, 3)).out, (1, 2, 0))


@rule(_addend_between_transposes, (3, 3, 3), exactness="exact")
def layout_sink_elementwise(op: nn.Elementwise, context: Context) -> Value:
    """op(Transpose(x), Transpose(y) or c) -> Transpose(op(x, y or c'))"""
    operands, perm = _match_transposes(op)
    return nn.Transpose(runnable(op.with_operands(operands), context).out, perm).out


def _joined_transposes(x: Value, y: Value) -> nn.NN:
    return nn.Concat([nn.Transpose(value, (2, 0, 1)).out for value in (x, y)], 0)


@rule(_joined_transposes, (2, 3, 4), (2, 3, 5))
def layout_sink_axis_op(op: _AxisOp, context: Context) -> list[Value]:
    """op(Transpose(x), axis) -> Transpose(op(x, perm[axis])), for ops that name their axes"""
    operands, perm = _match_transposes(op)
    x = operands[0]
    if isinstance(op, nn.Slice):
        cuts = {perm[axis]: cut for axis, cut in cuts_of(op).items()}
        require(cuts, "nothing is cut")
        moved = producer(sliced(x, cuts), nn.Slice)
    elif isinstance(op, nn.Pad):
        if (widths := op.widths) is None:
            raise Miss("the padding is not known")
        pads = [widths[axis][side] for side in (0, 1) for axis in inverse(perm)]
        moved = op.replacing(x=x, pads=nn.ints(pads), axes=None)
    else:
        axis = perm[normalize_axis(op.axis, len(perm))]
        if isinstance(op, nn.Softmax | nn.LogSoftmax) and axis != len(perm) - 1:
            require(context.opset >= 13, "before opset 13, export would transpose again")
            require(context.target.portable, "a softmax runs best along the last axis")
        joins = isinstance(op, nn.Concat)
        moved = nn.Concat(operands, axis) if joins else op.replacing(x=x, axis=axis)
    runnable(moved, context)
    return [nn.Transpose(result, perm).out for result in moved.results]


def _mean_of_transpose(x: Value) -> nn.NN:
    return nn.ReduceMean(nn.Transpose(x, (0, 3, 1, 2)).out, nn.ints([2, 3]), keepdims=False)


@rule(_mean_of_transpose, (2, 3, 4, 5))
def layout_sink_reduce(op: nn.Reduction, context: Context) -> Value:
    """Reduce(Transpose(x), axes) -> Transpose(Reduce(x, perm[axes])), of a smaller tensor"""
    transpose = producer(op.x, nn.Transpose, only_use=True)
    if not (axes := op.reduced_axes):
        raise Miss("the reduced axes are unknown")
    perm = perm_of(transpose)
    reduced = sorted(perm[axis] for axis in axes)
    y = runnable(op.replacing(x=transpose.x, axes=nn.ints(reduced)), context).out
    if not op.keepdims:
        kept = [axis for axis in perm if axis not in reduced]
        perm = tuple(sorted(kept).index(axis) for axis in kept)
    return y if perm == tuple(range(known_rank(y))) else nn.Transpose(y, perm).out
