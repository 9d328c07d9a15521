"""The whole-model check raises no false alarm, and `optimize` needs none to stay right."""

import ml_dtypes
import npuc
import numpy as np
import onnx
import pytest
from builder import assert_matches, reference
from npuc.api import trial_run
from npuc.api.compare import compare


def model(text, opset=17, **constants):
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> g {text}')
    for name, value in constants.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return parsed


def verdict(first, second, feeds=None):
    return compare(npuc.load(first), npuc.load(second), feeds).verdict


def scaled_twice(tail, output, factor=1.0):
    """`x * 0.1 * 0.7`, and the same in one step, which rounds differently."""
    head = f"(float[4096] x) => ({output}[4096] y)"
    a, b, t = np.float32([0.1, 0.7, 3.5])
    twice = model(f"{head} {{ h = Mul(x, a) s = Mul(h, b) {tail} }}", a=a, b=b, t=t)
    return twice, model(f"{head} {{ s = Mul(x, a) {tail} }}", a=a * b * np.float32(factor), t=t)


@pytest.mark.parametrize(
    ("tail", "output"),
    [
        ("y = Round(s)", "float"),
        ("y = Cast<to=6>(s)", "int32"),
        ("r = Round(s) y = Less(r, s)", "bool"),
        ("r = Round(s) y = Sub(s, r)", "float"),
    ],
)
def test_ties_may_tip_but_a_wrong_factor_is_caught(tail, output):
    feeds = {"x": (np.arange(4096) / 4 / 0.07).astype("f")}
    first, second = scaled_twice(tail, output)
    assert (reference(first, feeds)["y"] != reference(second, feeds)["y"]).any()
    assert verdict(first, second, feeds) == "same"
    assert verdict(*scaled_twice(tail, output, 1.01), feeds) == "different"


def test_a_mostly_zero_output_is_held_to_the_rounding_of_its_terms():
    tail = "d = Sub(s, t) y = Relu(d)"
    x = np.zeros(4096, "f")
    x[:200] = np.linspace(50, 50.01, 200)
    assert verdict(*scaled_twice(tail, "float"), {"x": x}) == "same"
    assert verdict(*scaled_twice(tail, "float", 1.001), {"x": x}) == "different"


def test_float16_inside_sets_the_tolerance_of_a_float32_output():
    def network(body, **constants):
        text = f"(float[512] x) => (float[512] y) {{ h = Cast<to=10>(x) {body} y = Cast<to=1>(s) }}"
        return model(text, **{name: np.float16(value) for name, value in constants.items()})

    twice = network("m = Mul(h, a) s = Mul(m, a)", a=1.1)
    assert verdict(twice, network("s = Mul(h, a)", a=1.21)) == "same"
    assert verdict(twice, network("s = Mul(h, a)", a=1.24)) == "different"


def test_sequences_are_compared_item_by_item():
    def sequence(items):
        body = f"r = Relu(x) y = SequenceConstruct({items})"
        return model(f"(float[8] x) => (seq(float[8]) y) {{ {body} }}")

    assert verdict(sequence("x, r"), sequence("x, r")) == "same"
    assert verdict(sequence("x, r"), sequence("x, x")) == "different"
    assert verdict(sequence("x, r"), sequence("x, r, r")) == "different"


@pytest.mark.parametrize("draw", ["RandomNormalLike(x)", "RandomUniform<shape=[8]>()"])
def test_random_ops_draw_alike_in_both_models_and_unlike_each_other(draw):
    def noisy(second):
        body = f"a = {draw} b = {second} s = Sub(a, b) y = Add(x, s)"
        return model(f"(float[8] x) => (float[8] y) {{ {body} }}")

    assert verdict(noisy(draw), noisy(draw)) == "same"
    assert verdict(noisy(draw), noisy("Identity(a)")) == "different"


def test_a_long_loop_is_not_compared(monkeypatch):
    monkeypatch.setattr(trial_run, "_MAX_TRIPS", 50)
    body = "b (int64 i, bool c, float[4] v) => (bool d, float[4] w) { d = Identity(c) w = Sin(v) }"
    text = f"(float[4] x) => (float[4] y) {{ y = Loop(k, t, x) <body = {body}> }}"
    short, long = (model(text, k=np.int64(trips), t=True) for trips in (50, 2**31))
    assert verdict(short, short) == "same"
    assert verdict(long, long) == "not compared"


def test_a_huge_tensor_is_not_compared():
    huge = model("(float[1] x) => (float[?] y) { e = Expand(x, n) y = Sin(e) }", n=[2**31])
    assert verdict(huge, huge) == "not compared"


@pytest.mark.parametrize(
    ("element", "weights", "factor", "folds"),
    [
        (np.float16, [1, 1], 0.01, True),
        (np.float16, [1, 1e-3], 1e-4, False),
        (np.float16, [1, 1e3], 1e3, False),
        (ml_dtypes.bfloat16, [1, 1e20], 1e20, False),
        (ml_dtypes.bfloat16, [1e-20, 1e-20], 1e-20, False),
        (np.float32, [1, 1e-30], 1e-20, True),
    ],
)
def test_a_fold_must_be_representable(element, weights, factor, folds):
    name = {np.float32: "float"}.get(element, np.dtype(element).name)
    text = f"({name}[3,1] x) => ({name}[3,2] y) {{ p = MatMul(x, w) y = Mul(p, s) }}"
    source = model(text, w=np.array([weights], element), s=np.array(factor, element))
    assert ("fuse-linear-scale" in npuc.optimize(source, verify=False).applied) == folds


def test_dims_of_one_name_may_differ_and_keep_their_name():
    body = "r = Relu(x) s = Shape(r) t = Gather(s, swap) y = Reshape(r, t)"
    source = model(f"(float[n,n] x) => (float[a,b] y) {{ {body} }}", swap=[1, 0])
    result = npuc.optimize(source).to_onnx()
    assert reference(result, {"x": np.ones((5, 7), "f")})["y"].shape == (7, 5)
    assert result.graph.input == source.graph.input
    assert result.graph.output == source.graph.output


@pytest.mark.parametrize(("batch", "mask_batch"), [(2, 2), (1, 3), (3, 1)])
def test_attention_fuses_with_a_mask_whose_batch_may_differ(batch, mask_batch):
    source = model(
        """(float[b,2,n,4] x, float[b,1,1,n] mask) => (float[?,2,?,4] y) {
            k = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, k) m = Add(s, mask)
            p = Softmax(m) y = MatMul(p, x) }"""
    )
    graph = npuc.optimize(source, opset=23)
    assert graph.applied["fuse-attention"] == 1
    rng = np.random.default_rng(0)
    feeds = {"x": rng.random((batch, 2, 5, 4), "f"), "mask": rng.random((mask_batch, 1, 1, 5), "f")}
    assert_matches(reference(graph.to_onnx(), feeds), reference(source, feeds))
