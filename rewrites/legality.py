"""The guards and building blocks of rules that fit a graph to its target."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.nn.extents import known_shape
from ..dialects.tensor_types import Value, dtype
from ..kernels.arrays import Array, Ints, is_float
from ..kernels.windows import Window
from .matching import Miss, known_array, require
from .pieces import cut_out
from .rule import Context

_Op = TypeVar("_Op", bound=nn.NN)


def require_refused(op: nn.NN, context: Context) -> None:
    require(context.target.refusal(op), "the target runs it as it is")


def require_absent(op: nn.NN, context: Context) -> None:
    """For an op that a Fuse rule would put together again if the target had any of its kind."""
    require_refused(op, context)
    require(not context.has(type(op)), f"the target has {op.name}, though not this one")


def runnable(op: _Op, context: Context) -> _Op:
    """`op`, if the target runs it. A rule that trades a refused op for this one cannot loop."""
    refusal = context.target.refusal(op)
    require(refusal is None, f"the target would refuse the new {op.name} too: {refusal}")
    return op


def runnable_by_groups(conv: nn.Conv, context: Context) -> nn.Conv:
    """`conv`, if the target runs it whole, or once decompose-group-conv has taken it apart."""
    weights = nn.constant_value(conv.w)
    if weights is None or 1 in (conv.group, weights.shape[1]) or not context.target.refusal(conv):
        return runnable(conv, context)
    x, w = cut_out(conv.x, 1, 0, weights.shape[1]), weights[: len(weights) // conv.group]
    runnable(conv.replacing(x=x, w=nn.constant(w), bias=None, group=1), context)
    return conv


def require_no_setback(root: Operation, built: Sequence[Operation], context: Context) -> None:
    """Ops that the target runs are not traded for one that it refuses, and would split again."""
    refusal = next(filter(None, map(context.target.refusal, built)), None)
    if refusal is not None:
        matched = [root, *(x.owner for x in root.operands if isinstance(x.owner, Operation))]
        refused_anyway = any(map(context.target.refusal, matched))
        require(refused_anyway, f"the target would refuse the result: {refusal}")


def require_float(value: Value) -> None:
    require(is_float(dtype(value)), "the elements are not floats")


def is_dequantized(value: Value) -> bool:
    """Whether it stands for codes, perhaps rearranged."""
    while isinstance(move := value.owner, nn.Reshaping | nn.Transpose | nn.Slice | nn.Pad):
        value = move.x
    return isinstance(value.owner, quant.Dequantize)


def own_weights(value: Value) -> Array:
    """Weights that can be rearranged without the model holding them twice."""
    weights = known_array(value, "the weight")
    require(value.has_one_use(), "the weight is shared")
    return weights


def static_extents(value: Value, axes: slice, what: str) -> Ints:
    dims = known_shape(value)[axes]
    known = tuple(dim for dim in dims if isinstance(dim, int) and dim > 0)
    require(len(known) == len(dims), f"{what} must be static and not empty")
    return known


def known_window(window: Window | None) -> Window:
    if window is None:
        raise Miss("the window depends on an unknown extent")
    return window


def softmax_axes(scores: Value) -> Ints:
    """Those of the Softmax that alone uses `scores`, whole or spelled out."""
    match sorted((use.operation for use in scores.uses), key=lambda user: user.name):
        case [nn.Softmax() as softmax]:
            return (softmax.axis,)
        case [nn.ReduceMax() as peak, nn.Sub() as shifted] if (
            (shifted.a, shifted.b) == (scores, peak.out)
            and peak.keepdims
            and peak.out.has_one_use()
            and isinstance(shifted.out.get_user_of_unique_use(), nn.Exp)
        ):
            return tuple(peak.reduced_axes or ())
        case _:
            raise Miss("no Softmax alone uses it")


def pieces(x: Value, axis: int, sizes: Sequence[int]) -> Sequence[Value]:
    return nn.Split(x, nn.ints(sizes), axis=axis, outputs=len(sizes)).results


def even_spans(extent: int, count: int) -> list[slice]:
    """`count` consecutive spans that cover `extent` and differ in length by at most 1."""
    return [slice(*ends) for ends in pairwise(extent * i // count for i in range(count + 1))]
