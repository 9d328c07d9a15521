"""Progress on stderr."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic
from typing import TypeVar

_T = TypeVar("_T")
_WIDTH = 24
_PATIENCE_SECONDS = 1.0
_CLEAR_LINE = "\r\x1b[K"

_activity: list[str] = []
"""What is being done, and then its current stage."""


def _is_watched() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def with_progress(items: Iterable[_T], total: int, label: str) -> Iterator[_T]:
    """`items`. A terminal sees the bar grow; a log gets only its last state."""
    live = _is_watched()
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


@contextmanager
def showing_activity(label: str) -> Generator[None]:
    """Once the block has taken a second, a terminal sees its stage and its time, until it ends."""
    if _activity or not _is_watched():
        yield
        return
    _activity.append(label)
    ended = Event()
    (ticker := Thread(target=_tick, args=(ended,), daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        ticker.join()
        _activity.clear()


def note_stage(name: str) -> None:
    if _activity:
        _activity[1:] = [name]


def _tick(ended: Event) -> None:
    began = monotonic()
    if ended.wait(_PATIENCE_SECONDS):
        return
    while not ended.is_set():
        line = f"{': '.join(_activity)} ({monotonic() - began:.0f} s)"
        print(_CLEAR_LINE, line, sep="", end="", file=sys.stderr, flush=True)
        ended.wait(0.2)
    print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
