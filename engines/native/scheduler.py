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

from .host import host_cpu
from .instructions import instruction_set
from .jit import Library, compile_object

# A row of `phases` is {function, tasks, first buffer, tasks that must be done first}; one more row
# ends the table. `state` is zeroed: the tasks done, then from word 16 a row of claims per thread.
_SOURCE = """
declare i32 @sched_yield()
declare i32 @clock_gettime(i32, ptr)
declare void @{pause}()

define void @run(ptr %phases, i64 %count, ptr %buffers, ptr %state, i64 %threads,
                 i64 %private_bytes, ptr %clock, i64 %me) nounwind {{
entry:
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
  ret void
}}
"""

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 8)


def state_words(phases: int, threads: int) -> int:
    return 16 + threads * (phases + 16)


@cache
def _library() -> Library:
    cpu = host_cpu()
    pause = instruction_set(cpu).pause
    return Library(compile_object(_SOURCE.format(clock=time.CLOCK_MONOTONIC, pause=pause), cpu))


@cache
def run_phases() -> Callable[..., None]:
    """The compiled loop. A call releases the interpreter lock."""
    return _SIGNATURE(_library().address("run"))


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
os.register_at_fork(after_in_child=HELPERS.forget)
