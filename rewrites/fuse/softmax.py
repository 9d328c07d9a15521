"""Recovering Softmax and LogSoftmax."""

from ...dialects import nn
from ...dialects.nn import NN, Div, Exp, Log, Mul, ReduceMax, ReduceSum, Softmax, Sub, ints
from ...dialects.tensor_types import Value
from ..matching import producer, require
from ..rule import Context, rule
from .formulas import divisor_of, single_axis


def _without_peak(x: Value, axis: int) -> Value:
    """`x` before its largest element along `axis` was subtracted, which Softmax does itself."""
    if isinstance(x.owner, Sub) and isinstance(peak := x.owner.b.owner, ReduceMax):
        along_axis = peak.keepdims and peak.reduced_axes == (axis,)
        return peak.x if along_axis and peak.x is x.owner.a else x
    return x


def _softmax(x: Value) -> NN:
    powers = Exp(Sub(x, ReduceMax(x, ints([1])).out).out).out
    return Div(powers, ReduceSum(powers, ints([1])).out)


@rule(_softmax, (2, 5, 3))
def fuse_softmax(op: Div | Mul, context: Context) -> Value:
    """Exp(x [- max(x)]) / sum(Exp(x [- max(x)])) -> Softmax(x)"""
    powers = producer(op.a, Exp)
    total = producer(divisor_of(op), ReduceSum, only_use=True)
    require(total.x is op.a, "the sum is that of another value")
    require(len(list(op.a.uses)) == 2, f"{powers.name} has other users")
    axis = single_axis(total)
    require(context.has(Softmax), f"the target has no {Softmax.name}")
    return Softmax(_without_peak(powers.x, axis), axis).out


def _logged_softmax(x: Value) -> NN:
    return Log(Softmax(x).out)


@rule(_logged_softmax, (3, 4))
def fuse_log_softmax(op: Log, context: Context) -> Value:
    """Log(Softmax(x)) -> LogSoftmax(x)"""
    softmax = producer(op.x, Softmax, only_use=True)
    require(context.has(nn.LogSoftmax), f"the target has no {nn.LogSoftmax.name}")
    return nn.LogSoftmax(softmax.x, softmax.axis).out
