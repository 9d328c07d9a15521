"""A progress bar on stderr."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")
_WIDTH = 24


def with_progress(items: Iterable[_T], total: int, label: str) -> Iterator[_T]:
    """`items`. A terminal sees the bar grow; a log gets only its last state."""
    live = sys.stderr is not None and sys.stderr.isatty()
    done = 0
    try:
        for item in items:
            if live:
                print(_bar(label, done, total), end="\r", file=sys.stderr, flush=True)
            yield item
            done += 1
    finally:
        if sys.stderr is not None:
            print(_bar(label, done, total), file=sys.stderr)


def _bar(label: str, done: int, total: int) -> str:
    filled = "#" * (_WIDTH * done // max(total, 1))
    return f"{label} [{filled:.<{_WIDTH}}] {done}/{total}"
