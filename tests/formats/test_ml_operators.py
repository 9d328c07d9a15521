"""The `ai.onnx.ml` operators that `onnx.reference` alone refuses or gets wrong."""

import npuc
import numpy as np
import onnx
import pytest
from builder import assert_matches, reference

STUMP = """nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0],
    nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
    nodes_values_as_tensor = double[3] {0.1, 0, 0},
    n_targets = 1, target_treeids = [0, 0], target_nodeids = [1, 2], target_ids = [0, 0],
    target_weights_as_tensor = double[2] {3, 5}, base_values_as_tensor = double[1] {10}"""
COLOURS = 'classes_strings = ["red", "green"]'


def both(signature, node, x, version=1):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": {version}]>'
        f"g {signature} {{ y = ai.onnx.ml.{node}(x) }}"
    )
    return npuc.compile(model).run({"x": x})["y"], reference(model, {"x": x})["y"]


def test_a_tree_with_float64_values():
    x = np.array([[0.1], [0.1 + 1e-12]])
    node = f"TreeEnsembleRegressor<{STUMP}>"
    got, want = both("(double[2, 1] x) => (float[2, 1] y)", node, x, version=3)
    assert_matches(got, want)
    assert got.tolist() == [[13], [15]]


def test_the_first_label_encoder_numbers_strings():
    x = np.array(["green", "blue", "red"], object)
    got, want = both("(string[3] x) => (int64[3] y)", f"LabelEncoder<{COLOURS}>", x)
    assert got.tolist() == want.tolist() == [1, -1, 0]


def test_the_first_label_encoder_names_numbers():
    node = f'LabelEncoder<{COLOURS}, default_string = "none">'
    got, want = both("(int64[3] x) => (string[3] y)", node, np.array([1, 7, 0]))
    assert got.tolist() == want.tolist() == ["green", "none", "red"]


@pytest.mark.parametrize(
    ("key", "labels"),
    [("string", 'classlabels_strings = ["a", "b"]'), ("int64", "classlabels_int64s = [7, 3]")],
)
def test_zip_map(key, labels):
    signature = f"(float[2, 2] x) => (seq(map({key}, float)) y)"
    got, want = both(signature, f"ZipMap<{labels}>", np.float32([[1, 2], [3, 4]]))
    assert got == want
