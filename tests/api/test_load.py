"""`npuc.load`: its sources and `input_shapes`."""

import npuc
import pytest
from builder import Builder
from npuc.dialects.function import main_function, returned
from npuc.dialects.tensor_types import shape
from npuc.kernels.extents import symbol


@pytest.fixture
def model():
    g = Builder()
    x = g.input(1, 3, 8, 8, name="x", declared=["N", 3, "H", "W"])
    return g.model(g.Conv(x, g.normal(4, 3, 3, 3)))


def output_shape(graph):
    graph.module.verify()
    return shape(returned(main_function(graph.module))[0])


def test_shapes_propagate_and_sources_stay_as_they_are(model):
    before, graph = model.SerializeToString(), npuc.load(model)
    for source in (model, graph):
        assert output_shape(npuc.load(source, input_shapes={"x": (2, 3, 9, 7)})) == (2, 4, 7, 5)
    assert output_shape(graph) == (symbol("N"), 4, symbol("H") - 2, symbol("W") - 2)
    assert model.SerializeToString() == before


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"y": (1,)}, r"no input 'y'; its inputs are \['x'\]"),
        ({"x": (1, 3, 8)}, "has rank 3"),
        ({"x": (1, 4, 8, 8)}, r"cannot be \[1, 4, 8, 8\]"),
        ({"x": (-1, 3, 8, 8)}, "negative"),
        ({"x": (1.5, 3, 8, 8)}, "not a sequence of integers"),
        ({"x": (1, 3, 2, 2)}, "node 'Conv_0'.*does not fit"),
        ([(1, 3, 8, 8)], "expected a mapping"),
    ],
)
def test_bad_shapes(model, shapes, message):
    with pytest.raises(npuc.Error, match=f"input_shapes: .*{message}"):
        npuc.load(model, input_shapes=shapes)


def test_bad_source():
    with pytest.raises(npuc.Error, match="not int"):
        npuc.load(3)
