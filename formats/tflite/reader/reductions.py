"""Operators that work along axes."""

from collections.abc import Callable

from ....dialects import nn
from ....dialects.tensor_types import Value
from ....errors import Error
from ....kernels.arrays import BOOL, I32, I64
from .elementwise import as_micro_sums
from .node import Node, reads

_LEAST_NORM = 1e-6


def _reduced(node: Node, kind: type[nn.Reduction], read: Callable[[int], Value]) -> Value:
    if keep := bool(node.option("keep_dims")):
        node.follow_images(0)
    x = read(0)
    axes = sorted({node.axis(axis, x) for axis in node.ints(1)})
    return kind(x, nn.ints(axes), keepdims=keep).out if axes else nn.Identity(x).out


@reads("MEAN", "SUM", options="Reducer")
def total(node: Node) -> Value:
    return _reduced(node, nn.ReduceMean if node.kind == "MEAN" else nn.ReduceSum, node.real)


@reads("REDUCE_MAX", "REDUCE_MIN", options="Reducer")
def extreme(node: Node) -> Value:
    return _reduced(node, nn.ReduceMax if node.kind == "REDUCE_MAX" else nn.ReduceMin, node.moved)


@reads("REDUCE_ALL", options="Reducer")
def reduce_all(node: Node) -> Value:
    return nn.cast(_reduced(node, nn.ReduceMin, lambda n: nn.cast(node.moved(n), I32)), BOOL)


@reads("ARG_MAX", options="ArgMax")
@reads("ARG_MIN", options="ArgMin")
def arg_extreme(node: Node) -> Value:
    stated = node.choice("output_type", "TensorType")
    if node.output.dtype not in (I32, I64) or stated not in (node.output.type, "FLOAT32"):
        raise Error(f"its output_type is {stated}, and its output {node.output.type}")
    kind = nn.ArgMax if node.kind == "ARG_MAX" else nn.ArgMin
    return nn.cast(kind(node.real(0), axis=node.integer(1), keepdims=False).out, node.output.dtype)


@reads("CUMSUM", options="Cumsum")
def cumsum(node: Node) -> Value:
    axis = nn.constant(node.integer(1), I64)
    exclusive = bool(node.option("exclusive"))
    reverse = bool(node.option("reverse"))
    sums = nn.CumSum(node.real(0), axis, exclusive=exclusive, reverse=reverse).out
    return as_micro_sums(node, sums)


@reads("SOFTMAX", options="Softmax")
def softmax(node: Node) -> Value:
    x = node.real(0)
    if (beta := node.option("beta")) != 1:
        x = nn.Mul(x, nn.constant_like(x, beta)).out
    return nn.Softmax(x).out


@reads("LOG_SOFTMAX")
def log_softmax(node: Node) -> Value:
    return nn.LogSoftmax(node.real(0)).out


@reads("L2_NORMALIZATION", options="L2Norm")
def l2_normalization(node: Node) -> Value:
    x = node.real(0)
    norm = nn.ReduceL2(x, nn.ints([-1])).out
    return nn.Div(x, nn.Max([norm, nn.constant_like(x, _LEAST_NORM)]).out).out
