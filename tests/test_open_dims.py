"""Feeds that a model's open dims allow, but that its rules might not expect."""

import npuc
import pytest
from builder import Builder, assert_matches, reference


def expand_to_a_namesake(g):
    x, y = g.input(1, 3, declared=["n", 3]), g.input(4, 3, declared=["n", 3])
    return g.Expand(x, g.Shape(y))


def reshape_to_its_transpose(g):
    x = g.input(2, 3, declared=["n", "n"])
    return g.Reshape(g.Transpose(x), g.Shape(x))


def extent_left_by_a_namesake(g):
    x, y = g.input(2, 6, declared=["n", 6]), g.input(4, declared=["n"])
    return g.Shape(g.Reshape(x, g.Concat(g.Shape(y), [-1], axis=0)))


@pytest.mark.parametrize(
    "build", [expand_to_a_namesake, reshape_to_its_transpose, extent_left_by_a_namesake]
)
def test_dims_of_one_name_may_differ(build):
    g = Builder()
    model = g.model(build(g))
    assert_matches(npuc.compile(model, engine="numpy").run(g.feeds), reference(model, g.feeds))


def test_an_error_gives_the_models_own_names():
    g = Builder()
    program = npuc.compile(g.model(reshape_to_its_transpose(g)), engine="numpy")
    with pytest.raises(npuc.Error, match=r"must be float32\[n, n\]"):
        program.run({"x0": g.normal(2)})


@pytest.mark.parametrize(
    ("equation", "declared", "runs"),
    [
        ("ij,jk", ["ij", "lk"], [[(2, 1), (3, 2)], [(2, 3), (1, 2)], [(2, 3), (3, 2)]]),
        ("ij,jk", ["ij", (3, 2)], [[(2, 1), (3, 2)]]),
        ("ij,jk", [(2, 1), "jk"], [[(2, 1), (3, 2)]]),
        ("bij,bij->b", ["bij", "bkl"], [[(2, 1, 4), (2, 3, 1)]]),
        ("abc,cde->abde", ["abc", "cde"], [[(2, 0, 3), (3, 2, 2)], [(2, 2, 3), (3, 2, 0)]]),
        ("bij,bjk->bik", ["bij", "bjk"], [[(0, 2, 3), (0, 3, 2)]]),
        ("bhij,bjk->bhik", [("b", "h", 2, 3), ("b", 3, 2)], [[(0, 2, 2, 3), (0, 3, 2)]]),
    ],
)
def test_einsum_on_axes_that_turn_out_to_broadcast_or_be_empty(equation, declared, runs):
    g = Builder()
    inputs = [g.input(*s, declared=list(d)) for s, d in zip(runs[0], declared, strict=True)]
    model = g.model(g.Einsum(*inputs, equation=equation))
    graph = npuc.optimize(model, target="cpu")
    assert graph.applied["replace-einsum"]
    program, exported = npuc.compile(model, engine="numpy"), graph.to_onnx()
    for shapes in runs:
        feeds = {name: g.normal(*shape) for name, shape in zip(inputs, shapes, strict=True)}
        assert_matches(program.run(feeds), reference(model, feeds))
        assert_matches(reference(exported, feeds), reference(model, feeds))
