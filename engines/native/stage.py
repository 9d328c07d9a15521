"""A run of compiled steps, called from Python."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.arrays import I64, Array
from ..executable import Run, Slots
from .jit import library_of
from .scheduler import HELPERS, Job, load_scheduler, state_words

NO_SLOT = -1


class Tables(NamedTuple):
    """What the scheduler needs to know, with no address in it."""

    phases: Array
    """For each: its task, the cell of how many, its first entry, whether it waits, and its step."""
    entries: Array
    """A slot and the cell of an offset into it, or `NO_SLOT` and the cell of a number."""


@dataclass(eq=False)
class NativeStage:
    tables: Tables
    object_files: tuple[bytes, ...]
    scheduler_file: bytes
    tasks: Sequence[str]
    threads: int

    def __post_init__(self) -> None:
        self._library = library_of(*self.object_files)
        self._scheduler = load_scheduler(self.scheduler_file)
        phases = self.tables.phases
        functions = np.array([self._library.address(name) for name in self.tasks], I64)
        self._phases = np.zeros((len(phases) + 1, 4), I64)
        self._phases[:-1, 0] = functions[phases[:, 0]]
        self._phases[:-1, 2] = phases[:, 2]
        self._waits = np.append(phases[:, 3], 1)

    def __reduce__(self) -> tuple[type["NativeStage"], tuple[object, ...]]:
        return NativeStage, tuple(getattr(self, each.name) for each in fields(self))

    def sized(self, numbers: Array, private_bytes: int) -> Run:
        phases, entries = self._phases.copy(), self.tables.entries
        tasks = phases[:, 1]
        tasks[:-1] = numbers[self.tables.phases[:, 1]]
        phases[:, 3] = np.maximum.accumulate((tasks.cumsum() - tasks) * self._waits)
        threads = max(1, min(self.threads, int(tasks.max())))
        count, words = len(phases) - 1, state_words(len(phases) - 1, threads)
        settings = np.array([count, threads, private_bytes, words, len(entries)], I64)
        job = Job(settings, phases, entries, numbers)
        return partial(self._run, job, threads, words + len(entries))

    def _run(self, job: Job, threads: int, words: int, slots: Slots, seconds: Array | None) -> None:
        state = np.zeros(words, I64)
        if threads == 1 and seconds is None:
            self._scheduler.run_alone(job, slots, state)
            return
        self._scheduler.locate(job, slots, state)
        clocks = None if seconds is None else np.zeros((threads, len(job.phases), 2), I64)
        take_part = partial(self._take_part, job, slots, state, clocks)
        if threads > 1:
            HELPERS.ask([partial(take_part, me) for me in range(1, threads)])
        take_part(0)
        if seconds is not None and clocks is not None:
            np.add.at(seconds, self.tables.phases[:, 4], _durations(clocks))

    def _take_part(
        self, job: Job, slots: Slots, state: Array, clocks: Array | None, me: int
    ) -> None:
        """Holds on to `self` and the `slots`, since a helper may outlast the caller.

        It may come when the run is over, or do a whole run whose caller was interrupted.
        """
        self._scheduler.take_part(job, state, 0 if clocks is None else clocks[me].ctypes.data, me)


def _durations(clocks: Array) -> Array:
    """A phase starts when the first thread reaches it, which need not be the caller."""
    moments = clocks @ [10**9, 1]
    starts = np.where(moments > 0, moments, moments[0]).min(axis=0)
    return np.diff(np.maximum.accumulate(starts)) * 1e-9
