"""For targets that have no floats: an activation of an int32 sum, by 8-bit tables."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, I8, I32, U8, Array
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, producer, require
from ...rewrites.rule import Context, rule
from .codes import table, unary_chain
from .fixed_point import (
    example_accumulator,
    fixed,
    is_accumulator,
    require_integer_only,
)

_TOLERANCE = 2
"""By how many codes a table may miss, because its index is rounded."""
_MOST_TABLES = 8
_MAGNITUDES = np.geomspace(1e-6, 1e6, 8192)
_POINTS = np.concatenate([-_MAGNITUDES[::-1], _MAGNITUDES])

_Function = Callable[[Array], Array]
"""From real numbers to codes."""


@dataclass(frozen=True)
class _Stretch:
    """The inputs that one table serves. Beyond them, it repeats its ends."""

    low: float
    high: float
    origin: float = 0
    """What is subtracted from the input first, since the range of an index always holds 0."""

    @property
    def grid(self) -> tuple[float, int]:
        """The scale and zero point of its index."""
        low, high = min(self.low - self.origin, 0), max(self.high - self.origin, 0)
        step = float(F32.type((high - low) / 254))
        return step, -128 + int(np.ceil(-low / step))

    def entries(self, f: _Function) -> Array:
        step, zero = self.grid
        inputs = (np.arange(256, dtype=U8).view(I8).astype(F32) - zero) * step + self.origin
        return f(inputs.clip(self.low, self.high))

    def error(self, f: _Function) -> int:
        step, _ = self.grid
        points = np.linspace(self.low, self.high, 2000) if self.origin else _POINTS
        points = points.clip(self.low, self.high)
        nearest = np.rint((points - self.origin) / step) * step + self.origin
        nearest = nearest.clip(self.low, self.high)
        return int(np.abs(f(nearest).astype(I32) - f(points)).max())

    def halves(self) -> list["_Stretch"]:
        """Every index holds 0, so only a stretch nearer to 0 gets a finer one."""
        middle = 0 if self.low < 0 < self.high else max(self.low, self.high, key=abs) / 4
        require(self.low < middle < self.high, "it is too steep for a table")
        return [_Stretch(self.low, middle), _Stretch(middle, self.high)]


def codes_function(op: quant.Quantize, real: Value) -> _Function:
    """The codes that `op` gives for any values of `real`."""

    def codes_at(points: Array) -> Array:
        row = points.astype(dtype(real)).reshape(*[1] * (len(extents(real)) - 1), -1)
        return evaluate([op.out], {real: row})[0].reshape(-1)

    return codes_at


def changing_range(f: _Function) -> tuple[float, float]:
    """The inputs outside which `f` no longer changes."""
    changes = np.flatnonzero(np.diff(f(_POINTS).astype(I32)))
    levels_off = changes.size and changes[0] > 0 and changes[-1] + 2 < _POINTS.size
    require(levels_off, "it never levels off")
    first, last = map(float, _POINTS[[changes[0], changes[-1] + 1]])
    return first, last


def _stretches(f: _Function) -> list[_Stretch]:
    """In rising order, they cover the inputs over which `f` changes."""
    first, last = changing_range(f)
    pending = [_Stretch(min(first, 0), max(last, 0))]
    found: list[_Stretch] = []
    while pending:
        require(len(found) + len(pending) <= _MOST_TABLES, "it would take too many tables")
        if (stretch := pending.pop(0)).error(f) <= _TOLERANCE:
            found.append(stretch)
        else:
            pending[:0] = stretch.halves()
    return found


def _shifted_stretches(f: _Function) -> list[_Stretch]:
    """The same for a function that is steep far from 0. Where it is flat, it needs no table."""
    changes = np.flatnonzero(np.diff(f(_POINTS).astype(I32)))
    first, _ = changing_range(f)
    ends = [float(end) for end in _POINTS[changes + 1]]
    found: list[_Stretch] = []
    taken = 0
    while taken < len(ends):
        require(len(found) < _MOST_TABLES, "it would take too many tables")
        candidates = [_Stretch(first, end, first) for end in ends[taken:]]
        count = bisect_left(candidates, True, key=lambda one: one.error(f) > _TOLERANCE)
        require(count, "it is too steep for a table")
        found.append(candidates[count - 1])
        taken += count
        first = float(_POINTS[changes[min(taken, len(ends) - 1)]])
    return found


def _silu(x: Value) -> Value:
    y = example_accumulator(x)
    silu = nn.Mul(y, nn.Sigmoid(y).out).out
    return quant.Quantize(silu, nn.constant(0.05), nn.constant(-100, I8)).out


@rule(_silu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_activation_range(op: quant.Quantize, context: Context) -> Value:
    """Q(f(DQ(an accumulator))) -> a Rescale to 8 bits, and a table

    Where long tails would make one table too coarse, several add up.
    """
    require_integer_only(context)
    require(op.code_type in (I8, U8) and extents(op.x), "the result is not 8-bit")
    real, chain = unary_chain(op, is_accumulator)
    require(real is not op.x and extents(real) == extents(op.x), "there is no activation")
    codes_at = codes_function(op, real)
    try:
        stretches = _stretches(codes_at)
    except Miss:
        stretches = _shifted_stretches(codes_at)
    parts: list[Value] = []
    for stretch in stretches:
        step, zero = stretch.grid
        shifted = real
        if stretch.origin:  # A Dequantize of its own lets the shift become a bias.
            own = producer(real, quant.Dequantize).replacing().out
            shifted = nn.Sub(own, nn.constant(stretch.origin, F32)).out
        index = quant.Quantize(shifted, nn.constant(step, F32), nn.constant(zero, I8)).out
        parts.append(table(index, stretch.entries(codes_at), chain, context))
    if len(parts) == 1:
        return parts[0]
    # All tables but one are at an end, and so give the value at one of the joints.
    joints = codes_at(np.array([stretch.low for stretch in stretches[1:]])).sum(dtype=I32)
    wide = [nn.cast(part, I32) for part in parts]
    total = reduce(lambda a, b: nn.Add(a, b).out, [*wide, nn.constant(-joints, I32)])
    return fixed(total, 1, op.code_type, context)
