"""The attention kernel against ONNX Runtime, and against the op's own definition."""

import tracemalloc

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import ENGINES, check, check_every_shape


def routes(plan):
    return [step.route for step in plan]


def plain(g):
    return g.Attention(g.input(2, 3, 7, 8), g.input(2, 3, 19, 8), g.input(2, 3, 19, 5))


def flat_grouped_causal(g):
    q, k, v = g.input(1, 53, 48), g.input(1, 53, 16), g.input(1, 53, 16)
    return g.Attention(q, k, v, q_num_heads=6, kv_num_heads=2, is_causal=1)


def capped_biased_and_gated(g):
    q, k, v = g.input(2, 4, 5, 8), g.input(2, 1, 9, 8), g.input(2, 1, 9, 8)
    y = g.Attention(q, k, v, g.input(2, 4, 5, 9), softcap=1.5, scale=0.7)
    return g.Mul(y, g.input(4, 1, 8))


def with_a_blind_query(g):
    mask = g.normal(5, 9) > 0
    mask[2] = False
    q, k, v = g.input(1, 2, 5, 8), g.input(1, 2, 9, 8), g.input(1, 2, 9, 8)
    return g.Attention(q, k, v, g.input(value=mask))


def with_padding(g):
    q, k, v = g.input(2, 2, 1, 8), g.input(2, 2, 9, 8), g.input(2, 2, 9, 8)
    return g.Attention(q, k, v, "", "", "", g.input(value=[4, 9]))


def spelled_out_with_nan(g):
    q = g.normal(1, 2, 5, 8)
    q[0, 1, 3, 0] = np.nan
    scores = g.MatMul(g.input(value=q), g.input(1, 2, 8, 6))
    return g.MatMul(g.Softmax(scores), g.input(1, 2, 6, 4))


@pytest.mark.parametrize(
    "build",
    [
        plain,
        flat_grouped_causal,
        capped_biased_and_gated,
        with_a_blind_query,
        with_padding,
        spelled_out_with_nan,
    ],
)
def test_fixed_shapes(build):
    g = Builder(opset=24)
    assert routes(check(g, build(g), threads=2)) == ["attention"]


@pytest.mark.parametrize("element", [np.float16, np.float64])
@pytest.mark.parametrize("engine", ENGINES)
def test_a_window_a_short_mask_and_padding_follow_the_definition(engine, element):
    g = Builder(opset=25)
    q, k, v = (g.input(value=g.normal(2, 2, n, 4).astype(element)) for n in (3, 9, 9))
    mask, lengths = g.input(value=g.normal(3, 8).astype(element)), g.input(value=[5, 9])
    y = g.Attention(q, k, v, mask, "", "", lengths, left_window_size=2, right_window_size=1)
    model = g.unchecked_model(y)
    spelled = npuc.compile(model, engine="numpy", disable=["replace-attention-route"])
    want = spelled.run(g.feeds)
    program = npuc.compile(model, engine=engine)
    assert_matches(program.run(g.feeds), want, atol=1e-3 if element == np.float16 else 1e-5)
    assert "attention" in routes(program.plan)
    assert "attention" not in routes(spelled.plan)


@pytest.mark.parametrize("keeps_present", [False, True])
def test_a_cache_of_any_length(keeps_present):
    g = Builder(opset=23)

    def feeds(batch, new, past):
        shapes = [(6, new), (2, new), (2, new), (2, past), (2, past)]
        return {f"x{i}": g.normal(batch, *dims, 8) for i, dims in enumerate(shapes)}

    q, k, v, *past = (
        g.input(value=x, declared=["batch", x.shape[1], "n", 8]) for x in feeds(1, 2, 2).values()
    )
    y, *present = g.Attention(q, k, v, "", *past, is_causal=1, outputs=3)
    model = g.model(y, *(present if keeps_present else ()))
    runs = [feeds(1, 5, 0), feeds(1, 1, 70), feeds(2, 37, 3)]
    check_every_shape(model, runs, threads=2)
    copies = routes(npuc.compile(model, engine="numpy").plan).count("copy")
    assert copies == (2 if keeps_present else 0)


