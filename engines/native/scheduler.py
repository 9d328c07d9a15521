"""The loop that every thread runs over a table of phases, and the threads that help the caller.

Each thread takes the tasks of its own share of a phase, then what is left of the others' shares.
A phase waits for tasks to be done, never for threads to arrive. So a helper that is late, asleep
or lost in a `fork` costs time, but cannot block a run or change its result.
"""

import ctypes
import os
import threading
import time
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import NamedTuple

from ...kernels.arrays import Array
from .jit import library_of

# A row of `phases` is {function, tasks, first buffer, tasks that must be done first}; one more row
# ends the table. `state` is zeroed: the tasks done, then from word 16 a row of claims per thread.
# The address or number for each entry follows it.
# It reads tuples and arrays as CPython and NumPy lay them out, as asking costs a microsecond each.
_SOURCE = """
declare i32 @sched_yield()
declare i32 @clock_gettime(i32, ptr)
declare void @{pause}()

define internal ptr @elements(ptr %array) nounwind {{
  %at = getelementptr i8, ptr %array, i64 {elements_offset}
  %elements = load ptr, ptr %at
  ret ptr %elements
}}

define internal ptr @elements_of_item(ptr %tuple, i64 %number) nounwind {{
  %items = getelementptr i8, ptr %tuple, i64 {items_offset}
  %at = getelementptr ptr, ptr %items, i64 %number
  %array = load ptr, ptr %at
  %elements = call ptr @elements(ptr %array)
  ret ptr %elements
}}

define internal i64 @setting(ptr %job, i64 %number) nounwind {{
  %settings = call ptr @elements_of_item(ptr %job, i64 0)
  %at = getelementptr i64, ptr %settings, i64 %number
  %value = load i64, ptr %at
  ret i64 %value
}}

define internal ptr @buffers(ptr %job, ptr %state_array) nounwind {{
  %state = call ptr @elements(ptr %state_array)
  %state_words = call i64 @setting(ptr %job, i64 3)
  %buffers = getelementptr i64, ptr %state, i64 %state_words
  ret ptr %buffers
}}

define i64 @run_alone(ptr %job, ptr %slots, ptr %state_array) nounwind {{
  call i64 @locate(ptr %job, ptr %slots, ptr %state_array)
  call i64 @take_part(ptr %job, ptr %state_array, ptr null, i64 0)
  ret i64 0
}}

define i64 @locate(ptr %job, ptr %slots, ptr %state_array) nounwind {{
entry:
  %count = call i64 @setting(ptr %job, i64 4)
  %entries = call ptr @elements_of_item(ptr %job, i64 2)
  %numbers = call ptr @elements_of_item(ptr %job, i64 3)
  %buffers = call ptr @buffers(ptr %job, ptr %state_array)
  br label %next
next:
  %e = phi i64 [0, %entry], [%next_e, %write]
  %more = icmp ult i64 %e, %count
  br i1 %more, label %read, label %exit
read:
  %slot_at = getelementptr [2 x i64], ptr %entries, i64 %e
  %slot = load i64, ptr %slot_at
  %cell_at = getelementptr i64, ptr %slot_at, i64 1
  %cell = load i64, ptr %cell_at
  %number_at = getelementptr i64, ptr %numbers, i64 %cell
  %number = load i64, ptr %number_at
  %has_slot = icmp sge i64 %slot, 0
  br i1 %has_slot, label %in_slot, label %write
in_slot:
  %elements = call ptr @elements_of_item(ptr %slots, i64 %slot)
  br label %write
write:
  %start = phi ptr [null, %read], [%elements, %in_slot]
  %base = ptrtoint ptr %start to i64
  %address = add i64 %base, %number
  %buffer_at = getelementptr ptr, ptr %buffers, i64 %e
  store i64 %address, ptr %buffer_at
  %next_e = add i64 %e, 1
  br label %next
exit:
  ret i64 0
}}

define i64 @take_part(ptr %job, ptr %state_array, ptr %clock, i64 %me) nounwind {{
entry:
  %count = call i64 @setting(ptr %job, i64 0)
  %threads = call i64 @setting(ptr %job, i64 1)
  %private_bytes = call i64 @setting(ptr %job, i64 2)
  %phases = call ptr @elements_of_item(ptr %job, i64 1)
  %state = call ptr @elements(ptr %state_array)
  %buffers = call ptr @buffers(ptr %job, ptr %state_array)
  %private = mul i64 %me, %private_bytes
  %claims_per_thread = add i64 %count, 16
  br label %phase
phase:
  %p = phi i64 [0, %entry], [%next_p, %phase_done]
  %row = getelementptr [4 x i64], ptr %phases, i64 %p
  %needed_at = getelementptr i64, ptr %row, i64 3
  %needed = load i64, ptr %needed_at
  %at_end = icmp eq i64 %p, %count
  %is_helper = icmp ne i64 %me, 0
  %may_leave = and i1 %at_end, %is_helper
  br i1 %may_leave, label %exit, label %wait
wait:
  %spins = phi i64 [0, %phase], [%more_spins, %spin], [%more_spins, %give_way]
  %done = load atomic i64, ptr %state acquire, align 8
  %ready = icmp uge i64 %done, %needed
  %more_spins = add i64 %spins, 1
  br i1 %ready, label %timed, label %spin
spin:
  call void @{pause}()
  %patient = icmp ult i64 %spins, 2000
  br i1 %patient, label %wait, label %give_way
give_way:
  call i32 @sched_yield()
  br label %wait
timed:
  %untimed = icmp eq ptr %clock, null
  br i1 %untimed, label %start, label %stamp
stamp:
  %moment = getelementptr [2 x i64], ptr %clock, i64 %p
  call i32 @clock_gettime(i32 {clock}, ptr %moment)
  br label %start
start:
  br i1 %at_end, label %exit, label %work
work:
  %function = load ptr, ptr %row
  %tasks_at = getelementptr i64, ptr %row, i64 1
  %tasks = load i64, ptr %tasks_at
  %first_buffer_at = getelementptr i64, ptr %row, i64 2
  %first_buffer = load i64, ptr %first_buffer_at
  %own_buffers = getelementptr ptr, ptr %buffers, i64 %first_buffer
  br label %share
share:
  %turn = phi i64 [0, %work], [%next_turn, %share_done]
  %earlier = phi i64 [0, %work], [%finished, %share_done]
  %rotated = add i64 %me, %turn
  %owner = urem i64 %rotated, %threads
  %owner_tasks = mul i64 %owner, %tasks
  %round_up = sub i64 %threads, 1
  %low_scaled = add i64 %owner_tasks, %round_up
  %high_scaled = add i64 %low_scaled, %tasks
  %low = udiv i64 %low_scaled, %threads
  %high = udiv i64 %high_scaled, %threads
  %claims_row = mul i64 %owner, %claims_per_thread
  %claims_column = add i64 %p, 16
  %claims_index = add i64 %claims_row, %claims_column
  %claims = getelementptr i64, ptr %state, i64 %claims_index
  br label %peek
peek:
  %finished = phi i64 [%earlier, %share], [%one_more, %task]
  %seen = load atomic i64, ptr %claims monotonic, align 8
  %unclaimed = add i64 %low, %seen
  %any_left = icmp ult i64 %unclaimed, %high
  br i1 %any_left, label %claim, label %share_done
claim:
  %claimed = atomicrmw add ptr %claims, i64 1 monotonic
  %iteration = add i64 %low, %claimed
  %mine = icmp ult i64 %iteration, %high
  br i1 %mine, label %task, label %share_done
task:
  call void %function(ptr %own_buffers, i64 %iteration, i64 %private)
  %one_more = add i64 %finished, 1
  br label %peek
share_done:
  %next_turn = add i64 %turn, 1
  %more_shares = icmp ult i64 %next_turn, %threads
  br i1 %more_shares, label %share, label %tally
tally:
  %idle = icmp eq i64 %finished, 0
  br i1 %idle, label %phase_done, label %publish
publish:
  atomicrmw add ptr %state, i64 %finished release
  br label %phase_done
phase_done:
  %next_p = add i64 %p, 1
  br label %phase
exit:
  ret i64 0
}}
"""


