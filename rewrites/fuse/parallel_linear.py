"""Merging the Linears that read one tensor, such as the projections of an attention layer."""

from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from ...dialects.nn import Add, Div, Gemm, MatMul, Mul, Split, constant, constant_value, ints
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array, is_float
from ..examples import rand
from ..matching import require
from ..rule import Context, rule


class _Branch(NamedTuple):
    """`out = x @ weights + bias`"""

    out: Value
    weights: Array
    bias: Array | None


def _constant_operand(op: Operation | None, kinds: tuple[type[Operation], ...]) -> Array | None:
    arrays = map(constant_value, op.operands) if isinstance(op, kinds) else ()
    return next((array for array in arrays if array is not None), None)


def _branch(op: Operation) -> _Branch | None:
    """`op` and the Add of its bias, if their weights can move without being copied."""
    if not isinstance(op, MatMul | Gemm) or not op.b.has_one_use():
        return None
    out, weights, bias = op.out, constant_value(op.b), None
    if weights is None or weights.ndim != 2 or not is_float(weights.dtype):
        return None
    if isinstance(op, Gemm):
        weights, bias = weights.T if op.transB else weights, constant_value(op.c)
        if op.transA or op.alpha != 1 or op.beta != 1 or (bias is None and op.c is not None):
            return None
    elif isinstance(add := out.get_user_of_unique_use(), Add) and add.parent is op.parent:
        bias = _constant_operand(add, (Add,))
        out = out if bias is None else add.out
    if bias is not None and bias.shape != weights.shape[1:]:
        return None
    # A constant scale or shift that follows is better folded into the weights first.
    folds = _constant_operand(out.get_user_of_unique_use(), (Add, Mul, Div)) is not None
    return None if folds else _Branch(out, weights, bias)


def _joined_bias(branches: list[_Branch]) -> Value | None:
    if all(branch.bias is None for branch in branches):
        return None
    biases = [np.zeros(w.shape[1], w.dtype) if bias is None else bias for _, w, bias in branches]
    return constant(np.concatenate(biases))


def _projections(x: Value) -> list[Value]:
    return [Add(MatMul(x, rand(4, width)).out, rand(width)).out for width in (5, 3)]


@rule(_projections, (2, 3, 4))
def fuse_parallel_linear(op: MatMul | Gemm, context: Context) -> dict[Value, Value]:
    """x @ W1 + b1, x @ W2 + b2, ... -> Split(x @ Concat(W1, W2, ...) + Concat(b1, b2, ...))"""
    require(not op.a.has_one_use(), "nothing else reads the operand")
    require(context.target.portable, "the target would only copy the pieces apart again")
    require(_branch(op), "this is not a Linear with weights of its own and nothing left to fold")
    readers = (use.operation for use in op.a.uses if use.index == 0)
    siblings = {
        reader: branch
        for reader in readers
        if reader.name == op.name and reader.parent is op.parent and (branch := _branch(reader))
    }
    adds = sum(branch.out.owner is not product for product, branch in siblings.items())
    require(len(siblings) + adds > (3 if adds else 2), "merging would save no node")

    assert op.parent is not None
    branches = [siblings[sibling] for sibling in op.parent.ops if sibling in siblings]
    weights = constant(np.concatenate([branch.weights for branch in branches], axis=1))
    bias = _joined_bias(branches)
    if isinstance(op, Gemm):
        y = Gemm(op.a, weights, bias).out
    else:
        y = MatMul(op.a, weights).out
        y = y if bias is None else Add(y, bias).out
    widths = ints([branch.weights.shape[1] for branch in branches])
    pieces = Split(y, widths, axis=-1, outputs=len(branches)).results
    return {branch.out: piece for branch, piece in zip(branches, pieces, strict=True)}
