"""Races between two variants of a step that runs alone."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...kernels.arrays import Array
from ...kernels.extents import symbols_of
from ...lowering.scheduling import Scheduled
from ...lowering.tuned_schedules import shape_of, summed_by
from ..shapes import UnfitShapes
from .lone_step import LoneStep, Variant
from .timing import Stopwatch, are_identical, in_turns, is_faster

_MARGIN = 0.02
_GLANCE_ROUNDS = 3
_ROUNDS = 15
_CLOCK_JITTER_SECONDS = 2e-7


class Referee:
    def __init__(self, op: Scheduled, alone: LoneStep, stopwatch: Stopwatch) -> None:
        self._op = op
        self._alone = alone
        self._stopwatch = stopwatch

    def beats(self, new: Variant, old: Variant) -> bool:
        olds, news = self._race(old, new, self._buffers, _GLANCE_ROUNDS)
        if news.min() >= olds.min():
            return False
        # Among hundreds of candidates, some win one race by luck.
        races = (self._race(old, new, self._buffers, _ROUNDS) for _ in range(2))
        return all(is_faster(*race, _MARGIN) for race in races)

    def medians_if_fit(self, new: Variant, default: Variant) -> tuple[float, float] | None:
        """The default's time and its own, if it can take the default's place at any shape."""
        olds, news = self._race(default, new, self._buffers, _ROUNDS)
        is_fit = (
            is_faster(olds, news, _MARGIN)
            and are_identical(self._results(default), self._results(new))
            and all(self._keeps_up(new, default, symbols) for symbols in self._other_symbols())
        )
        return (float(np.median(olds)), float(np.median(news))) if is_fit else None

    def _other_symbols(self) -> Iterator[dict[str, int]]:
        """The op's open dims, each in turn at 1, smaller and larger."""
        timed, extents = self._alone.symbols, (*shape_of(self._op), *summed_by(self._op))
        for name in sorted({name for extent in extents for name in symbols_of(extent)}):
            values = {1, timed[name] // 4, max(16, timed[name] * 2)} - {0, timed[name]}
            yield from ({**timed, name: value} for value in sorted(values))

    def _keeps_up(self, new: Variant, default: Variant, symbols: dict[str, int]) -> bool:
        buffers = self._alone.made_up_buffers(symbols)
        try:
            default.executable.run(buffers)
        except UnfitShapes:  # Nor could the model take them.
            return True
        olds, news = self._race(default, new, buffers, _GLANCE_ROUNDS)
        return bool(news.min() <= olds.min() * (1 + _MARGIN) + _CLOCK_JITTER_SECONDS)

    def _race(
        self, old: Variant, new: Variant, buffers: Sequence[Array], rounds: int
    ) -> tuple[Array, Array]:
        step = self._stopwatch.step
        olds, news = in_turns(lambda: step(old, buffers), lambda: step(new, buffers), rounds + 1)
        return olds[1:], news[1:]  # The first round warms up.

    def _results(self, variant: Variant) -> list[Array]:
        variant.executable.run(buffers := self._alone.made_up_buffers(self._alone.symbols))
        return buffers

    @cached_property
    def _buffers(self) -> list[Array]:
        return self._alone.made_up_buffers(self._alone.symbols)
