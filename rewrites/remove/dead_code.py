"""Removing what no output depends on."""

from ...dialects.nn import NN, Relu, Sigmoid, Tanh
from ...dialects.tensor_op import TensorOp
from ...dialects.tensor_types import Value
from ..application import is_dead
from ..matching import require
from ..rule import rule


def _unused_branch(x: Value) -> NN:
    Tanh(Sigmoid(x).out)
    return Relu(x)


@rule(_unused_branch, (3, 4), exactness="exact")
def remove_dead_code(op: TensorOp) -> dict[Value, Value]:
    """An op whose results are unused -> nothing"""
    require(is_dead(op), "the result is used")
    return {}  # Nothing needs replacing, and the driver erases a root that is unused.
