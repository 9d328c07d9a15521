"""What values a tensor takes, in fixed memory, and which range of them to keep."""

from collections.abc import Callable, Sequence
from math import inf, log
from typing import Self, TypeAlias

import numpy as np

from ..dialects.quant.notes import Observed
from ..dialects.tensor_data import TensorData
from ..errors import Error
from ..kernels.arrays import F32, F64, I64, Array

Ends: TypeAlias = tuple[float, float]

_DROPPED_BITS = 17
"""A float's leading bits are its bin. So bins are at most 1.6% wide, and need no range."""
_BINS = 1 << (32 - _DROPPED_BITS)
_TAIL = 1e-5
"""The share of the values that the percentile method clips at each end."""
_TAIL_VALUES = 16
"""How many of the outermost values show how fast a tail thins."""
_CLIPPING_COST = 16
_SHRINKS = np.geomspace(1, 1 / 16, 48)


class Histogram:
    def __init__(self) -> None:
        self.low = inf
        self.high = -inf
        self.counts = np.zeros(_BINS, np.int64)

    @classmethod
    def from_note(cls, observed: Observed) -> Self:
        rows = observed.histogram.data
        if rows.dtype != I64 or rows.shape[1:] != (2,) or (rows[:, 0] // _BINS).any():
            raise Error(f"a histogram has int64 rows of a bin below {_BINS} and its count")
        histogram = cls()
        histogram.low = observed.low
        histogram.high = observed.high
        np.add.at(histogram.counts, rows[:, 0], rows[:, 1])
        return histogram

    def as_note(self) -> Observed:
        bins = np.flatnonzero(self.counts)
        return Observed(self.low, self.high, TensorData.of(np.stack([bins, self.counts[bins]], 1)))

    def add(self, x: Array) -> None:
        if x.size:
            flat = x.ravel("K")
            self.low = float(np.minimum(self.low, flat.min()))  # Unlike `min`, it keeps a NaN.
            self.high = float(np.maximum(self.high, flat.max()))
            self.counts += np.bincount(flat.view(np.uint32) >> _DROPPED_BITS, minlength=_BINS)

    @property
    def span(self) -> float:
        """The width of the range that holds every value and 0."""
        return max(self.high, 0.0) - min(self.low, 0.0)


def min_max(histograms: Sequence[Histogram]) -> Ends:
    return min(0.0, *(h.low for h in histograms)), max(0.0, *(h.high for h in histograms))


def percentile(histograms: Sequence[Histogram], tail: float = _TAIL) -> Ends:
    values, shares = _distribution(histograms)
    low, high = values[np.searchsorted(np.cumsum(shares), [tail, 1 - tail])]
    return min(float(low), 0.0), max(float(high), 0.0)


def least_squares(histograms: Sequence[Histogram], clipping_cost: float = 1) -> Ends:
    """The range at which clipping and rounding to 8 bits add up to the least squared error."""
    values, shares = _distribution(histograms)
    lows, highs = (end * _SHRINKS for end in min_max(histograms))
    below = np.square(np.maximum(lows[:, None] - values, 0)) @ shares
    above = np.square(np.maximum(values - highs[:, None], 0)) @ shares
    inexact = shares[np.abs(values) > np.finfo(F32).tiny].sum()  # Zero is on every grid.
    rounding = np.square((highs - lows[:, None]) / 255) / 12 * inexact
    errors = clipping_cost * (below[:, None] + above) + rounding
    row, column = divmod(int(np.argmin(errors)), len(_SHRINKS))
    return float(lows[row]), float(highs[column])


def cautious_least_squares(histograms: Sequence[Histogram]) -> Ends:
    """Clipping always errs one way, and new data has longer tails; rounding errors average out."""
    return least_squares(histograms, clipping_cost=_CLIPPING_COST)


def with_headroom(histograms: Sequence[Histogram]) -> Ends:
    """The full range, and as much more as the thinning of its tails predicts for new data."""
    low, high = min_max(histograms)
    values, shares = _distribution(histograms)
    count = sum(int(h.counts.sum()) for h in histograms)
    below = _headroom(-values, shares, count, high - low) if low else 0.0
    above = _headroom(values[::-1], shares[::-1], count, high - low) if high else 0.0
    return low - below, high + above


def _headroom(falling: Array, shares: Array, count: int, span: float) -> float:
    """With an exponential tail, where the errors of clipping and rounding add up to the least."""
    if count <= _TAIL_VALUES:
        return 0.0
    edge = falling[np.searchsorted(np.cumsum(shares), _TAIL_VALUES / count)]
    decay = float(np.maximum(falling - edge, 0) @ shares) * count / _TAIL_VALUES
    gain = _CLIPPING_COST * decay / count
    loss = span / 255**2 / 12
    return min(decay * log(gain / loss), span / 2) if gain > loss > 0 else 0.0


def has_outliers(histograms: Sequence[Histogram]) -> bool:
    """Whether a few values stretch the range so far that the rest are left with 5 bits or so."""
    (low, high), (lowest, highest) = percentile(histograms, tail=0.01), min_max(histograms)
    return 0 < 6 * (high - low) < highest - lowest


RANGE_METHODS: dict[str, Callable[[Sequence[Histogram]], Ends]] = {
    "minmax": min_max,
    "percentile": percentile,
    "mse": least_squares,
}


def _distribution(histograms: Sequence[Histogram]) -> tuple[Array, Array]:
    """The middles of the bins in rising order, and their shares. Each tensor counts the same."""
    shares = np.sum([h.counts / max(h.counts.sum(), 1) for h in histograms], axis=0)
    shares[0] += not shares.any()  # Empty tensors hold, as it were, a zero.
    bins = np.flatnonzero(shares).astype(np.uint32)
    middles = (bins << _DROPPED_BITS | 1 << (_DROPPED_BITS - 1)).view(F32).astype(F64)
    order = np.argsort(middles)
    return middles[order].clip(*min_max(histograms)), shares[bins][order] / shares.sum()
