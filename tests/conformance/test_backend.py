import npuc.backend
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from onnx import helper


def test_inputs_by_position_by_name_or_alone():
    g = Builder()
    model = g.model(g.Relu(g.input(2, 3)))
    ((name, want),) = reference(model, g.feeds).items()
    prepared = npuc.backend.prepare(model)
    for inputs in (g.feeds, [g.feeds["x0"]], g.feeds["x0"]):
        assert_matches(prepared.run(inputs)[name], want)
    assert_matches(npuc.backend.run_model(model, g.feeds)[0], want)
    with pytest.raises(npuc.Error, match=r"a value for each of \['x0'\], got 0"):
        prepared.run([])
    with pytest.raises(npuc.Error, match="unknown device 'CUDA'"):
        npuc.backend.prepare(model, "CUDA")


def test_run_node():
    node = helper.make_node("Clip", ["x", "", "high"], ["y"])
    (y,) = npuc.backend.run_node(node, [np.float32([1, 5]), np.float32(2)])
    assert_matches(y, np.float32([1, 2]))
