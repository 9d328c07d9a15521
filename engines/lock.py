"""What holds while anything is compiled or loaded."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from threading import RLock
from typing import Any

from ..progress import showing_activity
from .collector import COLLECTOR

COMPILING = RLock()
"""A `fork` waits for it, so that the child inherits no half-made program."""


HELD_ACROSS_FORK: list[Any] = [COMPILING]
"""In the order in which a compile takes them."""
_held: list[Any] = []


def _before_fork() -> None:
    for lock in HELD_ACROSS_FORK:
        lock.acquire()
        _held.append(lock)


def _after_fork() -> None:
    locks, _held[:] = _held[::-1], []
    for lock in locks:
        lock.release()


if hasattr(os, "register_at_fork"):
    # The last to register is the first to lock, and a compile that we wait for may need to log.
    import_module("logging")
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


@contextmanager
def compiling() -> Generator[None]:
    with COMPILING, showing_activity("compiling"), COLLECTOR.held_off():
        yield
