"""Arm's tools judge the TOSA files. `make test-models` runs these."""

import os
from itertools import product

import arm_tools
import npuc
import numpy as np
import pytest
import tosa_bindings
import wide_cases
from npu_cases import BEYOND_THE_U55, CASES, Quantized, model_of, recurrent_network
from npuc.api.build_npu import build_npu, partitioned
from npuc.dialects.function import input_names, output_names, returned
from npuc.dialects.tensor_types import dtype
from npuc.lowering.partition import regions
from npuc.rewrites.evaluate import evaluate
from npuc.targets.files import load_target, parse_target
from npuc.tools.commands import demo

from benchmarks import zoo

pytestmark = pytest.mark.models
for_each_target = pytest.mark.parametrize("target", arm_tools.ACCELERATORS)


def check_against_reference_model(source, feeds, target, folder):
    """Build, then run the regions in TOSA's reference model and the rest through NumPy."""
    shapes = {name: array.shape for name, array in feeds.items()}
    manifest = build_npu(npuc.load(source, input_shapes=shapes), load_target(target), folder)
    function = partitioned(npuc.load(source, input_shapes=shapes), load_target(target))
    known = dict(zip(function.args, map(feeds.get, input_names(function)), strict=True))
    steps = [step for step in manifest["steps"] if step["device"] == "npu"]
    for step, region in zip(steps, regions(function), strict=True):
        inputs = dict(zip(step["inputs"], evaluate(region.inputs, known), strict=True))
        outputs = dict(zip(step["outputs"], map(dtype, region.outputs), strict=True))
        results = arm_tools.reference_model(folder / step["file"], inputs, outputs)
        known.update(zip(region.outputs, results.values(), strict=True))
    judged = dict(zip(output_names(function), evaluate(returned(function), known), strict=True))
    for engine in ("numpy", "native"):
        simulated = npuc.compile(source, target=target, engine=engine).run(feeds)
        for name, array in judged.items():
            assert np.unique(array).size > 1
            np.testing.assert_array_equal(simulated[name], array, f"{name} in {engine}")
    return manifest


@for_each_target
@pytest.mark.parametrize("codes", [np.int8, np.uint8])
@pytest.mark.parametrize("name", CASES)
def test_small_graphs_are_exact_and_compile(name, codes, target, tmp_path):
    check_against_reference_model(*model_of(name, codes), target, tmp_path)
    assert all(report.cycles > 0 for report in arm_tools.vela_on_build(tmp_path, target))


@pytest.mark.parametrize("name", ["residual_block", "average_pool", "layer_norm"])
def test_double_rounding_is_exact_and_compiles(name, tmp_path):
    target = parse_target("{version: 1, extends: ethos-u55, rounding: double}")
    check_against_reference_model(*model_of(name), target, tmp_path)
    assert all(report.cycles > 0 for report in arm_tools.vela_on_build(tmp_path, "ethos-u55"))


@pytest.mark.parametrize(
    "build",
    [
        lambda g: g.conv(g.x(1, 1, 1, 8200), 2, 1, 1, 2, dilations=[1, 4096]),
        lambda g: g.conv(g.x(1, 1, 1, 8200), 2, 1, 1, 2, dilations=[1, 4097]),
        lambda g: g.MaxPool(g.x(1, 2, 1, 16400), kernel_shape=[1, 2], strides=[1, 8193]),
        lambda g: g.MaxPool(g.x(1, 4, 1, 8200, scale=0.05), kernel_shape=[1, 8193]),
        lambda g: g.Resize(g.x(1, 1, 2, 8192), "", [1.0, 1.0, 2.0, 2.0]),
        lambda g: g.Resize(
            g.x(1, 1, 2, 2, scale=0.04, zero=-5), "", [1.0, 1, 2, 256], mode="linear"
        ),
        lambda g: g.Resize(
            g.x(1, 1, 2, 2, scale=0.04, zero=-5), "", [1.0, 1, 1, 512], mode="linear"
        ),
        lambda g: g.Concat(*(g.x(2) for _ in range(65)), axis=0),
        lambda g: g.Add(g.x(2, 1, 2, 1, 2, 1, 2), g.x(2, 1, 2, 1, 2, 1)),
    ],
)
def test_files_keep_to_their_level(build, tmp_path):
    """At each limit of level 8K, or just beyond it. The reference model refuses a breach."""
    g = Quantized()
    model = g.model(g.q(build(g)), g.q(g.Tanh(g.x(9)), 0.01))  # The second makes a region anyway.
    check_against_reference_model(model, g.feeds, "ethos-u85", tmp_path)


