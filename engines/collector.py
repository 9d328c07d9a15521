"""Keeping the cycle collector out of the way of a compile."""

import gc
from collections.abc import Generator
from contextlib import contextmanager


class _Collector:
    """The cycle collector's passes over a growing graph would take a third of a compile."""

    _LARGE = 200_000
    """Objects."""

    def __init__(self) -> None:
        self._owes_a_pass = False

    @contextmanager
    def held_off(self) -> Generator[None]:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                self._make_old()
                gc.enable()

    def _make_old(self) -> None:
        """Or the next allocation would go through all that is new, and a later one again."""
        if gc.get_count()[0] > self._LARGE and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
            self._owes_a_pass = True

    def catch_up(self) -> None:
        """Before another model, so that compiles in a row do not pile up garbage."""
        if self._owes_a_pass:
            self._owes_a_pass = False
            gc.collect()


COLLECTOR = _Collector()
