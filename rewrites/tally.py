"""Counting the rewrites of all rules, and stopping them at a limit, to find the one at fault."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from xdsl.ir import Operation

from ..dialects.names import describe
from .matching import Miss


@dataclass
class Tally:
    limit: int | None
    count: int = 0
    last: str = ""
    """The rule and the op of the latest rewrite."""


_tally = ContextVar[Tally | None]("tally", default=None)


@contextmanager
def counting_rewrites(limit: int | None = None) -> Generator[Tally]:
    """Rewrites in this block count here alone, and not in a block around it."""
    token = _tally.set(tally := Tally(limit))
    try:
        yield tally
    finally:
        _tally.reset(token)


def count_rewrite(rule: str, root: Operation) -> None:
    """Raises `Miss` for one past the limit."""
    if (tally := _tally.get()) is None:
        return
    if tally.count == tally.limit:
        raise Miss("the limit on rewrites is reached")
    tally.count += 1
    tally.last = f"{rule} on {describe(root)}"
