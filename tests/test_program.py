"""What `npuc.compile` promises about a program, whatever the model computes."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.lowering.passes import OPTIONAL_PASSES
from npuc.lowering.to_npu import LOWERING_RULES
from npuc.targets.routes import ROUTES
from npuc.tools.opt import main as npuc_opt

each_engine = pytest.mark.parametrize("engine", ["native", "numpy"])


def network(declared=None):
    """A small classifier with one kernel of each kind, and its feeds."""
    g, same = Builder(), {"pads": [1] * 4}
    x = g.input(2, 3, 13, 11, name="image", declared=declared)
    y = g.Conv(x, g.normal(19, 3, 3, 3) / 5, name="stem", **same)
    skip = g.Relu(g.batchnorm(y, 19, name="norm"), name="relu")
    y = g.Conv(skip, g.normal(19, 1, 3, 3) / 3, group=19, name="depthwise", **same)
    y = g.Conv(g.Mul(y, g.Sigmoid(y)), g.normal(19, 19, 1, 1) / 4, g.normal(19), name="project")
    y = g.MaxPool(g.Add(y, skip, name="residual"), kernel_shape=[3, 3], strides=[2, 2], **same)
    y = g.Flatten(g.GlobalAveragePool(g.Tanh(g.batchnorm(y, 19))))
    return g.model(g.Gemm(y, g.normal(10, 19), g.normal(10), transB=1)), g.feeds


MODEL, FEEDS = network()
EXPECTED = reference(MODEL, FEEDS)


@each_engine
def test_the_plan_names_the_nodes_of_each_kernel(engine):
    program = npuc.compile(MODEL, engine=engine)
    assert_matches(program.run(FEEDS), EXPECTED)
    steps = {node: step for step in program.plan for node in step.nodes}
    assert {"stem", "norm", "relu"} <= set(steps["stem"].nodes)
    assert steps["residual"] is steps["project"]
    routes = [steps[name].route for name in ("stem", "depthwise", "project")]
    assert routes == ["igemm", "depthwise", "gemm"]
    facts = {(step.engine, step.device, step.precision, step.reason) for step in program.plan}
    assert facts == {(engine, "cpu", "float32", None)}
    assert len(program.profile(FEEDS)) == len(program.plan)


FIRED = npuc.compile(MODEL, engine="numpy").applied
SWITCHES = {*ROUTES, *OPTIONAL_PASSES, *(r.name for r in LOWERING_RULES if r.name in FIRED)}


@each_engine
@pytest.mark.parametrize("name", sorted(SWITCHES))
def test_switching_anything_off_keeps_the_values(name, engine):
    program = npuc.compile(MODEL, engine=engine, threads=2, disable=[name])
    assert_matches(program.run(FEEDS), EXPECTED)
    assert name not in program.applied
    assert name not in [step.route for step in program.plan if "conv" in step.op]


@pytest.mark.parametrize(
    "machine",
    ["threads=3", "vector_bytes=64 registers=32", "vector_bytes=16 l1_bytes=512", "vector_bytes=0"],
)
def test_either_engine_runs_any_saved_schedule(machine, tmp_path):
    source, lowered = tmp_path / "model.onnx", tmp_path / "lowered.mlir"
    onnx.save(MODEL, source)
    assert npuc_opt([str(source), "-p", f"lower{{{machine}}}", "-o", str(lowered)]) == 0
    assert "loop.parallel" in lowered.read_text()
    for engine in ("native", "numpy"):
        assert_matches(npuc.compile(lowered, engine=engine, threads=2).run(FEEDS), EXPECTED)


@each_engine
def test_results_are_the_callers(engine):
    g = Builder()
    x = g.input(3, 4)
    y = g.Relu(x)
    model = g.model(y, g.Identity(y), g.Flatten(y), g.Identity(x), g.Identity(g.normal(2)))
    program, want = npuc.compile(model, engine=engine), reference(model, g.feeds)
    first = program.run(g.feeds)
    program.run({x: -g.feeds[x]})
    for name, array in first.items():
        assert_matches(array, want[name])
        array[...] = np.nan
    assert_matches(program.run(g.feeds), want)


@each_engine
def test_threads_may_share_a_program(engine):
    program = npuc.compile(MODEL, engine=engine, threads=2)
    batches = [{"image": FEEDS["image"] + shift} for shift in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for feeds, got in zip(batches, pool.map(program.run, batches), strict=True):
            assert_matches(got, reference(MODEL, feeds))


@each_engine
def test_open_dims_are_compiled_once(engine):
    model, _ = network(declared=["N", 3, "H", "W"])
    program = npuc.compile(model, engine=engine)
    steps = [(step.op, step.nodes, step.reason) for step in program.plan]
    for shape in [(1, 3, 8, 8), (3, 3, 5, 17), (0, 3, 4, 4), (1, 3, 8, 8)]:
        feeds = {"image": Builder().normal(*shape)}
        assert_matches(program.run(feeds), reference(model, feeds))
    assert [(step.op, step.nodes, step.reason) for step in program.plan] == steps
    fixed = npuc.compile(model, engine=engine, input_shapes={"image": shape})
    work = [sum(step.multiply_adds for step in each.plan) for each in (fixed, program)]
    assert work[0] == work[1] > 0


def test_a_shape_that_the_model_cannot_take_names_the_node():
    g = Builder()
    y = g.Conv(g.input(1, 2, 5, 5, declared=[1, "C", 5, 5]), g.normal(4, 2, 3, 3), name="stem")
    model = g.model(y)
    program = npuc.compile(model)
    with pytest.raises(npuc.Error, match="stem"):
        program.run({"x0": g.normal(1, 3, 5, 5)})
    assert_matches(program.run(g.feeds), reference(model, g.feeds))


@each_engine
def test_feeds_may_lie_anyhow_in_memory(engine):
    program, image = npuc.compile(MODEL, engine=engine), FEEDS["image"]
    unaligned = np.frombuffer(b"\0" + image.tobytes(), np.float32, offset=1).reshape(image.shape)
    strided = image.repeat(2, axis=-1)[..., ::2]
    for array in (np.asfortranarray(image), image.astype(">f4"), strided, unaligned):
        assert_matches(program.run({"image": array}), EXPECTED)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, "'image'.* was not fed"),
        ({**FEEDS, "imgae": 0}, "no input 'imgae'"),
        ({"image": FEEDS["image"][:1]}, "'image' must be"),
        ({"image": FEEDS["image"][0]}, "'image' must be"),
        ({"image": FEEDS["image"].astype(np.float64)}, "'image' must be"),
        ({"image": None}, "'image' must be"),
        ({"image": "cat.png"}, "'image' must be"),
        ({"image": [[1], [1, 2]]}, "'image' is not an array"),
        ([FEEDS["image"]], "feeds must map"),
    ],
)
def test_bad_feeds(feeds, message):
    with pytest.raises(npuc.Error, match=message):
        npuc.compile(MODEL, engine="numpy").run(feeds)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "cuda"}, "unknown engine 'cuda'; choose from native, numpy"),
        ({"target": "toaster"}, "toaster"),
        ({"threads": 0}, "threads must be"),
        ({"threads": 1.5}, "threads must be"),
        ({"disable": ["depthwize"]}, "did you mean 'depthwise'"),
        ({"disable": ["plan-memory"]}, "'plan-memory'"),
        ({"disable": None}, "disable must"),
        ({"disable": [["gemm"]]}, "unknown rule, route or pass"),
        ({"input_shapes": {"x": (1,)}}, "no input 'x'"),
        ({"input_shapes": {"image": (2, 3)}}, "rank 2"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(npuc.Error, match=message):
        npuc.compile(MODEL, **options)


def test_the_cycle_collector_can_free_a_program():
    for _ in range(3):
        cycle = [npuc.compile(MODEL, threads=2)]
        cycle.append(cycle)
        assert_matches(cycle[0].run(FEEDS), EXPECTED)
        freed = weakref.ref(cycle[0])
        del cycle
        gc.collect()
        assert freed() is None