@pytest.mark.parametrize("build", BEYOND_THE_U55)
def test_what_only_the_u85_takes_is_exact_and_compiles(build, tmp_path):
    g = Quantized()
    check_against_reference_model(g.model(build(g)), g.feeds, "ethos-u85", tmp_path)
    assert all(report.cycles > 0 for report in arm_tools.vela_on_build(tmp_path, "ethos-u85"))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *product(wide_cases.CASES, arm_tools.ACCELERATORS),
        *product(wide_cases.TABLE_CASES, ["ethos-u85"]),
    ],
)
def test_sixteen_bits_are_exact_and_compile(name, target, tmp_path):
    check_against_reference_model(*wide_cases.model_of(name), target, tmp_path)
    (report,) = arm_tools.vela_on_build(tmp_path, target)
    assert report.cycles > 0


@for_each_target
@pytest.mark.parametrize(
    "options",
    [{"scheme": "W8-A16"}, {"mixed_precision": "GREEDY", "goal_db": 60}],
    ids=["W8-A16", "GREEDY"],
)
def test_a_widened_mobilenet_is_one_exact_region_that_compiles(options, target, tmp_path, caplog):
    name, source = "mobilenet_v2_random", tmp_path / "quantized.onnx"
    feeds = zoo.feeds(name)
    graph = npuc.quantize(
        zoo.model_path(name), [feeds], target=target, input_shapes=zoo.shapes(name), **options
    )
    assert "int16" in {layer["precision"] for layer in graph.quantization["layers"]}
    assert "stay on the NPU" not in caplog.text
    graph.save(source)
    manifest = check_against_reference_model(source, feeds, target, tmp_path)
    on_cpu = {step["op"] for step in manifest["steps"] if step["device"] == "cpu"}
    assert on_cpu <= {"npu.elementwise", "nn.transpose", "nn.reshape"}
    (report,) = arm_tools.vela_on_build(tmp_path, target)
    assert {layer["Target"] for layer in report.layers} == {"NPU"}


def quantized_demo(target):
    images, _ = demo.read_samples()
    calibration = [{"image": image[None]} for image in images[:64]]
    return npuc.quantize(demo.MODEL, calibration, target=target), {"image": images[-1:]}


@for_each_target
@pytest.mark.parametrize("name", ["demo", "mobilenet_v2_random_qdq", "resnet18_qdq"])
def test_networks_are_one_exact_region_that_compiles(name, target, tmp_path):
    source, feeds = (
        quantized_demo(target) if name == "demo" else (zoo.model_path(name), zoo.feeds(name))
    )
    check_against_reference_model(source, feeds, target, tmp_path)
    (report,) = arm_tools.vela_on_build(tmp_path, target)
    assert {layer["Target"] for layer in report.layers} == {"NPU"}

    program = npuc.compile(source, target=target, engine="numpy")
    program.run(feeds)
    on_npu = sum(step.multiply_adds for step in program.plan if step.device == "npu")
    assert on_npu >= 0.99 * sum(step.multiply_adds for step in program.plan) > 0


@for_each_target
@pytest.mark.parametrize("kind", ["GRU", "LSTM"])
def test_a_recurrent_network_is_one_exact_region_that_compiles(kind, target, tmp_path):
    model, (*samples, feeds) = recurrent_network(kind)
    npuc.quantize(model, samples, target=target).save(source := tmp_path / "quantized.onnx")
    check_against_reference_model(source, feeds, target, tmp_path)
    (report,) = arm_tools.vela_on_build(tmp_path, target)
    assert {layer["Target"] for layer in report.layers} == {"NPU"}


def test_the_tosa_bindings_are_those_of_the_schema():
    schema = tosa_bindings.schema_of(os.environ["NPUC_ARM_TOOLS"])
    is_current = tosa_bindings.generate(schema) == tosa_bindings.BINDINGS.read_text("utf-8")
    assert is_current, f"run `python tests/tosa_bindings.py {schema}`"
