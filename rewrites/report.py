"""What the driver did, and why it did no more."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation

from ..dialects.names import describe


class Decline(NamedTuple):
    rule: str
    reason: str
    progress: int
    """How many guards the rule passed first. The more, the nearer the miss."""
    rejected: bool = False
    """Whether the rule matched, and the verifier turned its proposal down."""

    def nearness(self) -> tuple[bool, int]:
        return self.rejected, self.progress

    def came_as_far_as(self, guards: int) -> bool:
        return self.rejected or self.progress >= guards


class Finding(NamedTuple):
    """An application that the verifier could not pass."""

    rule: str
    nodes: tuple[str, ...]
    reason: str


@dataclass
class Report:
    loops: list[Counter[str]] = field(default_factory=list[Counter[str]])
    """How often each rule fired, for each loop over the graph that changed it."""
    misses: dict[Operation, list[Decline]] = field(default_factory=dict[Operation, list[Decline]])
    """Why each rule left each surviving op alone: ops in order, their nearest misses first."""
    verified: int = 0
    unverified: list[Finding] = field(default_factory=list[Finding])
    """Committed, although they could not be evaluated."""
    rejected: list[Finding] = field(default_factory=list[Finding])
    """Found wrong, and not committed."""

    @property
    def applied(self) -> Counter[str]:
        return sum(self.loops, Counter[str]())

    def explain(self, *, min_progress: int = 0) -> list[str]:
        """A line for each miss that came at least `min_progress` guards far."""
        return [
            f"{describe(op)}: {decline.rule}: {decline.reason}"
            for op, declines in self.misses.items()
            for decline in declines
            if decline.came_as_far_as(min_progress)
        ]
