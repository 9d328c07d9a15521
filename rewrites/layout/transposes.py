"""Simplifying transposes."""

from ...dialects.nn import NN, Transpose
from ...dialects.tensor_types import Value
from ...kernels.arrays import Ints
from ..matching import known_rank, producer, require
from ..rule import rule


def perm_of(op: Transpose) -> Ints:
    return op.order(known_rank(op.out))


def inverse(perm: Ints) -> Ints:
    return tuple(perm.index(axis) for axis in range(len(perm)))


def _identity_transpose(x: Value) -> NN:
    return Transpose(x, (0, 1))


@rule(_identity_transpose, (3, 3), exactness="exact")
def layout_drop_identity_transpose(op: Transpose) -> Value:
    """Transpose(x, identity) -> x"""
    perm = perm_of(op)
    require(perm == tuple(range(len(perm))), "the transpose moves axes")
    return op.x


def _two_transposes(x: Value) -> NN:
    return Transpose(Transpose(x, (1, 0, 2)).out, (0, 2, 1))


@rule(_two_transposes, (3, 3, 3), exactness="exact")
def layout_merge_transposes(op: Transpose) -> Value:
    """Transpose(Transpose(x, p), q) -> Transpose(x, p[q])

    The inner one may have other users: it then stays, and the count does not grow.
    """
    inner = producer(op.x, Transpose)
    outer = perm_of(op)
    first = inner.order(len(outer))
    return Transpose(inner.x, tuple(first[axis] for axis in outer)).out
