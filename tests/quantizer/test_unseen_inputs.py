"""What the quantizer fits to its samples must hold for other inputs, and for any order."""

import npuc
import numpy as np
import pytest
from builder import Builder, reference
from npuc.dialects.function import main_function
from npuc.quantizer.bias_correction import _agreed_mean
from npuc.quantizer.data import Calibration
from npuc.quantizer.equalize import Equalize, equalized_sets
from npuc.quantizer.noise import decibels
from npuc.quantizer.ranges import Histogram, min_max, with_headroom
from npuc.quantizer.samples import split_samples
from npuc.rewrites.passes import OptimizeGraph
from npuc.rewrites.pipeline import stages


def uniform(count, *shape, seed=0):
    rng = np.random.default_rng(seed)
    return [{"x": rng.uniform(-1, 1, shape).astype(np.float32)} for _ in range(count)]


def as_calibration(feeds):
    return Calibration(feeds.__iter__, len(feeds))


def output(model, feeds):
    (y,) = reference(model, feeds).values()
    return y


def sleeper(activation):
    """Channel 0 is loud and 2 is weak. Channel 1 looks weak until the two inputs differ."""
    g = Builder()
    weights = np.float32([[4, 4], [3, -3], [0.02, 0.02]]).reshape(3, 2, 1, 1)
    x = g.Conv(g.input(1, 2, 8, 8, name="x"), weights, np.float32([0, 0.03, 0]))
    x = g.Relu(x) if activation == "Relu" else g.Clip(x, 0.0, 6.0)
    model = g.model(g.Conv(x, np.float32([1, 1, 50]).reshape(1, 3, 1, 1)))
    return model, [{"x": feeds["x"].repeat(2, axis=1)} for feeds in uniform(6, 1, 1, 8, 8)]


def test_equalization_through_a_clip_keeps_the_function():
    model, alike = sleeper("Clip")
    graph = npuc.load(model)
    passes = [OptimizeGraph(target="npu", disable=("quant-equalize-layers",))]
    for stage in stages(graph.module, [*passes, Equalize(as_calibration(alike))]):
        stage.run(graph.module)
    (factors,) = equalized_sets(main_function(graph.module)).values()
    assert factors[1] == 1 and factors[2] > 10
    (unlike,) = uniform(1, 1, 2, 8, 8, seed=1)
    np.testing.assert_allclose(output(graph.to_onnx(), unlike), output(model, unlike), atol=1e-5)


@pytest.mark.parametrize("activation", ["Relu", "Clip"])
def test_a_channel_that_calibration_left_silent_still_works(activation):
    model, alike = sleeper(activation)
    quantized = npuc.quantize(model, alike).to_onnx()
    (unlike,) = uniform(1, 1, 2, 8, 8, seed=1)
    assert decibels([output(quantized, unlike)], [output(model, unlike)]) > 30


def test_the_order_of_the_samples_changes_nothing():
    model, _ = sleeper("Clip")
    feeds = uniform(9, 1, 2, 8, 8)
    first, second = (npuc.quantize(model, order).to_onnx() for order in (feeds, feeds[::-1]))
    assert first == second


@pytest.mark.parametrize(("count", "spared"), [(1, 0), (3, 0), (4, 1), (16, 2)])
def test_some_of_four_or_more_samples_are_held_out(count, spared):
    split = split_samples(as_calibration(uniform(count, 2)))
    assert len(split.held_out) == spared
    assert sorted(split.fitting + split.held_out) == list(range(count))


def test_a_copy_of_a_held_out_sample_is_not_fitted():
    split = split_samples(as_calibration(uniform(4, 2) * 2))
    assert {place % 4 for place in split.fitting} == {0, 1, 2, 3} - set(split.held_out)


def test_only_a_thinning_tail_gets_headroom():
    values = np.random.default_rng(0).standard_normal(2000).astype(np.float32)
    histogram = Histogram()
    histogram.add(values.clip(min=-1))
    low, high = with_headroom([histogram])
    assert low == pytest.approx(-1, abs=0.01)
    assert 1.2 < high / min_max([histogram])[1] < 2


def test_a_shift_counts_only_where_the_samples_agree():
    shifts = np.array([[1, 1, 1, 1], [9, -7, 8, -6]]).T
    counts = np.full(shifts.shape, 1000)
    np.testing.assert_allclose(_agreed_mean(shifts * counts, counts), [1, 0], atol=0.03)


def test_the_bias_of_a_matmul_is_corrected():
    g = Builder()
    weights = np.full((64, 4), 0.4 / 127, np.float32)  # All but the first row round to zero.
    weights[0] = 1
    model = g.model(g.Add(g.MatMul(g.input(1, 32, 64, name="x"), weights), g.normal(4)))
    *feeds, unseen = ({"x": np.abs(one["x"])} for one in uniform(7, 1, 32, 64))
    plain, corrected = (
        output(
            npuc.quantize(model, feeds, correct_bias=on, compensate_rounding=False).to_onnx(),
            unseen,
        )
        - output(model, unseen)
        for on in (False, True)
    )
    assert abs(plain.mean()) > 0.08 and abs(corrected.mean()) < 0.015
