"""What the exports of transformers leave around their products, and what is left of it."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference


def kinds_after_optimizing(g, *outputs):
    model = g.model(*outputs)
    optimized = npuc.optimize(model).to_onnx()
    assert_matches(reference(optimized, g.feeds), reference(model, g.feeds))
    return [node.op_type for node in optimized.graph.node]


def projections(g):
    fused = g.Add(g.MatMul(g.input(2, 3, 4), g.normal(4, 16)), g.normal(16))
    q, k = (g.Reshape(piece, [2, 3, 2, 4]) for piece in g.Split(fused, axis=2, outputs=2))
    return g.Transpose(q, perm=[0, 2, 1, 3]), g.Transpose(k, perm=[0, 2, 3, 1])


@pytest.mark.parametrize(
    "scores",
    [
        lambda g, q, k: g.MatMul(g.Mul(q, 0.5), g.Mul(k, 0.25)),
        lambda g, q, k: g.Div(g.MatMul(q, k), 3.0),
        lambda g, q, k: g.MatMul(q, g.Mul(g.Concat(g.input(2, 2, 4, 5), k, axis=3), 0.5)),
    ],
)
def test_the_scale_of_scores_moves_into_the_weights(scores):
    g = Builder()
    assert not {"Mul", "Div"} & set(kinds_after_optimizing(g, scores(g, *projections(g))))


def test_a_scale_stays_where_the_unscaled_value_is_read_too():
    g = Builder()
    q, k = projections(g)
    assert "Mul" in kinds_after_optimizing(g, g.MatMul(g.Mul(q, 0.5), k), q)


@pytest.mark.parametrize(("result", "fuses"), [([2, 3, 5], True), ([3, 2, 5], False)])
def test_views_around_a_gemm_go_if_they_restore_the_batch(result, fuses):
    g = Builder()
    rows = g.Gemm(g.Reshape(g.input(2, 3, 4), [-1, 4]), g.normal(4, 5), g.normal(5))
    assert (kinds_after_optimizing(g, g.Reshape(rows, result)) == ["MatMul", "Add"]) == fuses


def test_constants_fold_through_a_large_value():
    g = Builder()
    weights = g.Softmax(g.MatMul(g.normal(80, 2), g.normal(2, 80)))
    y = g.Add(g.input(80, 2), g.MatMul(weights, g.normal(80, 2)))
    assert kinds_after_optimizing(g, y) == ["Add"]


def test_a_mask_that_hides_nothing_goes():
    g = Builder()
    mask = g.Where(g.And(True, np.ones((50, 50), bool)), [0.0], [-np.inf])
    assert kinds_after_optimizing(g, g.Softmax(g.Add(g.input(2, 50, 50), mask))) == ["Softmax"]


@pytest.mark.parametrize(
    ("view", "fuses"),
    [
        (lambda g, y: g.Reshape(y, [-1, 4]), True),
        (lambda g, y: g.Transpose(y, perm=[0, 2, 1]), True),
        (lambda g, y: g.Transpose(y, perm=[1, 0, 2]), False),
        (lambda g, y: g.Reshape(y, [4, 4, 2, 2]), False),
    ],
)
def test_a_batchnorm_behind_a_view_folds_if_it_meets_the_features(view, fuses):
    g = Builder()
    y = view(g, g.Add(g.MatMul(g.input(4, 4, 3), g.normal(3, 4)), g.normal(4)))
    y = g.BatchNormalization(y, g.normal(4), g.normal(4), g.normal(4), g.positive(4))
    assert ("BatchNormalization" not in kinds_after_optimizing(g, y)) == fuses
