"""Whole networks, against ONNX Runtime. `make test-models` runs these."""

import npuc
import onnx
import pytest
from builder import assert_matches, reference

from benchmarks import accuracy, zoo

pytestmark = pytest.mark.models


@pytest.mark.parametrize("engine", ["native", "numpy"])
@pytest.mark.parametrize("name", zoo.MODELS)
def test_matches_onnx_runtime(name, engine):
    path = zoo.model_path(name)
    program = npuc.compile(path, engine=engine)
    for batch in (1, 3):
        feeds = zoo.feeds(name, batch)
        if zoo.MODELS[name].float_twin:
            accuracy.check(name, feeds, program.run(feeds))
        else:
            assert_matches(program.run(feeds), reference(path, feeds))
    products = [step for step in program.plan if "conv" in step.op or "matmul" in step.op]
    assert {step.engine for step in products} == {engine}


@pytest.mark.parametrize("name", [name for name in zoo.MODELS if name.endswith("_qdq")])
def test_every_quantized_convolution_is_one_int8_step(name):
    path = zoo.model_path(name)
    program, nodes = npuc.compile(path), onnx.load(path).graph.node
    program.run(zoo.feeds(name))
    convolutions = [step for step in program.plan if "conv" in step.op]
    assert len(convolutions) == sum(node.op_type == "Conv" for node in nodes)
    for step in convolutions:
        assert (step.precision, step.reason) == ("int8", None)
