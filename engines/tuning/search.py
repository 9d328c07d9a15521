"""Hill climbing on each op's schedule. An op gets as much of the search as it takes of a run."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from math import ceil, prod

from ...dialects import loop
from ...dialects.loop import Schedule
from ...errors import Error
from ...kernels.arrays import Array
from ...kernels.extents import evaluate
from ...lowering.passes import TileLoops
from ...lowering.scheduling import Scheduled, completed
from ...lowering.tuned_schedules import Winners, key_of, spelled_out, suits, summed_by, unscheduled
from ...progress import with_progress
from ...rewrites.settings import context_of, machine_of
from .candidates import Neighbourhood
from .lone_step import LoneStep, Variant
from .referee import Referee
from .timing import Stopwatch
from .trial_model import TrialModel

_log = logging.getLogger("npuc")

_TYPICAL_TRIAL_SECONDS = 0.1


class Site:
    """The ops of a model that share a key, and the search for their schedule."""

    def __init__(
        self, op: Scheduled, alone: LoneStep, stored: Winners, stopwatch: Stopwatch
    ) -> None:
        self.op = op
        self.key = key_of(op)
        self.alone = alone
        self.steps: list[int] = []
        """The places in the plan of those that it is in."""
        self.seconds = 0.0
        """About what it takes of one run."""
        self.spent = 0.0
        self.tried = 0
        self._machine = machine_of(alone.module)
        self._is_tiled = TileLoops.name not in context_of(alone.module).disabled
        self._keys = [*map(key_of, unscheduled(alone.step))]
        self.default = completed(op, Schedule(), self._machine, tiled=self._is_tiled)
        known = stored.get(self.key)
        self.first = self.best = known if known and suits(op, known) else _as_winner(self.default)
        self._seen = {self.best}
        self._untried = self._candidates()
        self.alone_seconds: tuple[float, float] | None = None
        """Of its step by itself with the default and with the best, once a candidate has won."""
        self._referee = Referee(op, alone, stopwatch)
        self._variants: list[Variant] = []
        """The latest few, for the default and the best are raced again and again."""

    def spelled_out(self, winner: Schedule) -> Schedule:
        return spelled_out(self.op, winner, self._machine, tiled=self._is_tiled)

    def try_next(self, winners: dict[str, Schedule]) -> bool:
        """Put the next candidate in `winners` if it is faster. False once none is left."""
        if (candidate := next(self._untried, None)) is None:
            return False
        self._seen.add(candidate)
        self.tried += 1
        try:
            seconds = self._race(candidate, winners)
        except Error as error:
            _log.debug("%s cannot run with %s: %s", self.key, candidate, error)
            return True
        if seconds:
            winners[self.key] = self.best = candidate
            self.alone_seconds = seconds
            self._untried = self._candidates()
        return True

    def _race(self, candidate: Schedule, winners: Winners) -> tuple[float, float] | None:
        """It has to beat the best so far, and then the default."""
        in_step = {key: winners[key] for key in self._keys if key in winners}
        best = self._variant(in_step)
        challenger = self._variant(in_step | {self.key: candidate})
        if not self._referee.beats(challenger, best):
            self._variants.remove(challenger)
            return None
        default = self._variant({key: in_step[key] for key in in_step if key != self.key})
        return self._referee.medians_if_fit(challenger, default)

    def _variant(self, winners: Winners) -> Variant:
        known = next((each for each in self._variants if each.winners == winners), None)
        variant = known or self.alone.compile(winners)
        self._variants = [variant, *(each for each in self._variants if each is not variant)][:3]
        return variant

    def _candidates(self) -> Iterator[Schedule]:
        """One change from the best, and then two. The kinds of change take turns."""
        neighbourhood = Neighbourhood(self.op, self._machine, self.alone.symbols)

        def around(schedule: Schedule) -> list[Schedule]:
            turns = chain.from_iterable(zip_longest(*neighbourhood.around(schedule)))
            return [each for each in turns if each and suits(self.op, each)]

        near = around(self.best)
        yield from (each for each in near if each not in self._seen)
        far = chain.from_iterable(zip_longest(*map(around, near)))
        yield from (each for each in far if each and each not in self._seen)


def _as_winner(schedule: Schedule) -> Schedule:
    return replace(schedule, tile=tuple(n if isinstance(n, int) else 0 for n in schedule.tile))


def sites_of(model: TrialModel, times: Array, stopwatch: Stopwatch) -> list[Site]:
    """The slowest first. The ops of a step share its entry in `times` by their work."""
    sites: dict[str, Site] = {}
    for number, (_, alone) in enumerate(model.steps):
        if alone is None:
            continue
        work = {op: _work(op, alone) for op in unscheduled(alone.step)}
        for op in filter(work.get, work):
            if (key := key_of(op)) not in sites:
                sites[key] = Site(op, alone, model.winners, stopwatch)
            sites[key].seconds += float(times[number]) * work[op] / sum(work.values())
            if number not in sites[key].steps:
                sites[key].steps.append(number)
    return sorted(sites.values(), key=lambda site: -site.seconds)


def _work(op: Scheduled, alone: LoneStep) -> int:
    if isinstance(op, loop.Rowwise):  # It has only its tile to tune.
        return sum(_work(each, alone) for each in op.body.ops if isinstance(each, loop.TileOp)) // 4
    terms = prod(summed_by(op)) + len(op.formula.instructions)
    return evaluate(prod(op.shape) * terms, alone.symbols)


def search(
    sites: Sequence[Site],
    stored: Winners,
    seconds: float,
    stopwatch: Stopwatch,
    is_interrupted: Callable[[], bool],
) -> None:
    """Leave in each site the best schedule that was found in `seconds`."""
    winners, pending = dict(stored), [site for site in sites if site.seconds > 0]
    start, whole_seconds = stopwatch.now(), ceil(seconds)
    for second in with_progress(range(1, whole_seconds + 1), whole_seconds, "tuning, in seconds"):
        while (began := stopwatch.now()) < start + min(second, seconds):
            if not pending or is_interrupted():
                return
            site = min(pending, key=lambda s: (s.spent + _TYPICAL_TRIAL_SECONDS) / s.seconds)
            if not site.try_next(winners):
                pending.remove(site)
            site.spent += stopwatch.now() - began