class Job(NamedTuple):
    """The arrays that the source above reads, by position."""

    settings: Array
    """The phases, the threads, the bytes of a private arena, the words of state, the entries."""
    phases: Array
    entries: Array
    numbers: Array


class Scheduler(NamedTuple):
    locate: Callable[[Job, tuple[Array, ...], Array], int]
    """Turns the entries into addresses in these slots. It comes before any thread takes part."""
    take_part: Callable[[Job, Array, int, int], int]
    """Takes the address of a clock, or 0, and the number of the thread; the caller's is 0."""
    run_alone: Callable[[Job, tuple[Array, ...], Array], int]
    """Both, in one call."""


def state_words(phases: int, threads: int) -> int:
    return 16 + threads * (phases + 16)


def scheduler_source(pause: str) -> str:
    """`pause` is the intrinsic for a thread that spins."""
    offsets = {"elements_offset": object.__basicsize__, "items_offset": tuple.__basicsize__}
    return _SOURCE.format(clock=time.CLOCK_MONOTONIC, pause=pause, **offsets)


@cache
def load_scheduler(object_file: bytes) -> Scheduler:
    library, given, number = library_of(object_file), ctypes.py_object, ctypes.c_int64
    return Scheduler(
        library.function("locate", given, given, given),
        library.function("take_part", given, given, number, number),
        library.function("run_alone", given, given, given),
    )


class _Helpers:
    """Threads that sleep until a run asks for help. All programs share them."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._count, self._lock = 0, threading.Lock()

    def ask(self, jobs: list[Callable[[], None]]) -> None:
        with self._lock:
            while self._count < len(jobs):
                threading.Thread(target=self._serve, name="npuc", daemon=True).start()
                self._count += 1
        if (
            self._requests.qsize() <= 4 * self._count
        ):  # Else they are busy, and would come too late.
            for job in jobs:
                self._requests.put(job)

    def _serve(self) -> None:
        while True:
            self._requests.get()()


HELPERS = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=HELPERS.forget)
