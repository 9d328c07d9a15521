"""The diff of a change to a model shows only that change, at every level."""

import numpy as np
import onnx
import pytest
from builder import Builder
from npuc.tools.opt import main as npuc_opt


def printed(model, passes, folder):
    onnx.save(model, folder / "m.onnx")
    assert npuc_opt([str(folder / "m.onnx"), "-p", passes, "-o", str(folder / "m.mlir")]) == 0
    return (folder / "m.mlir").read_text().splitlines()


@pytest.mark.parametrize("passes", ["", "lower-to-npu", "lower-to-npu,lower-to-loops"])
def test_later_layers_print_the_same_without_an_early_node(passes, tmp_path):
    g = Builder()
    y = g.input(4, 8)
    low, high = g.constant(np.float32(-1)), g.constant(np.float32(6))
    for _ in range(4):
        y = g.Clip(g.MatMul(y, g.normal(8, 8)), low, high)
    model = g.model(y)
    before = printed(model, passes, tmp_path)

    _, clip, following, *_ = model.graph.node
    following.input[0] = clip.input[0]
    model.graph.node.remove(clip)
    after = printed(model, passes, tmp_path)

    third = model.graph.node[3].name
    start = next(i for i, line in enumerate(before) if f"%{third}." in line)
    tail = before[start:]
    assert before != after
    assert sum("matmul" in line for line in tail) >= 2
    assert after[-len(tail) :] == tail
