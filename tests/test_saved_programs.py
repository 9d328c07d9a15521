"""A program that is saved, pickled or cached runs as the one that was compiled."""

import json
import mmap
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc import progress
from npuc.api import compiler, program_file, snapshots
from npuc.engines.native.host import host_cpu

FIXTURE = Path(__file__).parent / "data" / "program_version_1.npuc"

WINDING = """<ir_version: 9, opset_import: ["": 18]>
g (float[n, 4] x, bool c, int64 trips) => (float[?] y, string[n, 4] text) {
  a = If(c) <then_branch = t () => (float[n, 4] p) { p = Tanh(x) },
             else_branch = e () => (float[?, 4] q) { q = Concat<axis = 0>(x, x) }>
  b = Loop(trips, , a) <body = l (int64 i, bool go, float[?, 4] v) => (bool on, float[?, 4] w) {
    on = Identity(go)
    w = Concat<axis = 0>(v, x) }>
  y = Unique(b)
  whole = Cast<to = 7>(x)
  text = Cast<to = 8>(whole) }"""


def winding_feeds(rows, condition):
    x = np.arange(4 * rows, dtype=np.float32).reshape(rows, 4) / 7
    return {"x": x, "c": np.array(condition), "trips": np.array(2)}


def assert_winds(program, rows, condition):
    feeds = winding_feeds(rows, condition)
    got, expected = program.run(feeds), reference(onnx.parser.parse_model(WINDING), feeds)
    assert_matches(got["y"], expected["y"])
    assert got["text"].tolist() == expected["text"].tolist()


def dense(width=40, seed=0):
    g = Builder(seed=seed)
    y = g.Relu(g.MatMul(g.input(3, width, declared=["n", width]), g.normal(width, width)))
    return g.model(y), g.feeds


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def saved(program, folder):
    program.save(path := folder / "program.npuc")
    return path


def forbid_compiling(monkeypatch):
    monkeypatch.delattr(compiler, "compile_graph")


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize("way", ["cache", "file", "pickle"])
def test_every_kind_of_step_is_stored(way, engine, tmp_path, monkeypatch):
    content = onnx.parser.parse_model(WINDING).SerializeToString()
    first = npuc.compile(content, engine=engine)
    assert_winds(first, 3, True)
    path, pickled = saved(first, tmp_path), pickle.dumps(first)
    with monkeypatch.context() as patch:
        forbid_compiling(patch)
        second = {
            "cache": lambda: npuc.compile(content, engine=engine),
            "file": lambda: npuc.load_program(path),
            "pickle": lambda: pickle.loads(pickled),
        }[way]()
        assert_winds(second, 5, True)
    assert (second.inputs, second.outputs) == (first.inputs, first.outputs)
    assert_winds(second, 2, False)  # A branch that had never been taken.


