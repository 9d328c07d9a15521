"""Spelled-out formulas whose inner values span too wide a range for 8 bits."""

from collections.abc import Sequence

from ...dialects import nn
from ...dialects.tensor_types import Value, shape
from ..examples import rand
from ..matching import known_array, producer, require
from ..rule import Context, Replacement, rule
from .groups import as_module, is_constant, require_quantized


def _squared(square: nn.Mul | nn.Pow) -> Value:
    if isinstance(square, nn.Mul):
        require(square.a is square.b, "the product is not a square")
    else:
        require((known_array(square.b, "the exponent") == 2).all(), "the exponent is not 2")
    return square.a


def _quotient(op: nn.Div | nn.Mul) -> tuple[Value, Value, list[nn.NN]]:
    """The dividend, the divisor and the ops of `a / b`, which may be spelled `a * (1 / b)`."""
    if isinstance(op, nn.Div):
        return op.a, op.b, [op]
    a, b = (op.b, op.a) if isinstance(op.a.owner, nn.Reciprocal) else (op.a, op.b)
    inverse = producer(b, (nn.Reciprocal, nn.Div))
    if isinstance(inverse, nn.Div):
        known_array(inverse.a, "the numerator")
    return a, inverse.operands[-1], [inverse, op]


def _affine_after(op: nn.NN) -> list[nn.NN]:
    """The constant scale and shift that alone use the result of `op`, as far as there are any."""
    chain = [op]
    for kind in nn.Mul, nn.Add:
        user = chain[-1].out.get_user_of_unique_use()
        if isinstance(user, kind) and any(map(is_constant, user.operands)):
            chain.append(user)
    return chain[1:]


def _spelled_layernorm(x: Value) -> Sequence[Value]:
    norm = nn.LayerNorm(x, rand(4), rand(4))
    return norm.expand()


@rule(_spelled_layernorm, (3, 4), exactness="exact", stage="marking", target="npu")
def combine_norm_formula(op: nn.Div | nn.Mul, context: Context) -> Replacement:
    """[mean, Sub,] square, mean, Add, Sqrt, Div [, scale, shift] -> one module"""
    require_quantized(op, context)
    x, deviation, division = _quotient(op)
    root = producer(deviation, nn.Sqrt)
    guarded = producer(root.x, nn.Add)
    variance, epsilon = guarded.operands[:: -1 if is_constant(guarded.a) else 1]
    require(known_array(epsilon, "epsilon").size == 1, "epsilon is not a scalar")
    spread = producer(variance, nn.ReduceMean)
    square = producer(spread.x, (nn.Mul, nn.Pow))
    require(_squared(square) is x, "the variance is that of another value")
    require(spread.keepdims, "the mean drops its axes")
    members: list[nn.NN] = [square, spread, guarded, root, *division, *_affine_after(op)]
    if isinstance(sub := x.owner, nn.Sub) and isinstance(mean := sub.b.owner, nn.ReduceMean):
        require(mean.x is sub.a and mean.keepdims, "the mean is that of another value")
        require(mean.reduced_axes == spread.reduced_axes, "the two means are over different axes")
        members = [mean, sub, *members]
    return as_module("norm-formula", members)


def _softmax_members(op: nn.Softmax | nn.Div | nn.Mul) -> tuple[Value, list[nn.NN]]:
    """The scores and the ops of a Softmax, whole or spelled out."""
    if isinstance(op, nn.Softmax):
        return op.x, [op]
    powers, divisor, division = _quotient(op)
    total, exp = producer(divisor, nn.ReduceSum), producer(powers, nn.Exp)
    require(total.x is powers and total.keepdims, "the sum is that of another value")
    sub = producer(exp.x, nn.Sub)
    peak = producer(sub.b, nn.ReduceMax)
    require(peak.x is sub.a and peak.keepdims, "the maximum is that of another value")
    return sub.a, [peak, sub, exp, total, *division]


def _scaling(value: Value) -> list[nn.NN]:
    """The product with a constant scalar that gives `value` to its one user, if there is one."""
    op = value.owner
    if not (isinstance(op, nn.Mul | nn.Div) and value.has_one_use()):
        return []
    factors = map(nn.constant_value, op.operands)
    return [op] if any(c is not None and c.size == 1 for c in factors) else []


def _masking(scores: Value, softmax: Sequence[nn.NN]) -> list[nn.NN]:
    """The Add of a mask that gives `scores` to `softmax` alone, after the scaling before it."""
    add = scores.owner
    if not isinstance(add, nn.Add) or any(use.operation not in softmax for use in scores.uses):
        return []
    full = [x for x in add.operands if shape(x) == shape(scores) and not is_constant(x)]
    return [*_scaling(full[0] if full else add.a), add]


def _masked_scores(x: Value, mask: Value) -> nn.NN:
    return nn.Softmax(nn.Add(nn.Mul(x, nn.constant(0.5)).out, mask).out)


@rule(_masked_scores, (2, 3, 3), (3,), exactness="exact", stage="marking", target="npu")
def combine_masked_softmax(op: nn.Softmax | nn.Div | nn.Mul, context: Context) -> Replacement:
    """[scale,] mask Add, Softmax -> one module; a spelled-out Softmax is one even with no mask"""
    require_quantized(op, context)
    scores, softmax = _softmax_members(op)
    members = [*_masking(scores, softmax), *softmax]
    require(len(members) > 1, "no mask is added to the scores")
    return as_module("masked-softmax", members)
