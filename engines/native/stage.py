"""A run of compiled steps, called from Python."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import I64, Array
from ..executable import Run
from ..memory import Memory
from .jit import Library
from .scheduler import HELPERS, run_phases, state_words

NO_SLOT = -1


class Tables(NamedTuple):
    """What the scheduler needs to know, with no address in it."""

    phases: Array
    """For each: its task, the cell of how many, its first entry, whether it waits, and its step."""
    entries: Array
    """A slot and the cell of an offset into it, or `NO_SLOT` and the cell of a number."""


class NativeStage:
    def __init__(
        self, tables: Tables, library: Library, tasks: Sequence[str], memory: Memory, threads: int
    ) -> None:
        self.tables = tables
        self.library = library
        self.tasks = tasks
        self._threads = threads
        self._changing = memory.first_constant
        functions = np.array([library.address(name) for name in tasks], I64)
        self._phases = np.zeros((len(tables.phases) + 1, 4), I64)
        self._phases[:-1, 0] = functions[tables.phases[:, 0]]
        self._phases[:-1, 2] = tables.phases[:, 2]
        self._waits = np.append(tables.phases[:, 3], 1)
        # A constant's address goes into its offset, and its slot becomes one whose address is 0.
        slots = tables.entries[:, 0]
        fixed = [0] * self._changing + [array.ctypes.data for array in memory.constants] + [0]
        self._fixed = np.array(fixed, I64)[slots]
        self._slots = np.where(slots < self._changing, slots, NO_SLOT)

    def sized(self, numbers: Array, private_bytes: int) -> Run:
        phases = self._phases.copy()
        phases[:-1, 1] = numbers[self.tables.phases[:, 1]]
        earlier = np.cumsum(phases[:, 1]) - phases[:, 1]
        phases[:, 3] = np.maximum.accumulate(earlier * self._waits)
        offsets = self._fixed + numbers[self.tables.entries[:, 1]]
        threads = max(1, min(self._threads, int(phases[:, 1].max())))
        return partial(self._run, phases, offsets, threads, private_bytes)

    def _run(
        self,
        phases: Array,
        offsets: Array,
        threads: int,
        private_bytes: int,
        slots: Sequence[Array],
        seconds: Array | None,
    ) -> None:
        addresses = np.array([*(array.ctypes.data for array in slots[: self._changing]), 0])
        entries = addresses[self._slots] + offsets
        count = len(phases) - 1
        state = np.zeros(state_words(count, threads), I64)
        clock = None if seconds is None else np.zeros((count + 1, 2), I64)
        shared = (phases.ctypes.data, count, entries.ctypes.data, state.ctypes.data)
        run = partial(run_phases(), *shared, threads, private_bytes)
        if threads > 1:
            used = (phases, state, entries, slots)
            HELPERS.ask([partial(self._help, run, me, used) for me in range(1, threads)])
        run(0 if clock is None else clock.ctypes.data, 0)
        if seconds is not None and clock is not None:
            np.add.at(seconds, self.tables.phases[:, 4], np.diff(clock @ [10**9, 1]) * 1e-9)

    def _help(self, run: "partial[None]", me: int, used: object) -> None:
        """Holds on to `self` and all that is `used`, since a helper may outlast the caller.

        It may come when the run is over, or do a whole run whose caller was interrupted.
        """
        run(0, me)