def test_a_cached_program_imports_no_compiler(tmp_path):
    onnx.save(dense()[0], path := tmp_path / "m.onnx")
    npuc.compile(path)
    script = f"""import npuc, numpy, sys
npuc.compile({str(path)!r}).run({{"x0": numpy.ones((7, 40), "f")}})
assert not {{"xdsl", "onnx"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_cache_maps_one_copy_of_the_weights(folder):
    model, feeds = dense(1024)
    content = model.SerializeToString()
    for _ in range(2):
        program = npuc.compile(content)
        assert_matches(program.run(feeds), reference(model, feeds))
    assert sum(entry.stat().st_size for entry in folder.iterdir()) < 1.1 * len(content)
    (executable,) = program._latest
    holder = max(executable.memory.constants, key=np.size)
    while isinstance(holder, np.ndarray | memoryview):
        holder = holder.base if isinstance(holder, np.ndarray) else holder.obj
    assert isinstance(holder, mmap.mmap)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("fate", ["deleted", "written over"])
def test_a_program_outlives_its_model(fate, large, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "_HELD_UP_TO", 0 if large else 1 << 20)
    onnx.save(onnx.parser.parse_model(WINDING), path := tmp_path / "m.onnx")
    npuc.compile(path)
    program = npuc.compile(path)
    path.unlink() if fate == "deleted" else onnx.save(dense()[0], path)
    if large and fate == "written over":
        with pytest.raises(npuc.Error, match=r"m\.onnx has been written over"):
            assert_winds(program, 2, True)
    else:
        assert_winds(program, 2, True)


def test_a_large_model_is_read_once_and_never_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "_HELD_UP_TO", 0)
    monkeypatch.setattr(snapshots, "_SETTLED_SECONDS", -1)
    path = tmp_path / "m.onnx"
    for seed in range(2):
        model, feeds = dense(seed=seed)
        onnx.save(model, path)
        npuc.compile(path)
        with monkeypatch.context() as patch:
            patch.delattr(snapshots, "_scan")
            assert_matches(npuc.compile(path).run(feeds), reference(model, feeds))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a program that npuc saved"),
        (lambda data: data[:12], "damaged or cut short"),
        (lambda data: data[:-100], "damaged or cut short"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "damaged or cut short"),
        (lambda data: data[:8] + b"\2" + data[9:], "program format 2; this npuc reads up to 1"),
    ],
)
def test_a_bad_file_is_refused(damage, message, tmp_path):
    path = saved(npuc.compile(dense()[0]), tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(npuc.Error, match=rf"program\.npuc: .*{message}"):
        npuc.load_program(path)


@pytest.mark.parametrize("change", [{"triple": "riscv64-linux"}, {"features": frozenset()}])
def test_a_file_for_another_cpu_is_refused(change, tmp_path, monkeypatch):
    path = saved(npuc.compile(dense()[0]), tmp_path)
    monkeypatch.setattr(program_file, "host_cpu", lambda: replace(host_cpu(), **change))
    with pytest.raises(npuc.Error, match="compiled for another CPU"):
        npuc.load_program(path)


def test_what_is_not_a_path_is_refused():
    model, _ = dense()
    for function in npuc.load_program, npuc.compile(model).save, npuc.load(model).save:
        with pytest.raises(npuc.Error, match="expected the path of a file; got a bytes"):
            function(b"content")


def test_a_file_of_format_1_opens():
    """It is `dense()` for the interpreter, which suits any CPU, from another build."""
    assert json.dumps(program_file.build_digest()).encode() not in FIXTURE.read_bytes()
    model, feeds = dense()
    assert_matches(npuc.load_program(FIXTURE).run(feeds), reference(model, feeds))


def test_a_program_describes_itself():
    model, _ = dense()
    model.producer_name, model.model_version = "a tool", 3
    onnx.helper.set_model_props(model, {"labels": "é\n\\"})
    program = npuc.compile(model)
    assert program.inputs == {"x0": (np.float32, ("n", 40))}
    assert [info.shape for info in program.outputs.values()] == [("n", 40)]
    about = program.metadata
    assert (about.producer_name, about.version) == ("a tool", 3)
    assert about.properties == {"labels": "é\n\\"}


def test_a_repeated_run_still_checks_its_feeds():
    model, feeds = dense()
    program, x = npuc.compile(model), feeds["x0"]
    for other in (x, x, np.asfortranarray(x), np.asfortranarray(x), x.astype(">f4"), x[::-1]):
        assert_matches(program.run({"x0": other}), reference(model, {"x0": np.float32(other)}))
    assert len(program._repeats) == 1
    for wrong in ({"x0": x.view(np.int32)}, {"x0": x, "extra": x}):
        with pytest.raises(npuc.Error):
            program.run(wrong)


@pytest.mark.parametrize("terminal", [False, True])
def test_only_a_terminal_sees_progress(terminal, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    npuc.compile(dense()[0])
    shown = capsys.readouterr().err
    assert "compiling" in shown and shown.endswith("\r\x1b[K") if terminal else shown == ""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_waits_for_a_compile(monkeypatch):

    started, original = Event(), compiler.compile_graph
    monkeypatch.setattr(compiler, "compile_graph", lambda *a: started.set() or original(*a))
    with ThreadPoolExecutor() as pool:
        pool.submit(npuc.compile, dense()[0])
        started.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)  # So that a hang fails.
            model, feeds = dense(8)
            os._exit(int(len(npuc.compile(model).run(feeds)) != 1))
    assert os.waitpid(child, 0)[1] == 0
