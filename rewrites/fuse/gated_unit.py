"""Recovering gated linear units."""

from ...dialects.nn import GLU, NN, Mul, Sigmoid, Split
from ...dialects.tensor_types import Value
from ..matching import producer, require
from ..pieces import joined_halves
from ..rule import Context, rule


def _gated_halves(x: Value) -> NN:
    content, gate = Split(x, axis=1, outputs=2).results
    return Mul(content, Sigmoid(gate).out)


@rule(_gated_halves, (2, 6, 3), target="cpu")
def fuse_gated_unit(op: Mul, context: Context) -> Value:
    """a * Sigmoid(b), where a, b = Split(x) -> GLU(x)"""
    gate = producer(op.b, Sigmoid, only_use=True).x
    x, axis = joined_halves(op.a, gate)
    require(op.a.has_one_use() and gate.has_one_use(), "a half has other users")
    require(context.has(GLU), f"the target has no {GLU.name}")
    return GLU(x, axis).out
