"""When mixed precision has done enough."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import NamedTuple

from xdsl.dialects.func import FuncOp

from ..errors import Error
from .metrics import METRICS, Score
from .output_errors import worst_part

_USUAL_DB = 30.0
_STEP_DB = 3.0
"""A drop in a metric does not tell how much noise must go, so each try halves it."""

_log = logging.getLogger("npuc")


class Shortfall(NamedTuple):
    """How far a model is from the goal. The lesser of two is the nearer."""

    points: float
    decibels: float

    @property
    def is_none(self) -> bool:
        return self.points <= 0 and self.decibels <= 0

    @property
    def noise_to_keep(self) -> float:
        """The share of the noise with which the goal may be met."""
        return 10 ** (-max(self.decibels, _STEP_DB if self.points > 0 else 0) / 10)


@dataclass(frozen=True)
class Goal:
    """Whichever of the two are given must hold."""

    goal_db: float | None
    max_drop: float | None

    def __post_init__(self) -> None:
        if self.goal_db is not None and not _is_number(self.goal_db):
            raise Error(f"goal_db must be a number of decibels, not {self.goal_db!r}")
        if self.max_drop is not None and not (_is_number(self.max_drop) and self.max_drop >= 0):
            raise Error(f"max_drop must be a number of points from 0 up, not {self.max_drop!r}")

    @staticmethod
    def of(goal_db: float | None, max_drop: float | None) -> "Goal":
        """From options, of which neither need be given."""
        return Goal(_USUAL_DB if goal_db is None and max_drop is None else goal_db, max_drop)

    def shortfall(self, fitted: FuncOp, scores: Sequence[Score]) -> Shortfall:
        reached = worst_part(fitted)
        decibels = 0.0 if self.goal_db is None else self.goal_db - reached
        points = 0.0 if self.max_drop is None else max(s.drop for s in scores) - self.max_drop
        return Shortfall(max(points, 0.0), max(decibels, 0.0))

    def warn_if_hollow(self, scores: Sequence[Score]) -> None:
        """Where meeting `max_drop` says less than it seems to."""
        if not self.max_drop:
            return
        widest = scores[-1]
        if widest.metric in METRICS:
            if widest.examples * self.max_drop < 100:
                message = "%d labelled samples are too few to show a drop of %g points"
                _log.warning(message, widest.examples, self.max_drop)
        elif 0 < widest.exact <= 1 and self.max_drop > widest.exact / 4:
            message = "max_drop=%g is in the metric's own units, and the float model scores only %g"
            _log.warning(message, self.max_drop, widest.exact)


def check_budget(budget: float) -> None:
    if not _is_number(budget) or not 0 <= budget <= 1:
        raise Error(f"budget must be a share of the modules from 0 to 1, not {budget!r}")


def _is_number(given: object) -> bool:
    return not isinstance(given, bool) and isinstance(given, Real) and isfinite(given)
