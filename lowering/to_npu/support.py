"""What the rules of this stage share."""

from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

from ...dialects import nn
from ...dialects.loop import static
from ...dialects.tensor_types import Value, exact_shape
from ...kernels.arrays import Array
from ...kernels.extents import Extent
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss
from ...rewrites.rule import Context
from ...targets.routes import SME2, Unsupported, streams

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


def supported(
    check: Callable[_Arguments, _Answer], *args: _Arguments.args, **keywords: _Arguments.kwargs
) -> _Answer:
    """Ask a support check, and decline with its reason if it refuses."""
    try:
        return check(*args, **keywords)
    except Unsupported as reason:
        raise Miss(str(reason)) from None


def float_route(op: nn.Conv | nn.MatMul | nn.Gemm, route: str, context: Context) -> str:
    """`route`, or its SME2 form where the machine has that and it supports `op`."""
    is_offered = context.sme2 and SME2 not in context.disabled and not context.target.quantized
    return SME2 if is_offered and streams(op, route) else route


def transposed(value: Value, perm: Sequence[int]) -> Value:
    """`value` transposed, at no cost for a constant: its array becomes a view."""
    perm = tuple(perm)
    if perm == tuple(range(len(perm))):
        return value
    if isinstance(source := value.owner, nn.Constant):
        return nn.Constant(source.value.derive(perm, lambda array: array.transpose(perm))).out
    return nn.Transpose(value, perm).out


def reshaped(value: Value, shape: Sequence[Extent]) -> Value:
    shape = tuple(shape)
    if exact_shape(value) == shape:
        return value
    known = static(shape)
    if known is None:
        return nn.Reshape(value, nn.dims(shape), allowzero=True).out
    if isinstance(source := value.owner, nn.Constant):
        return nn.Constant(source.value.derive(("reshape", known), lambda a: a.reshape(known))).out
    return nn.Reshape(value, nn.ints(known)).out


def channels_last(x: Value) -> Value:
    return transposed(x, (0, *range(2, len(exact_shape(x))), 1))


def channels_first(x: Value) -> Value:
    last = len(exact_shape(x)) - 1
    return transposed(x, (0, last, *range(1, last)))


def follows_from_constants(value: Value) -> bool:
    """Whether a few ops, foldable or not, compute `value` from constants alone."""
    sources = [value.owner]
    for source in sources:  # Grows as it goes.
        if (
            not isinstance(source, nn.NN)
            or not source.deterministic
            or isinstance(source, nn.Dims)
            or source.regions
        ):
            return False
        sources += (operand.owner for operand in source.operands)
        if len(sources) > 32:
            return False
    return True


def constant_result(value: Value) -> Array | None:
    return evaluate([value], {})[0] if follows_from_constants(value) else None
