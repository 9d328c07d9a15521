"""A run of compiled steps, called from Python."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import Array
from ..memory import Memory
from .jit import Library, task_symbol
from .scheduler import HELPERS, run_phases, state_words


class Tables(NamedTuple):
    """What the scheduler needs to know, with no address in it."""

    phases: Array
    """For each phase and one past the end: task number, tasks, first buffer, tasks to wait for."""
    buffers: Array
    """The slot and offset of each buffer of each phase."""
    step_starts: Array
    """The first phase of each step, and one past the end."""


class NativeStage:
    def __init__(self, tables: Tables, library: Library, memory: Memory, threads: int) -> None:
        self.library, self.tables = library, tables
        self._private_bytes, self._changing = memory.private_bytes, memory.first_constant
        self._phases = tables.phases.copy()
        self._phases[:-1, 0] = [library.address(task_symbol(n)) for n in tables.phases[:-1, 0]]
        self._threads = min(threads, int(tables.phases[:, 1].max()))
        slots, offsets = tables.buffers.T
        # A constant's address goes into its offset, and its slot becomes one whose address is 0.
        fixed = [0] * self._changing + [array.ctypes.data for array in memory.constants]
        self._offsets = offsets + np.array(fixed, np.int64)[slots]
        self._slots = np.minimum(slots, self._changing)

    def __call__(self, slots: Sequence[Array], seconds: list[float] | None) -> None:
        addresses = np.array([*(array.ctypes.data for array in slots[: self._changing]), 0])
        buffers = addresses[self._slots] + self._offsets
        count = len(self._phases) - 1
        state = np.zeros(state_words(count, self._threads), np.int64)
        clock = None if seconds is None else np.zeros((count + 1, 2), np.int64)
        shared = (self._phases.ctypes.data, count, buffers.ctypes.data, state.ctypes.data)
        run = partial(run_phases(), *shared, self._threads, self._private_bytes)
        if self._threads > 1:
            used = (state, buffers, slots)
            HELPERS.ask([partial(self._help, run, me, used) for me in range(1, self._threads)])
        run(0 if clock is None else clock.ctypes.data, 0)
        if seconds is not None and clock is not None:
            moments = clock[self.tables.step_starts] @ [10**9, 1]
            seconds += (np.diff(moments) * 1e-9).tolist()

    def _help(self, run: "partial[None]", me: int, used: object) -> None:
        """Holds on to `self` and all that is `used`, since a helper may outlast the caller.

        It may come when the run is over, or do a whole run whose caller was interrupted.
        """
        run(0, me)
