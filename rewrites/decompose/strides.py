"""Windows that stride further than the target can."""

from collections.abc import Iterator
from math import prod

from ...dialects import nn
from ...dialects.tensor_types import Value
from ...kernels.arrays import Ints
from ..example_targets import limited
from ..legality import known_window, require_refused, runnable, static_extents
from ..matching import Miss, require
from ..rule import Context, rule

_MAX_SURPLUS = 25
"""How many windows may be computed for each one that is kept."""


def _shorter(strides: Ints) -> Iterator[Ints]:
    """Strides that divide `strides`, the longest first."""
    for limit in range(min(max(strides) - 1, 64), 0, -1):
        yield tuple(max(d for d in range(1, limit + 1) if stride % d == 0) for stride in strides)


def _strided(x: Value) -> nn.NN:
    return nn.MaxPool(x, kernel_shape=(3, 3), strides=(4, 3))


@rule(_strided, (1, 2, 9, 9), target=limited(nn.MaxPool, stride=2))
def decompose_stride(op: nn.Conv | nn.MaxPool | nn.AveragePool, context: Context) -> Value:
    """Conv or Pool(x, stride = n * s) -> every nth cell of the same with stride s"""
    require_refused(op, context)
    require(len(op.results) == 1, "the indices are wanted")
    explicit = op.auto_pad == "NOTSET" and (isinstance(op, nn.Conv) or not op.ceil_mode)
    require(explicit, "its padding depends on its stride")
    strides = known_window(op.window).strides
    for shorter in _shorter(strides):
        steps = [stride // short for stride, short in zip(strides, shorter, strict=True)]
        require(prod(steps) <= _MAX_SURPLUS, "a shorter stride would waste too much work")
        if not context.target.refusal(dense := op.replacing(strides=shorter)):
            ends = static_extents(dense.out, slice(2, None), "the image")
            starts, axes = [0] * len(steps), list(range(2, 2 + len(steps)))
            kept = nn.Slice(dense.out, *map(nn.ints, (starts, ends, axes, steps)))
            return runnable(kept, context).out
    raise Miss("the target refuses shorter strides too")
