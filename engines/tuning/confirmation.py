"""What won in a step that ran alone has to win in the whole model too."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import Array
from ...lowering.tuned_schedules import Winners
from .search import Site
from .timing import Stopwatch, are_identical, in_turns, is_faster
from .trial_model import Opener, TrialModel

_SHARE_OF_A_RACE = 0.05
_FEWEST_ROUNDS, _MOST_ROUNDS = 15, 401


class Verdict(NamedTuple):
    kept: Sequence[Site]
    reason: str | None
    """Why nothing is kept."""
    step_seconds: tuple[Array, Array]
    """The median of each step, before and after."""
    seconds: tuple[float, float]


class Confirmation:
    """It is planned before the search, which has to leave time for it."""

    def __init__(
        self, open_model: Opener, stored: Winners, seconds: float, stopwatch: Stopwatch
    ) -> None:
        self._open_model = open_model
        self._stopwatch = stopwatch
        began = stopwatch.now()
        self.old = TrialModel(open_model, stored)
        compile_seconds = stopwatch.now() - began
        self._run_seconds = float(np.median([stopwatch.model(self.old) for _ in range(3)]))
        self.step_seconds: Array = np.median([stopwatch.steps(self.old) for _ in range(3)], axis=0)
        round_seconds = max(2 * self._run_seconds, 1e-9)
        affordable = seconds * _SHARE_OF_A_RACE / round_seconds
        self._rounds = int(np.clip(affordable, _FEWEST_ROUNDS, _MOST_ROUNDS))
        self.seconds = 2 * (compile_seconds + self._rounds * round_seconds)
        """What `judge` may take: it compiles twice, and holds two races."""

    def judge(self, sites: Sequence[Site]) -> Verdict:
        if not (found := [site for site in sites if site.best != site.first]):
            return self.refusal("no schedule was faster")
        new = self._with_winners(found)
        olds, news = self._race(self._stopwatch.steps, new)
        kept = [s for s in found if is_faster(olds[:, s.steps].sum(1), news[:, s.steps].sum(1), 0)]
        if not kept:
            return self.refusal("no step was faster within the model")
        if kept != found:
            del new  # Its weights, before the next has its own.
            new = self._with_winners(kept)
        if not are_identical(self.old.outputs, new.outputs):
            return self.refusal("the outputs changed")
        before, after = self._race(self._stopwatch.model, new)
        if not is_faster(before, after, 0):
            return self.refusal("the whole model was not faster beyond the noise")
        steps = np.median(olds, axis=0), np.median(news, axis=0)
        return Verdict(kept, None, steps, (float(np.median(before)), float(np.median(after))))

    def refusal(self, reason: str) -> Verdict:
        steps = self.step_seconds, self.step_seconds
        return Verdict([], reason, steps, (self._run_seconds, self._run_seconds))

    def _with_winners(self, sites: Sequence[Site]) -> TrialModel:
        winners = {site.key: site.best for site in sites}
        return TrialModel(self._open_model, {**self.old.winners, **winners})

    def _race(
        self, measure: Callable[[TrialModel], object], new: TrialModel
    ) -> tuple[Array, Array]:
        return in_turns(lambda: measure(self.old), lambda: measure(new), self._rounds)
