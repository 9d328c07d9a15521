"""`--io native`, in the formats that are not TFLite."""

import json

import npuc
import numpy as np
import onnx
import pytest
from npuc.api.build import build
from npuc.api.compiler import context_for
from npuc.rewrites.native_io import NativeIo

MODEL = """
<ir_version: 10, opset_import: ["" : 21]>
g (float[1,2,4,3] x, float[1,2,4,3] other) => (float[1,1,4,3] y, float[1,2,4,3] plain) <
    float s = {0.25}, int8 z = {-3}, float t = {0.5}, int8[1,2,1,1] w = {3, -2}
> {
    q = QuantizeLinear(x, s, z)
    d = DequantizeLinear(q, s, z)
    f = DequantizeLinear(w, s)
    c = Conv(d, f)
    r = QuantizeLinear(c, t, z)
    y = DequantizeLinear(r, t, z)
    plain = Sin(other)
}
"""


@pytest.fixture
def graph():
    return npuc.load(onnx.parser.parse_model(MODEL))


def test_codes_stand_for_the_same_values(graph):
    codes = np.random.default_rng(0).integers(-128, 128, (1, 4, 3, 2), np.int8)
    x = (codes.transpose(0, 3, 1, 2).astype(np.float32) + 3) / 4
    before = npuc.compile(graph, engine="numpy").run({"x": x, "other": x})
    NativeIo().run(graph.module)
    after = npuc.compile(graph, engine="numpy").run({"x": codes, "other": x})
    assert after["y"].dtype == np.int8
    np.testing.assert_array_equal((after["y"] + 3.0) / 2, before["y"].transpose(0, 2, 3, 1))
    np.testing.assert_array_equal(after["plain"], before["plain"])


def test_header_states_scale_and_zero_point(graph, tmp_path):
    build(graph, context_for("cpu", ()), tmp_path / "out", io="native")
    rows = [row for row in (tmp_path / "out/model.h").read_text().splitlines() if '{"' in row]
    assert [row.rpartition('", ')[2] for row in rows] == [
        "24, 2.50000000e-01f, -3},",
        "96, 0, 0},",
        "12, 5.00000000e-01f, -3},",
        "96, 0, 0},",
    ]


def test_nothing_is_left_around_a_region(graph, tmp_path):
    build(graph, context_for("ethos-u55", ()), tmp_path / "out", io="native")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    (region,) = (step for step in manifest["steps"] if step["device"] == "npu")
    assert region["inputs"] == [manifest["inputs"]["x"]]
    assert region["outputs"] == [manifest["outputs"]["y"]]
    assert manifest["tensors"][manifest["inputs"]["x"]]["shape"] == [1, 4, 3, 2]
    edges = [manifest["tensors"][name] for name in (*region["inputs"], *region["outputs"])]
    assert [(each["scale"], each["zero_point"]) for each in edges] == [(0.25, -3), (0.5, -3)]
