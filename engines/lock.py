"""What holds while anything is compiled or loaded."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from importlib import import_module
from threading import RLock
from typing import Any

from ..progress import showing_activity
from .collector import COLLECTOR
from .native.llvm import binding

COMPILING = RLock()
"""A `fork` waits for it, so that the child inherits no half-made program."""


def _held_across_fork(lock: Any) -> None:
    release = lock.release
    os.register_at_fork(before=lock.acquire, after_in_parent=release, after_in_child=release)


if hasattr(os, "register_at_fork"):
    # The last to register is the first to lock, and a compile that we wait for needs the others.
    import_module("logging")
    _held_across_fork(binding.ffi.lib._lock._lock)  # Any thread takes it when it frees a program.
    _held_across_fork(COMPILING)


@contextmanager
def compiling() -> Generator[None]:
    with COMPILING, showing_activity("compiling"), COLLECTOR.held_off():
        yield
