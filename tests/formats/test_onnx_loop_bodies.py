"""What is written for the body of a loop."""

import npuc
import numpy as np
import onnx
from builder import assert_matches, reference

HEADER = '<ir_version: 8, opset_import: ["": 17]>'


def optimized_body(text, feeds):
    model = onnx.parser.parse_model(HEADER + text)
    onnx.checker.check_model(model, full_check=True)
    written = npuc.optimize(model).to_onnx()
    onnx.checker.check_model(written, full_check=True)
    assert_matches(reference(written, feeds), reference(model, feeds))
    return written.graph.node[-1].attribute[0].g


def test_an_unchanged_condition_needs_no_copy():
    text = """g (int64 n, bool c, float[2] x) => (float[2] y) {
        y = Loop<body = b (int64 i, bool go, float[2] v) => (bool go, float[2] w) {
            w = Sin(v) }>(n, c, x) }"""
    feeds = {"n": np.array(3), "c": np.array(True), "x": np.float32([1, 2])}
    assert [node.op_type for node in optimized_body(text, feeds).node] == ["Sin"]


def test_computed_sizes_of_a_resize_pass_the_checker():
    text = """g (int64 n, float[N, C, 2, 2] x) => (float[?, ?, ?, 4, 4] y) {
        y = Loop<body = b (int64 i, bool go) => (bool go, float[?, ?, 4, 4] w)
            <int64[1] from = {0}, int64[1] to = {2}, int64[2] area = {4, 4}> {
            all = Shape(x)
            kept = Slice(all, from, to)
            sizes = Concat<axis = 0>(kept, area)
            step = Cast<to = 1>(i)
            moved = Add(x, step)
            w = Resize(moved, , , sizes) }>(n, "") }"""
    body = optimized_body(text, {"n": np.array(2), "x": np.ones((1, 3, 2, 2), np.float32)})
    assert body.node[-1].input[3] in [info.name for info in body.value_info]
