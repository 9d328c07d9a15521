"""The manifest holds all that firmware needs."""

import json
from pathlib import Path

import arm_tools
import firmware
import npuc
import numpy as np
import pytest
from npu_cases import Quantized, model_of
from npuc.api.build_npu import build_npu, partitioned
from npuc.lowering.partition import regions
from npuc.rewrites.evaluate import evaluate
from npuc.targets.files import load_target, parse_target

U55 = load_target("ethos-u55")
SMALL = parse_target("""
version: 1
extends: ethos-u55
units: {conv: {kernel_area: 1}}
lacks: [MaxPool, ReduceMax]
""")


def cut_by_cpu_steps():
    """Between its regions lie a convolution and a pool, and after them a GRU."""
    g = Quantized()
    y = g.q(g.conv(g.x(1, 3, 14, 14), 4, 3, 1, 1), 0.05, 1)
    y = g.q(g.conv(y, 4, 4, 3, 3, pads=[1, 0, 2, 1], strides=[1, 2]), 0.06, 2)
    y = g.q(g.conv(y, 4, 4, 1, 1), 0.07, 3)
    y = g.q(g.MaxPool(y, kernel_shape=[3, 2], strides=[3, 2]), 0.07, 3)
    y = g.q(g.conv(y, 4, 4, 1, 1), 0.08, 4)
    weights = g.normal(1, 18, 5), g.normal(1, 18, 6), g.normal(1, 36)
    y = g.GRU(g.Reshape(y, np.array([12, 1, 5])), *weights, hidden_size=6, linear_before_reset=1)
    return g.model(y, g.Identity(g.normal(2, 3))), g.feeds


def simulated_regions(model):
    found = regions(partitioned(npuc.load(model), SMALL))

    def run(file, inputs, outputs):
        region = found[int(file.stem.removeprefix("region"))]
        given = dict(zip(region.inputs, inputs.values(), strict=True))
        return dict(zip(outputs, evaluate(region.outputs, given), strict=True))

    return run


@pytest.mark.parametrize("npu", ["simulated", pytest.param("reference", marks=pytest.mark.models)])
def test_a_build_runs_from_its_folder(npu, tmp_path):
    model, feeds = cut_by_cpu_steps()
    steps = build_npu(npuc.load(model), SMALL, tmp_path)["steps"]
    assert {"npu.conv", "npu.pool", "nn.gru"} <= {step.get("op") for step in steps}
    run_region = simulated_regions(model) if npu == "simulated" else arm_tools.reference_model
    results = firmware.run(tmp_path, feeds, run_region)
    expected = npuc.compile(model, target=SMALL, engine="numpy").run(feeds)
    assert results.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_allclose(results[name], array, atol=1e-5)


def parameters(manifest, names):
    tensors = map(manifest["tensors"].get, names)
    return [(round(tensor["scale"], 6), tensor["zero_point"]) for tensor in tensors]


def test_the_edges_of_all_regions_have_scales(tmp_path):
    manifest = build_npu(npuc.load(cut_by_cpu_steps()[0]), SMALL, tmp_path)
    on_npu = [step for step in manifest["steps"] if step["device"] == "npu"]
    edges = [name for step in on_npu for name in (*step["inputs"], *step["outputs"])]
    expected = [(0.03, 7), (0.05, 1), (0.06, 2), (0.07, 3), (0.07, 3), (0.08, 4)]
    assert parameters(manifest, edges) == expected


@pytest.mark.parametrize("codes", [np.int8, np.uint8])
def test_integer_inputs_and_outputs_have_scales(codes, tmp_path):
    g = Quantized(codes)
    x = g.Transpose(g.input(value=np.ones((1, 4, 4, 3), codes)), perm=[0, 3, 1, 2])
    y = g.conv(g.DequantizeLinear(x, 0.02, codes(9)), 5, 3, 1, 1)
    halves = [g.QuantizeLinear(half, 0.5, codes(3)) for half in (y, g.Relu(y))]
    manifest = build_npu(npuc.load(g.model(g.Concat(*halves, axis=1))), U55, tmp_path)
    ends = [*manifest["inputs"].values(), *manifest["outputs"].values()]
    assert parameters(manifest, ends) == [(0.02, 9), (0.5, 3)]


def test_each_side_of_a_region_gets_the_scale_that_the_cpu_uses(tmp_path):
    g = Quantized()
    x = g.DequantizeLinear(g.QuantizeLinear(g.input(4, 3), 0.1, np.int8(1)), 0.2, np.int8(2))
    y = g.QuantizeLinear(g.MatMul(x, g.w(3, 5, axis=1)), 0.3, np.int8(3))
    manifest = build_npu(npuc.load(g.model(g.DequantizeLinear(y, 0.4, np.int8(4)))), U55, tmp_path)
    (region,) = (step for step in manifest["steps"] if step["device"] == "npu")
    assert parameters(manifest, region["inputs"] + region["outputs"]) == [(0.1, 1), (0.4, 4)]


def within(old, new):
    if isinstance(old, dict):
        return all(key in new and within(item, new[key]) for key, item in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_version_1_only_gains_keys(tmp_path):
    released = json.loads((Path(__file__).parent / "data/manifest_version_1.json").read_text())
    assert within(released, build_npu(npuc.load(model_of("unquantized_result")[0]), U55, tmp_path))
