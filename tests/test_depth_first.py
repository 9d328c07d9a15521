"""Chains of steps that run row by row."""

import re

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from npuc.dialects import loop
from npuc.dialects.function import main_function
from npuc.dialects.verification import verify_module
from npuc.lowering.depth_first import for_time
from npuc.lowering.memory_plan import needed_bytes
from npuc.lowering.passes import Lower
from npuc.rewrites.pipeline import run_passes
from npuc.tools.cli import main
from pages import DOCS


@pytest.fixture(scope="module", autouse=True)
def small_images_are_wide():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(for_time, "_WIDE", 1)
        yield


def conv(g, x, channels, size=1, **more):
    inputs, outputs = channels
    w = g.normal(outputs, inputs // more.get("group", 1), size, size) / (size * inputs**0.5)
    more.setdefault("pads", [size // 2] * 4)
    return g.Conv(x, w, g.normal(outputs), **more)


def bottleneck(g, x, stride=1):
    wide = g.Relu(conv(g, x, (4, 24)))
    wide = g.Relu(conv(g, wide, (24, 24), 3, group=24, strides=[stride] * 2))
    return conv(g, wide, (24, 4))


def two_blocks(*shape):
    g = Builder()
    x = conv(g, g.input(*shape), (3, 4), 3)
    x = g.Add(bottleneck(g, x), x)
    return g, g.model(bottleneck(g, x, stride=2))


def lowered(model, **options):
    graph = npuc.optimize(model, target="cpu", verify=False)
    run_passes(graph.module, [Lower(**options)])
    verify_module(graph.module)
    return graph


def is_fused(graph):
    return any(isinstance(op, loop.Clip) for op in graph.module.walk())


def arena_bytes(graph):
    return needed_bytes(main_function(graph.module), threads=1)


@pytest.mark.parametrize("options", [{"l2_bytes": 65536, "threads": 2}, {"optimize_for": "memory"}])
def test_chains_read_back_and_match(options, tmp_path):
    g, model = two_blocks(1, 3, 37, 48)
    lowered(model, **options).save(tmp_path / "m.mlir")
    for engine in ("numpy", "native"):
        program = npuc.compile(tmp_path / "m.mlir", engine=engine, threads=2)
        assert any("+depthwise" in step.route for step in program.plan)
        assert_matches(program.run(g.feeds), reference(model, g.feeds))


def test_strips_change_no_bit():
    g = Builder()
    model = g.model(bottleneck(g, g.input(1, 4, 61, 48)))
    graphs = [lowered(model, l2_bytes=65536, threads=threads) for threads in (1, 3)]
    assert all(map(is_fused, graphs))
    np.testing.assert_equal(*(npuc.compile(graph, threads=3).run(g.feeds) for graph in graphs))


@pytest.mark.parametrize("options", [{"l2_bytes": 65536, "threads": 2}, {"optimize_for": "memory"}])
def test_the_batch_may_be_open(options):
    g, model = two_blocks(3, 3, 32, 48)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    model.graph.output[0].type.tensor_type.ClearField("shape")
    graph = lowered(model, **options)
    assert is_fused(graph)
    assert_matches(npuc.compile(graph).run(g.feeds), reference(model, g.feeds))


def test_open_images_stay_whole():
    g, model = two_blocks(1, 3, 9, 8)
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = "height"
    model.graph.output[0].type.tensor_type.ClearField("shape")
    program = npuc.compile(model, engine="numpy", optimize_for="memory")
    assert_matches(program.run(g.feeds), reference(model, g.feeds))
    with pytest.raises(npuc.Error, match="needs fixed shapes"):
        npuc.compile(model, engine="numpy", arena_bytes=1 << 20).run(g.feeds)


@pytest.mark.parametrize("pool", ["GlobalAveragePool", "GlobalMaxPool"])
def test_a_global_pool_takes_rows_as_they_come(pool):
    g = Builder()
    model = g.model(getattr(g, pool)(conv(g, g.input(2, 3, 24, 8), (3, 16))))
    graph = lowered(model, optimize_for="memory")
    assert arena_bytes(graph) <= 2 * 8 * 16 * 4
    assert_matches(npuc.compile(graph).run(g.feeds), reference(model, g.feeds))


def test_windows_that_keep_nothing_share_a_place():
    g = Builder()
    x = g.input(1, 16, 8, 8)
    for _ in range(6):
        x = g.Relu(conv(g, x, (16, 16)))
    model = g.model(x)
    graph = lowered(model, optimize_for="memory")
    assert arena_bytes(graph) == 2 * 8 * 16 * 4
    assert_matches(npuc.compile(graph, engine="numpy").run(g.feeds), reference(model, g.feeds))


def test_what_fits_the_cache_stays_whole():
    assert not is_fused(lowered(two_blocks(1, 3, 32, 48)[1]))


def test_the_switch():
    model = two_blocks(1, 3, 32, 48)[1]
    assert not is_fused(lowered(model, optimize_for="memory", disable=("fuse-tiles",)))


def test_the_plan_keeps_all_nodes_and_all_work():
    model = two_blocks(1, 3, 16, 8)[1]
    whole, fused = (
        npuc.compile(model, engine="numpy", optimize_for=goal).plan for goal in ("time", "memory")
    )
    assert len(fused) < len(whole)
    assert {n for s in fused for n in s.nodes} == {n for s in whole for n in s.nodes}
    assert sum(s.multiply_adds for s in fused) == sum(s.multiply_adds for s in whole)


@pytest.mark.parametrize("dot_run", [2, 4])
def test_integer_layers_all_join_chains(dot_run):
    """Each makes copies of its input in the form that its instructions want."""
    g = Builder()
    x = conv(g, g.input(1, 3, 64, 16), (3, 32), 3)
    x = conv(g, conv(g, x, (32, 32), 3, group=32), (32, 32))
    quantized = npuc.quantize(g.model(g.GlobalAveragePool(x)), [g.feeds])
    graph = lowered(quantized, optimize_for="memory", dot_run=dot_run)
    assert arena_bytes(graph) < 64 * 16 * 32 / 2
    whole = npuc.compile(quantized, engine="numpy")
    np.testing.assert_equal(npuc.compile(graph).run(g.feeds), whole.run(g.feeds))


def test_a_budget_is_met_or_the_least_is_named():
    model = two_blocks(1, 3, 32, 16)[1]
    whole = arena_bytes(lowered(model))
    least = arena_bytes(lowered(model, optimize_for="memory"))
    assert least < whole / 3
    assert not is_fused(lowered(model, arena_bytes=2 * whole))
    assert least < arena_bytes(lowered(model, arena_bytes=whole // 2)) <= whole // 2
    with pytest.raises(npuc.Error, match=rf"100 bytes: it needs {least}, most for"):
        lowered(model, arena_bytes=100)


def test_a_budget_counts_the_buffers_of_later_passes():
    g = Builder()
    model = g.model(g.Softmax(bottleneck(g, g.input(1, 4, 16, 8))))
    budget = arena_bytes(lowered(model, arena_bytes=1 << 20)) - 1
    assert arena_bytes(lowered(model, arena_bytes=budget)) <= budget


def test_a_build_fits_its_budget(tmp_path, capsys):
    onnx.save(two_blocks(1, 3, 32, 8)[1], tmp_path / "m.onnx")
    command = ["build", str(tmp_path / "m.onnx"), "--target", "cpu", "-o", str(tmp_path / "out")]
    assert main([*command, "--arena-bytes", "100"])
    assert not (tmp_path / "out").exists()
    least = re.search(r"it needs (\d+)", capsys.readouterr().err)[1]
    assert not main([*command, "--arena-bytes", least])
    assert re.search(rf"MODEL_ARENA_BYTES \D+{least}\D", (tmp_path / "out/model.h").read_text())


@pytest.mark.parametrize(
    "options", [{"optimize_for": "size"}, {"arena_bytes": 0}, {"arena_bytes": "1k"}]
)
def test_bad_goals_are_refused(options):
    with pytest.raises(npuc.Error, match=r"optimize for|arena_bytes"):
        npuc.compile(two_blocks(1, 3, 4, 4)[1], **options)


def test_a_residual_is_added_in_place():
    g = Builder()
    x = g.MatMul(g.input(64, 32), g.normal(32, 32))
    y = g.Add(g.MatMul(g.Relu(g.MatMul(x, g.normal(32, 2))), g.normal(2, 32)), x)
    model = g.model(g.MatMul(y, g.normal(32, 2)))
    graph = lowered(model, optimize_for="memory")
    assert arena_bytes(graph) < 2 * 64 * 32 * 4 <= arena_bytes(lowered(model))
    assert_matches(npuc.compile(graph).run(g.feeds), reference(model, g.feeds))


LAYERS = st.tuples(
    st.sampled_from(["conv", "depthwise", "pool", "residual", "concat"]),
    st.integers(1, 4),
    st.integers(1, 2),
    st.lists(st.integers(0, 3), min_size=4, max_size=4),
)


def layer(g, x, kind, size, stride, pads):
    window = {"strides": [stride, 1], "pads": [min(pad, size - 1) for pad in pads]}
    if kind == "pool":
        return g.MaxPool(x, kernel_shape=[size, size], **window)
    if kind == "residual":
        return g.Add(
            conv(g, conv(g, x, (4, 8), 3), (8, 4), 3, dilations=[2, 1], pads=[2, 1] * 2), x
        )
    if kind == "concat":
        return conv(g, g.Concat(conv(g, x, (4, 4), 3), conv(g, x, (4, 2)), axis=1), (6, 4), 3)
    return conv(g, x, (4, 4), size, group=4 if kind == "depthwise" else 1, **window)


@settings(max_examples=8, deadline=None, derandomize=True, phases=[Phase.explicit, Phase.generate])
@example(layers=[("conv", 2, 1, [0] * 4)], batch=2, height=36, threads=3)
@given(
    layers=st.lists(LAYERS, min_size=2, max_size=2),
    batch=st.integers(1, 2),
    height=st.integers(36, 41),
    threads=st.integers(0, 3),
)
def test_any_windows(layers, batch, height, threads):
    """No threads stands for the memory goal."""
    g = Builder()
    x = conv(g, g.input(batch, 3, height, 31), (3, 4))
    for each in layers:
        x = layer(g, x, *each)
    model = g.model(conv(g, x, (4, 2)))
    goal = {"l2_bytes": 14000, "threads": threads} if threads else {"optimize_for": "memory"}
    graph = lowered(model, disable=("winograd",), **goal)
    assert threads or is_fused(graph)
    whole = npuc.compile(model, engine="numpy", disable=["fuse-tiles"])
    assert_matches(npuc.compile(graph, engine="numpy").run(g.feeds), whole.run(g.feeds))


def test_the_example_in_the_docs(tmp_path, monkeypatch, capsys):
    onnx.save(two_blocks(1, 3, 16, 8)[1], tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "depth-first.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert "+depthwise" in capsys.readouterr().out