def test_a_mask_with_open_dims_of_its_own():
    g = Builder(opset=23)
    q, k, v = (g.input(2, 2, n, 4, declared=["b", 2, "n", 4]) for n in (3, 5, 5))
    model = g.model(g.Attention(q, k, v, g.input(2, 1, 3, 5, declared=["b", 1, "n", "n"])))
    program = npuc.compile(model, engine="numpy")
    for mask in g.feeds["x3"], g.normal(1, 1, 3, 5):
        feeds = g.feeds | {"x3": mask}
        assert_matches(program.run(feeds), reference(model, feeds))
        assert routes(program.plan) == ["attention"]


def with_odd_rows(g):
    """Query 0 sees no key, and 1 not the key that is NaN. The scores of 2 are -inf in one head."""
    q, k = g.normal(2, 2, 4, 8), np.abs(g.normal(2, 2, 6, 8))
    q[1, 1, 2] = -np.inf
    k[0, 0, 5, 3] = np.nan
    seen = np.ones((4, 6), bool)
    seen[0] = seen[1, 5] = False
    return q, k, g.normal(2, 2, 6, 4), seen


MASKINGS = {
    "added": lambda g, s, seen: g.Add(s, g.input(value=np.where(seen, 0, -np.inf).astype("f"))),
    "kept": lambda g, s, seen: g.Where(g.input(value=seen), s, np.float32(-np.inf)),
    "filled": lambda g, s, seen: g.Where(g.input(value=~seen), np.finfo("f").min, s),
}


@pytest.mark.parametrize("is_guarded", [False, True])
@pytest.mark.parametrize("masking", MASKINGS)
def test_the_spelled_out_formula_keeps_its_nan_and_its_numbers(masking, is_guarded):
    g = Builder()
    q, k, v, seen = with_odd_rows(g)
    scores = g.MatMul(g.input(value=q), g.input(value=k.swapaxes(2, 3).copy()))
    weights = g.Softmax(MASKINGS[masking](g, scores, seen))
    if is_guarded:
        weights = g.Where(g.IsNaN(weights), np.float32(0), weights)
    model = g.model(g.MatMul(weights, g.input(value=v)))
    for engine in ENGINES:
        program = npuc.compile(model, engine=engine)
        got = program.run(g.feeds)
        assert_matches(got, reference(model, g.feeds))
        assert "attention" in routes(program.plan)
        (y,) = got.values()
        assert np.isnan(y[1, 0, 0]).all() == (masking != "filled" and not is_guarded)
        assert np.isnan(y[0, 0, 1]).all() == (masking == "added" and not is_guarded)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_op_zeroes_just_the_queries_that_see_no_key(engine):
    g = Builder(opset=23)
    model = g.model(g.Attention(*(g.input(value=x) for x in with_odd_rows(g))))
    spelled = npuc.compile(model, engine="numpy", disable=["replace-attention-route"])
    program = npuc.compile(model, engine=engine)
    got = program.run(g.feeds)
    assert_matches(got, spelled.run(g.feeds))
    assert routes(program.plan) == ["attention"]
    (y,) = got.values()
    assert not y[:, :, 0].any()
    assert np.isnan(y[1, 1, 2]).all()


def test_memory_is_linear_in_the_length():
    g = Builder()
    q, v = (g.input(1, 1, 2048, 4, declared=[1, 1, "n", 4]) for _ in range(2))
    k = g.input(1, 1, 4, 2048, declared=[1, 1, 4, "n"])
    model = g.model(g.MatMul(g.Softmax(g.MatMul(q, k)), v))
    program = npuc.compile(model, threads=1)
    tracemalloc.start()
    got = program.run(g.feeds)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_matches(got, reference(model, g.feeds))
    assert peak < 2048 * 2048 * 4 / 10


def test_scores_that_are_wanted_are_spelled_out():
    g = Builder(opset=23)
    operands = [g.input(1, 2, 3, 4) for _ in range(3)]
    outputs = g.Attention(*operands, "", g.input(1, 2, 2, 4), g.input(1, 2, 2, 4), outputs=4)
    assert "attention" not in routes(check(g, *outputs))


def test_an_npu_keeps_its_products():
    g = Builder(opset=23)
    plan = npuc.compile(g.model(plain(g)), target="npu", engine="numpy").plan
    assert routes(plan).count("gemm") == 2


def test_rotary_embedding_is_one_step():
    g = Builder(opset=23)
    y = g.RotaryEmbedding(g.input(2, 3, 16), g.input(2, 3, 4), g.input(2, 3, 4), num_heads=2)
    assert routes(check(g, y)) == ["map"]
