import npuc
import numpy as np
import onnx.parser
import pytest
from npuc.api.random_feeds import random_feeds


def graph(inputs, initializers=""):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    text = f"{header} g ({inputs}) => (float[] y) {initializers} {{ y = Relu(x) }}"
    return npuc.load(onnx.parser.parse_model(text))


def test_each_input_gets_its_type_and_shape():
    feeds = random_feeds(graph("float[N,3] x, int64[2,?] ids, bool flag, float16[0] empty"))
    assert {name: (array.dtype.name, array.shape) for name, array in feeds.items()} == {
        "x": ("float32", (1, 3)),
        "ids": ("int64", (2, 1)),
        "flag": ("bool", ()),
        "empty": ("float16", (0,)),
    }
    assert all(isinstance(array, np.ndarray) for array in feeds.values())


def test_the_seed_decides_the_values():
    model = graph("float[64] x, float[64] z")
    first = random_feeds(model)
    assert np.array_equal(first["x"], random_feeds(model)["x"])
    assert np.array_equal(first["z"], random_feeds(model, {"x": first["z"]})["z"])
    assert not np.array_equal(first["x"], first["z"])
    assert not np.array_equal(first["x"], random_feeds(model, seed=1)["x"])


def test_a_given_input_is_kept_and_fixes_shared_dims():
    x = np.zeros((5, 3), np.float32)
    feeds = random_feeds(graph("float[N,3] x, float[M,N] z"), {"x": x})
    assert feeds["x"] is x
    assert feeds["z"].shape == (1, 5)


def test_an_input_with_a_default_is_left_to_it():
    assert list(random_feeds(graph("float[2] x, float[1] w", "<float[1] w = {3}>"))) == ["x"]


def test_an_input_of_unknown_rank_is_refused():
    with pytest.raises(npuc.Error, match="cannot make up input 'x'"):
        random_feeds(graph("float[] x"))
