"""Threads change how long a run takes, and nothing else."""

import gc
import subprocess
import sys
import threading
import time
import weakref

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches
from kernel_checks import run_in
from npuc.engines.native import compiler
from npuc.engines.native.jit import compile_object
from npuc.engines.native.scheduler import HELPERS
from npuc.engines.native.stage import _durations


def network():
    g = Builder()
    y = g.Conv(g.input(2, 32, 20, 20), g.normal(32, 32, 3, 3) / 16, pads=[1] * 4)
    y = g.Conv(g.Relu(y), g.normal(32, 1, 3, 3), group=32)
    scores = g.Softmax(g.MatMul(g.Flatten(y), g.normal(32 * 18 * 18, 50) / 99))
    return g.model(scores, g.ReduceSum(y)), g.feeds


MODEL, FEEDS = network()


def test_results_do_not_depend_on_the_count():
    want = run_in("native", MODEL, FEEDS, threads=1)
    for threads in (2, 3, 8):
        assert_matches(run_in("native", MODEL, FEEDS, threads=threads), want, rtol=0, atol=0)


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="no clocks for threads")
def test_idle_threads_sleep():
    run_in("native", MODEL, FEEDS, threads=3)
    helpers = [thread for thread in threading.enumerate() if thread.name == "npuc"]
    clocks = [time.pthread_getcpuclockid(thread.ident) for thread in helpers]
    assert len(clocks) >= 2
    for _ in range(200):
        before = [*map(time.clock_gettime_ns, clocks)]
        time.sleep(0.05)
        if before == [*map(time.clock_gettime_ns, clocks)]:
            return
    pytest.fail("the helpers keep running")


SURVIVOR = """
import os, signal, sys, threading
import numpy as np
import npuc

program, feeds = npuc.compile(sys.argv[1], threads=3), dict(np.load(sys.argv[2]))
want = program.run(feeds)

def is_right():
    return all(np.array_equal(got, want[name]) for name, got in program.run(feeds).items())

if (child := os.fork()) == 0:
    os._exit(not (is_right() and threading.active_count() == 3))
assert os.waitpid(child, 0)[1] == 0

signal.signal(signal.SIGALRM, signal.default_int_handler)  # What Ctrl-C calls.
for delay in range(1, 40):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay / 7000)
        while True:
            assert is_right()
    except KeyboardInterrupt:
        assert is_right()
"""


def test_a_program_survives_fork_and_interrupts(tmp_path):
    model, feeds = tmp_path / "model.onnx", tmp_path / "feeds.npz"
    onnx.save(MODEL, model)
    np.savez(feeds, **FEEDS)
    subprocess.run([sys.executable, "-c", SURVIVOR, model, feeds], check=True, timeout=120)


def test_helpers_keep_the_memory_of_a_run_that_its_caller_left(monkeypatch):
    program, jobs = npuc.compile(MODEL, threads=2), []
    want = program.run(FEEDS)

    def ask_then_interrupt(asked):
        jobs.extend(asked)
        raise KeyboardInterrupt

    feeds = {name: value.copy() for name, value in FEEDS.items()}
    (feed,) = map(weakref.ref, feeds.values())
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(HELPERS, "ask", ask_then_interrupt)
        program.run(feeds)
    del feeds
    gc.collect()
    assert feed() is not None
    jobs.pop()()
    assert feed() is None
    assert_matches(program.run(FEEDS), want, rtol=0, atol=0)


def test_a_profile_counts_the_phases_that_a_helper_ran_before_the_caller_came():
    caller, helper, absent = [900, 901, 902], [100, 300, 700], [0, 0, 0]
    clocks = np.array([[(0, moment) for moment in own] for own in (caller, helper, absent)])
    np.testing.assert_allclose(_durations(clocks), [200e-9, 400e-9])


def test_code_that_is_compiled_in_parts_gives_the_same_bits(monkeypatch):
    def result_and_parts(instructions):
        monkeypatch.setattr(compiler, "_PART_INSTRUCTIONS", instructions)
        texts.clear()
        return npuc.compile(MODEL).run(FEEDS), len(texts)

    texts, interval = [], sys.getswitchinterval()
    monkeypatch.setattr(
        compiler, "cached_object", lambda text, cpu: texts.append(text) or compile_object(text, cpu)
    )
    (whole, one), (parted, several) = result_and_parts(np.inf), result_and_parts(1)
    assert (one, several > 3, sys.getswitchinterval()) == (1, True, interval)
    np.testing.assert_equal(parted, whole)
