"""The disk cache may save time, but never changes a result."""

import subprocess
import sys
from types import MappingProxyType

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.api import compiler
from npuc.engines import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def compilations(monkeypatch):
    """Grows by one each time that a graph is compiled."""
    calls, original = [], compiler.compile_graph
    monkeypatch.setattr(compiler, "compile_graph", lambda *a: calls.append(a) or original(*a))
    return calls


def save(path, seed=0, declared=None, **options):
    g = Builder(seed=seed)
    y = g.Relu(g.MatMul(g.input(3, 40, declared=declared), g.normal(40, 20)))
    onnx.save(g.model(y), path, **options)
    return g.feeds


def checked(path, feeds, **options):
    program = npuc.compile(path, **options)
    assert_matches(program.run(feeds), reference(path, feeds))
    return program


def test_a_hit_is_the_same_program(path, compilations):
    feeds = save(path)
    first, second = checked(path, feeds), checked(path, feeds)
    assert len(compilations) == 1
    assert (second.plan, second.applied) == (first.plan, first.applied)
    assert_matches(second.run(feeds), first.run(feeds), rtol=0, atol=0)
    assert len(second.profile(feeds)) == len(second.plan)


@pytest.mark.parametrize(
    "options",
    [
        {"threads": 3},
        {"disable": ["gemm"]},
        {"target": "cpu-arm"},
        {"input_shapes": {"x0": (3, 40)}},
    ],
)
def test_another_option_misses(options, path, compilations):
    feeds = save(path, declared=["N", 40])
    checked(path, feeds, threads=1)
    checked(path, feeds, **{"threads": 1} | options)
    assert len(compilations) == 2


def test_options_may_be_any_collections(path, compilations):
    feeds = save(path, declared=["N", 40])
    for _ in range(2):
        shapes = MappingProxyType({"x0": [3, 40]})
        checked(path, feeds, input_shapes=shapes, disable={"winograd": 1}.keys())
    assert len(compilations) == 1


def test_another_shape_needs_no_other_program(path, compilations):
    checked(path, save(path, declared=["N", 40]))
    for _ in range(2):
        checked(path, {"x0": Builder().normal(5, 40)})
    assert len(compilations) == 1


@pytest.mark.parametrize("external", [False, True])
def test_new_weights_are_never_stale(external, path):
    for seed in range(2):
        path.with_name("weights").unlink(missing_ok=True)
        checked(path, save(path, seed, save_as_external_data=external, location="weights"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-70] + bytes([data[-70] ^ 1]) + data[-69:],
    ],
)
def test_a_damaged_entry_is_replaced(damage, path, folder, compilations):
    feeds = save(path)
    checked(path, feeds)
    for entry in list(folder.iterdir()):
        entry.write_bytes(damage(entry.read_bytes()))
        checked(path, feeds)
    checked(path, feeds)
    assert len(compilations) == 2


def test_a_folder_that_cannot_be_made(path, folder):
    folder.write_text("a file is in the way")
    checked(path, save(path))


def test_two_processes_at_once(path, compilations):
    feeds = save(path)
    command = [sys.executable, "-c", "import npuc, sys; npuc.compile(sys.argv[1])", path]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    checked(path, feeds)
    assert not compilations


def test_the_oldest_entries_make_room(folder, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_MB", "1")
    for key in "abcdef":
        cache.store(key, [np.zeros(300_000, np.uint8)])
    cache.store("huge", [np.zeros(2**20, np.uint8)])
    assert sum(entry.stat().st_size for entry in folder.iterdir()) <= 2**20
    assert [key for key in ("a", "f", "huge") if cache.fetch(key)] == ["f"]


def test_the_size_setting(path, folder, monkeypatch):
    monkeypatch.setenv("NPUC_CACHE_MB", "0")
    checked(path, save(path))
    assert not folder.exists()
    monkeypatch.setenv("NPUC_CACHE_MB", "lots")
    with pytest.raises(npuc.Error, match="NPUC_CACHE_MB must be"):
        npuc.compile(path)


def test_a_hit_still_checks_indices(path, compilations):
    g = Builder()
    onnx.save(g.model(g.Gather(g.normal(5, 3), g.input(value=np.int64([1, 4])))), path)
    checked(path, g.feeds)
    with pytest.raises(npuc.Error, match=r"Gather_0.*out of range"):
        checked(path, g.feeds).run({"x0": np.int64([1, 5])})
    assert len(compilations) == 1


@pytest.mark.parametrize("default", [np.float32([1, 2]), np.array(["a", "bc"], object)])
def test_an_input_keeps_its_default(default, path):
    g = Builder()
    model = g.model(y := g.Concat(*[g.input(value=default)] * 2, axis=0))
    model.graph.initializer.append(onnx.numpy_helper.from_array(default, "x0"))
    onnx.save(model, path)
    for _ in range(2):
        assert_matches(npuc.compile(path).run({})[y], np.tile(default, 2))
