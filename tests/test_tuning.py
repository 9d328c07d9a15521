"""Tuning under a clock of the test's own, which decides what is fast."""

import json
import signal
from importlib import import_module

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from deployment import build
from npuc.dialects import loop
from npuc.engines.tuning import timing
from npuc.lowering import passes
from npuc.lowering.depth_first import for_time
from npuc.tools.cli import main
from test_tutorials import blocks


class Clock(timing.Stopwatch):
    """A step takes 10 ms, and half of that with any winner. Only a run passes time."""

    elapsed = 0.0

    def now(self):
        return self.elapsed

    def passing(self, seconds):
        self.elapsed += seconds
        return seconds

    def step(self, variant, buffers):
        super().step(variant, buffers)
        return self.passing(0.005 if variant.winners else 0.01)

    def steps(self, model):
        return [self.passing(0.005 if model.winners else 0.01) for _ in model.steps]

    def model(self, model):
        return sum(Clock.steps(self, model))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache" / "tuned"


@pytest.fixture(autouse=True)
def use_clock(monkeypatch):
    def use(clock):
        monkeypatch.setattr(import_module("npuc.api.tune"), "Stopwatch", lambda: clock)
        return clock

    use(Clock())
    return use


@pytest.fixture
def applied(monkeypatch):
    """The schedules that `apply-tuning` has written."""
    schedules, original = [], passes.apply_winners

    def apply(function, *args, **options):
        original(function, *args, **options)
        ops = [op for op in function.walk() if isinstance(op, loop.TileOp) and op.schedule.given()]
        schedules.extend(str(loop.ScheduleAttr(op.schedule)) for op in ops)

    monkeypatch.setattr(passes, "apply_winners", apply)
    return schedules


def save_product(declared=None, seed=0):
    g = Builder(seed=seed)
    y = g.Relu(g.MatMul(g.input(12, 8, declared=declared), g.normal(8, 24)))
    onnx.save(g.model(y), "model.onnx")
    return g.feeds


def tune(seconds=1.5, **options):
    return npuc.tune("model.onnx", seconds=seconds, threads=1, **options)


def run(feeds, threads=1, **options):
    return npuc.compile("model.onnx", threads=threads, **options).run(feeds)


def test_compile_and_build_find_the_winner(applied, tmp_path):
    feeds = save_product()
    before = run(feeds)  # It is in the cache now.
    tuning = tune()
    (op,) = tuning.ops
    assert (tuning.before_ms, tuning.after_ms, tuning.reason) == (10, 5, None)
    assert (op.op, op.shape, op.summed) == ("loop.matmul", (12, 24), (8,))
    assert op.default == op.before != op.after == op.best
    assert (op.default_alone_ms, op.best_alone_ms) == (10, 5)

    applied.clear()
    run(feeds, disable=["apply-tuning"])
    run(feeds, threads=2)
    assert not applied
    assert_matches(run(feeds), before, rtol=0, atol=0)
    assert build("model.onnx", tmp_path, "--cpu", "native") == 0
    save_product(seed=1)
    assert_matches(run(feeds), reference("model.onnx", feeds))
    assert applied == [f"#loop.schedule<{op.after}>"] * 3
    assert tune(seconds=0.5).ops[0].before == op.after


def test_a_goal_for_memory_takes_no_winner(applied, capsys):
    feeds = save_product()
    assert tune().reason is None
    applied.clear()
    run(feeds, optimize_for="memory")
    run(feeds, arena_bytes=1 << 20)
    assert not applied
    for flags in ["--optimize-for", "memory"], ["--arena-bytes", "4096"]:
        with pytest.raises(SystemExit):
            main(["tune", "model.onnx", *flags])
        assert f"unrecognized arguments: {flags[0]}" in capsys.readouterr().err


def test_a_chain_of_rows_is_tuned(applied, monkeypatch):
    monkeypatch.setattr(for_time, "_WIDE", 0)
    g = Builder()
    wide = g.Conv(g.input(1, 8, 6, 24), g.normal(16, 8, 1, 1))
    onnx.save(g.model(g.Conv(wide, g.normal(16, 1, 3, 3), group=16, pads=[1] * 4)), "model.onnx")
    before = run(g.feeds)
    assert any("+depthwise" in op.route and op.before != op.after for op in tune().ops)
    applied.clear()
    assert_matches(run(g.feeds), before, rtol=0, atol=0)
    assert applied


def test_integers_stay_exact():
    g = Builder()
    x = g.input(value=g.ints((1, 8, 6, 6), 0, 256, np.uint8))
    onnx.save(
        g.model(g.ConvInteger(x, g.ints((8, 1, 3, 3), 0, 256, np.uint8), group=8)), "model.onnx"
    )
    assert tune(seconds=4).reason is None
    assert_matches(run(g.feeds), reference("model.onnx", g.feeds))


class SlowSteps(Clock):
    def steps(self, model):
        return [0.02 if model.winners else 0.01 for _ in model.steps]


class SlowModel(Clock):
    def model(self, model):
        return 0.02 if model.winners else 0.01


class OtherOutputs(Clock):
    def steps(self, model):
        model.outputs[0].flat[0] = len(model.winners)
        return super().steps(model)


