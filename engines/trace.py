"""What one run of a program executed."""

from collections import Counter

import numpy as np

from .executable import Again, Executable, Resize
from .plan import Step


class Trace(dict[Executable | Step, list[float] | None]):
    """Has each executable and boundary op once, however often a loop ran it."""

    timed = False
    """Whether it has the seconds of their steps."""
    again: Again | None = None
    """The same run for other inputs of the same types, if their values cannot change its course."""
    resize: Resize | None = None
    """Gives `again` for inputs that differ only in their extents, if it can take those."""

    def add_seconds(self, piece: Executable | Step, seconds: list[float]) -> None:
        self[piece] = np.add(self.get(piece) or 0.0, seconds).tolist()

    @property
    def plan(self) -> list[Step]:
        return [
            step
            for piece in self
            for step in (piece.plan if isinstance(piece, Executable) else [piece])
        ]

    @property
    def seconds(self) -> list[float]:
        return [time for times in self.values() for time in times or ()]

    @property
    def applied(self) -> Counter[str]:
        return sum((p.applied for p in self if isinstance(p, Executable)), Counter[str]())


class TimedTrace(Trace):
    timed = True
