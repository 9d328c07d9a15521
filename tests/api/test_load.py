"""`npuc.load`: its sources, `input_shapes` and `outputs`, and pickling what it returns."""

import pickle

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder
from npuc.dialects.function import input_names, main_function, returned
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
        ({"n": 1}, r"its open dims \['N', 'H', 'W'\]"),
        ({"x": 1}, "not a sequence of integers"),
        ({"N": (1, 2)}, "dim 'N': expected one extent"),
        ({"N": None}, "dim 'N': expected one extent"),
        ({"N": -1}, "negative"),
        ({"N": 1, "x": (2, 3, 8, 8)}, r"cannot be \[2, 3, 8, 8\]"),
        ([(1, 3, 8, 8)], "expected a mapping"),
    ],
)
def test_bad_shapes(model, shapes, message):
    with pytest.raises(npuc.Error, match=f"input_shapes: .*{message}"):
        npuc.load(model, input_shapes=shapes)


def test_bad_source():
    with pytest.raises(npuc.Error, match="not int"):
        npuc.load(3)


@pytest.mark.parametrize(
    "shapes",
    [
        {"x": (None, None, 9, 7)},
        {"H": 9, "W": np.int64(7)},
        {"H": [9], "x": (None, 3, None, 7)},
    ],
)
def test_some_dims_stay_open(model, shapes):
    assert output_shape(npuc.load(model, input_shapes=shapes)) == (symbol("N"), 4, 7, 5)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_are_a_source(model, kind):
    assert npuc.load(kind(model.SerializeToString())).to_onnx() == npuc.load(model).to_onnx()


def test_bytes_have_no_folder_for_external_data(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "m.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(npuc.Error, match="load the model by its path"):
        npuc.load((tmp_path / "m.onnx").read_bytes())
    with pytest.raises(npuc.Error, match="not an ONNX model"):
        npuc.load(b"m.onnx")


@pytest.fixture
def forked():
    return onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 17]>
        g (float[n, k] x, float[n, 4] other, bool flag) => (float[n, 4] y, float[rows, k] z)
        <float[1] weight = {2.0}> {
            hidden = Relu(x)
            same = Identity(hidden)
            normed, mean = LayerNormalization(hidden, weight)
            y = Add(hidden, other)
            z = If(flag) <
                then_branch = a () => (float[n, k] inner) { inner = Neg(hidden) },
                else_branch = b () => (float[n, k] kept) { kept = Abs(hidden) }
            >
        }""")


X = np.array([[-1, 2, 3, -4]], np.float32)
HIDDEN = np.maximum(X, 0)


@pytest.mark.parametrize(
    ("feeds", "expected"),
    [
        ({"x": X}, {"hidden": HIDDEN}),
        ({"x": X}, {"same": HIDDEN, "x": X, "hidden": HIDDEN}),
        ({"x": X[:, 1:2]}, {"mean": [[2]]}),
        ({}, {"weight": [2]}),
        ({"x": X, "flag": np.array(True)}, {"z": -HIDDEN}),
        ({"x": X, "other": X}, {"y": HIDDEN + X}),
    ],
)
def test_outputs_cut_a_model_anywhere(forked, feeds, expected):
    before = forked.SerializeToString()
    graph = npuc.load(forked, outputs=list(expected))
    graph.module.verify()
    assert input_names(main_function(graph.module)) == list(feeds)
    onnx.checker.check_model(graph.to_onnx(), full_check=True)
    actual = npuc.compile(graph, engine="numpy").run(feeds)
    assert list(actual) == list(expected)
    np.testing.assert_equal(actual, expected)
    assert forked.SerializeToString() == before


def test_a_graph_is_cut_and_its_outputs_keep_their_declarations(forked):
    whole = npuc.load(forked)
    z, hidden = npuc.load(whole, outputs=["z", "hidden"]).to_onnx().graph.output
    assert z == forked.graph.output[1]
    assert [dim.dim_param for dim in hidden.type.tensor_type.shape.dim] == ["n", "k"]
    assert len(whole.to_onnx().graph.input) == 3


def test_shapes_need_only_suit_what_is_left(forked):
    shapes = {"x": (1, 5), "other": (1, 4)}
    assert output_shape(npuc.load(forked, input_shapes=shapes, outputs="hidden")) == (1, 5)


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["hiden"], "no tensor 'hiden'; did you mean 'hidden'"),
        (["qqq"], r"its outputs are \['y', 'z'\]"),
        (["inner"], "inside a branch or a loop"),
        (["y", "y"], "'y' is given twice"),
        ([], "at least one"),
        ([0], "expected names"),
        (0, "expected names"),
    ],
)
def test_bad_outputs(forked, outputs, message):
    with pytest.raises(npuc.Error, match=f"outputs: .*{message}"):
        npuc.load(forked, outputs=outputs)


def test_a_long_graph_is_pickled_with_its_weights_and_history():
    g = Builder()
    x = g.MatMul(g.Identity(g.input(2, 64)), g.normal(64, 64))
    for _ in range(400):
        x = g.Sin(x)
    graph = npuc.optimize(g.model(x), opset=18, verify=False)
    copy = pickle.loads(pickle.dumps(graph))
    assert copy.to_onnx() == graph.to_onnx()
    assert (copy.applied, copy.opset) == (graph.applied, 18)