class Noise(Clock):
    rng = np.random.default_rng(0)

    def step(self, variant, buffers):
        return self.passing(self.rng.uniform(0.02, 0.04))


@pytest.mark.parametrize(
    ("clock", "reason"),
    [
        (SlowSteps, "no step was faster within the model"),
        (SlowModel, "the whole model was not faster beyond the noise"),
        (OtherOutputs, "the outputs changed"),
        (Noise, "no schedule was faster"),
    ],
)
def test_what_is_not_confirmed_is_not_kept(use_clock, folder, clock, reason):
    save_product()
    use_clock(clock())
    tuning = tune()
    assert (tuning.reason, tuning.ops[0].after) == (reason, tuning.ops[0].default)
    assert not [*folder.iterdir()]


def test_a_winner_serves_every_shape(applied):
    tuning = tune(feeds=save_product(["rows", 8]))
    assert (tuning.reason, tuning.ops[0].shape) == (None, (12, 24))
    assert tuning.ops[0].default.startswith("tile = [12, 24]")
    applied.clear()
    program = npuc.compile("model.onnx", threads=1)
    assert len(applied) == 1
    for rows in (1, 5, 70):
        feeds = {"x0": Builder().normal(rows, 8)}
        assert_matches(program.run(feeds), reference("model.onnx", feeds))


def test_a_winner_must_keep_up_at_other_shapes(use_clock):
    class SlowWhenLong(Clock):
        def step(self, variant, buffers):
            is_long = any(24 in buffer.shape[1:] for buffer in buffers if not buffer.size)
            return super().step(variant, buffers) * (3 if is_long and variant.winners else 1)

    use_clock(SlowWhenLong())
    assert tune(feeds=save_product(["rows", 8])).reason == "no schedule was faster"


def test_the_time_covers_the_confirmation(use_clock):
    save_product()
    clock = use_clock(Clock())
    assert tune(seconds=1.8).ops[0].tried > 1
    assert 1.5 < clock.elapsed <= 1.8
    tuning = tune(seconds=0.1)
    assert tuning.ops[0].tried == 0
    assert "give it more time" in tuning.reason


def test_ctrl_c_keeps_what_was_found(use_clock):
    class Interrupting(Clock):
        presses = 1

        def step(self, variant, buffers):
            while self.presses:
                self.presses -= 1
                signal.raise_signal(signal.SIGINT)
            return super().step(variant, buffers)

    save_product()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        use_clock(Interrupting()).presses = 2
        with pytest.raises(KeyboardInterrupt):
            tune(seconds=1000)
        use_clock(Interrupting())
        tuning = tune(seconds=1000)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (tuning.interrupted, tuning.ops[0].tried, tuning.after_ms) == (True, 1, 5)


def test_a_damaged_store_is_ignored(folder, applied):
    feeds = save_product()
    tune()
    (path,) = folder.iterdir()
    (key,) = json.loads(path.read_text())
    entries = [3, {"block": "ab"}, {"block": [0, 8]}, {"tile": [1]}, {"block": [2, 8], "x": 1}]
    texts = [path.read_text()[:30], "[]", *(json.dumps({key: entry}) for entry in entries)]
    applied.clear()
    for content in (b"\xff\0", *map(str.encode, texts)):
        path.write_bytes(content)
        assert_matches(run(feeds), reference("model.onnx", feeds))
    assert not applied
    assert tune().reason is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "seconds must be a positive number"),
        ({"seconds": float("nan")}, "seconds must be a positive number"),
        ({"disable": ["apply-tuning"]}, "nothing to tune"),
        ({"feeds": [1]}, "feeds must map"),
        ({"feeds": {"typo": np.ones(1)}}, "typo"),
        ({"feeds": {"x0": [[1.0]]}}, "x0"),
    ],
)
def test_bad_options(options, message):
    save_product()
    with pytest.raises(npuc.Error, match=message):
        tune(**options)


def test_a_store_that_cannot_be_written_is_refused_first(folder):
    save_product()
    folder.parent.write_text("")
    with pytest.raises(npuc.Error, match="cannot keep schedules in"):
        tune()


@pytest.mark.parametrize("flags", [[], ["--keep-open"]])
def test_the_command(flags, capsys, folder):
    save_product(["rows", 8])
    options = ["--seconds", "1.5", "--shape", "x0=20x8", *flags]
    assert main(["tune", "model.onnx", *options, "--json"]) == 0
    out, err = capsys.readouterr()
    (op,), (model,) = json.loads(out).values()
    assert (op["shape"], op["gain"], model["kept"]) == ([20, 24], 0.5, 1)
    assert "tuning, in seconds [" in err
    assert ("?x24" if flags else "20x24") in next(folder.iterdir()).read_text()


def test_the_documented_example(use_clock, capsys):
    class Hurried(Clock):
        def step(self, variant, buffers):
            return self.passing(0.5 if variant.winners else 1)

    g = Builder()
    onnx.save(g.model(g.Relu(g.input(1, 3, 224, 224, name="input"))), "model.onnx")
    use_clock(Hurried())
    exec(*blocks("tuning.md", "python"), {})
    assert capsys.readouterr().out == "10.00 ms before, 5.00 ms after\n"
