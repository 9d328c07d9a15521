"""Spelled-out formulas become one op, near misses do not, and ONNX Runtime sees no difference."""

import re

import npuc
import numpy as np
import onnx
import onnxruntime
import pytest

NUMBER = re.compile(r"(?<=[(,]) ?(-?\d+\.\d+(?:e-?\d+)?|\[[-\d, ]+\]|W\d+(?:x\d+)*)(?=[,)])")


def model_of(inputs, body):
    """A model from ONNX's text syntax, where `0.5`, `[1, 2]` and `W3x4` stand for constants."""
    random, constants = np.random.default_rng(0), []

    def name(match):
        text = match[1]
        if text[0] == "W":
            array = random.standard_normal([int(d) for d in text[1:].split("x")], np.float32)
        elif text[0] == "[":
            array = np.array([int(d) for d in text[1:-1].split(",")])
        else:
            array = np.float32(text)
        constants.append(onnx.numpy_helper.from_array(np.asarray(array), f"_{len(constants)}"))
        return constants[-1].name

    header = '<ir_version: 11, opset_import: ["": 24]>'
    model = onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {{ {NUMBER.sub(name, body)} }}")
    model.graph.initializer.extend(constants)
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)[0]


def feeds_for(model):
    random, feeds = np.random.default_rng(1), {}
    for declared in model.graph.input:
        tensor = declared.type.tensor_type
        array = 2 * random.standard_normal([d.dim_value or 3 for d in tensor.shape.dim], np.float32)
        feeds[declared.name] = array > 0 if tensor.elem_type == onnx.TensorProto.BOOL else array
    return feeds


X = "float[4,4] x"
QKV = "float[2,2,3,4] q, float[2,2,3,4] k, float[2,2,3,4] v"
PRODUCT = "t = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, t)"
WEIGH = "p = Softmax(z) y = MatMul(p, v)"
ERF = "a = Div(x, {}) e = Erf(a) g = Add(e, 1.0) m = Mul(x, g) y = Mul(m, 0.5)"
RAMP = "a = Add(x, {}) c = Clip(a, 0.0, 6.0) m = Mul(x, c) y = Div(m, 6.0)"
LAYERNORM = """m = ReduceMean<keepdims={}>(x, [-1]) c = Sub(x, m) s = Pow(c, 2.0)
    v = ReduceMean(s, [-1]) e = Add(v, 0.01) r = Sqrt(e) y = Div(c, r)"""
RMSNORM = "s = Mul(x, x) v = ReduceMean(s, [{}]) e = Add(0.01, v) r = Pow(e, -0.5) y = Mul(r, x)"
SOFTMAX = "m = ReduceMax(x, [1]) c = Sub(x, m) e = Exp(c) s = ReduceSum(e, [{}]) y = Div(e, s)"
GROUPS = "g = Reshape(x, [0, 2, -1]) n = InstanceNormalization(g, W2, W2) y = Reshape(n, {})"
ROTARY = """w = Concat<axis=-1>({}) cos = Cos(w) sin = Sin(w)
    a = Slice(x, [0], [2], [3]) b = Slice(x, [2], [4], [3]) n = Neg(b) t = Concat<axis=-1>(n, a)
    u = Mul(x, cos) v = Mul(sin, t) y = Add(u, v)"""
ANGLES = "float[2,2,3,4] x, float[3,2] f, float[3,2] g"
SPLIT = "{0}4 = Reshape({0}, [0, 0, 2, 4]) {0}h = Transpose<perm=[0,2,1,3]>({0}4) "
HEADS = "".join(map(SPLIT.format, "qkv")) + (
    "a = Attention(qh, kh, vh) t = Transpose<perm={}>(a) y = Reshape(t, [0, 0, 8])"
)
TOKENS = "float[B,S,8] q, float[B,S,8] k, float[B,S,8] v"
REPEAT = """u = Unsqueeze(k, [{}]) e = Expand(u, [1, 2, 2, 3, 4]) r = Reshape(e, [1, 4, 3, 4])
    y = Attention(q, r, r)"""
GROUPED = "float[1,4,3,4] q, float[1,2,3,4] k"
WIDENED = "h = Cast<to=10>(x) w = Cast<to=1>(h) n = RMSNormalization(w, {}) y = Cast<to=10>(n)"

# fmt: off
MATCHES = {
    "fuse-gelu/erf": (X, ERF.format(1.4142135)),
    "fuse-gelu/tanh": (X, """h = Mul(x, 0.5) c = Pow(x, 3.0) d = Mul(c, 0.044715) s = Add(x, d)
        a = Mul(s, 0.7978846) t = Tanh(a) g = Add(t, 1.0) y = Mul(h, g)"""),
    "fuse-gelu/factored_tanh": (X, """a = Mul(x, 0.7978846) b = Mul(x, 0.044715) c = Mul(b, x)
        d = Add(1.0, c) e = Mul(a, d) t = Tanh(e) g = Add(1.0, t) h = Mul(0.5, g) y = Mul(x, h)"""),
    "fuse-swish/quick_gelu": (X, "a = Mul(x, 1.702) g = Sigmoid(a) y = Mul(g, x)"),
    "fuse-hardsigmoid/gating": (X, RAMP.format(3.0)),
    "fuse-hardswish/one_sixth": (X, "g = HardSigmoid<alpha=0.16666667>(x) y = Mul(g, x)"),
    "fuse-mish/spelled_softplus": (X, """e = Exp(x) a = Add(e, 1.0) l = Log(a) t = Tanh(l)
        y = Mul(x, t)"""),
    "fuse-leaky-relu/max": (X, "a = Mul(x, 0.1) y = Max(a, x)"),
    "fuse-leaky-relu/where": (X, "a = Mul(x, 1.5) c = Less(x, 0.0) y = Where(c, a, x)"),
    "fuse-leaky-relu/relus": (X, """p = Relu(x) m = Neg(x) n = Relu(m) a = Mul(n, 0.2)
        y = Sub(p, a)"""),
    "fuse-softmax/below_peak": (X, SOFTMAX.format(1)),
    "fuse-log-softmax/logged": (X, "s = Softmax<axis=0>(x) y = Log(s)"),
    "fuse-layernorm/last_axis": (X, LAYERNORM.format(1)),
    "fuse-rmsnorm/negative_power": (X, RMSNORM.format(1)),
    "fuse-norm-affine/scale_and_shift": (X, """n = LayerNormalization(x, W4) s = Mul(W4, n)
        y = Add(s, W4)"""),
    "fuse-groupnorm/two_groups": ("float[2,4,3] x", GROUPS.format([2, 4, 3])),
    "fuse-l2-normalize/root_of_sum": (X, """s = Mul(x, x) t = ReduceSum(s, [0]) r = Sqrt(t)
        y = Div(x, r)"""),
    "fuse-rotary/runtime_angles": (ANGLES, ROTARY.format("f, f")),
    "fuse-rotary/sequence_first": ("float[2,3,2,4] x, float[3,1,2] f", ROTARY.format("f, f")),
    "fuse-rotary-heads/split": ("float[2,3,8] x, float[2,3,2] c",
        SPLIT.format("x") + "y = RotaryEmbedding(xh, c, c)"),
    "fuse-attention/mask_before_scale": (f"{QKV}, float[2,1,1,3] m",
        f"{PRODUCT} a = Add(m, s) z = Mul(a, 0.5) {WEIGH}"),
    "fuse-attention/selected": (f"{QKV}, bool[3,3] m",
        f"{PRODUCT} z = Where(m, s, -3.4028235e38) {WEIGH}"),
    "fuse-attention/rank_3": ("float[2,S,4] q, float[2,S,4] v, float[2,1,S] m",
        f"t = Transpose<perm=[0,2,1]>(v) u = Mul(t, 0.5) s = MatMul(q, u) z = Add(s, m) {WEIGH}"),
    "fuse-attention/heads_in_batch": (f"{QKV}, float[2,1,3,3] m", """a = Reshape(q, [4, 3, 4])
        b = Reshape(k, [4, 3, 4]) c = Reshape(v, [4, 3, 4]) t = Transpose<perm=[0,2,1]>(b)
        s = MatMul(a, t) u = Reshape(s, [2, 2, 3, 3]) w = Add(u, m) z = Reshape(w, [4, 3, 3])
        p = Softmax(z) y = MatMul(p, c)"""),
    "fuse-attention/guarded": (f"{QKV}, float[3,3] m", """a = Reshape(k, [4, 3, 4])
        b = Transpose<perm=[0,2,1]>(a) t = Reshape(b, [2, 2, 4, 3]) c = Mul(q, 0.7) d = Mul(t, 0.7)
        s = MatMul(c, d) z = Add(s, m) p = Softmax(z) n = IsNaN(p) w = Where(n, 0.0, p)
        y = MatMul(w, v)"""),
    "fuse-attention-heads/packed": ("float[2,3,24] x", """r = Reshape(x, [2, 3, 3, 2, 4])
        t = Transpose<perm=[2,0,3,1,4]>(r) a, b, c = Split<num_outputs=3>(t) q = Squeeze(a, [0])
        k = Squeeze(b, [0]) v = Squeeze(c, [0]) o = Attention(q, k, v)
        m = Transpose<perm=[0,2,1,3]>(o) y = Reshape(m, [6, 8])"""),
    "fuse-attention-heads/symbolic": (TOKENS, HEADS.format("[0,2,1,3]")),
    "fuse-attention-groups/neighbours": (GROUPED, REPEAT.format(2)),
    "fuse-attention-groups/transposed": ("float[1,4,3,4] q, float[1,3,8] k", """
        u = Reshape(k, [1, 3, 2, 1, 4]) t = Transpose<perm=[0,2,3,1,4]>(u)
        e = Expand(t, [1, 2, 2, 3, 4]) r = Reshape(e, [1, 4, 3, 4]) y = Attention(q, r, r)"""),
    "fuse-parallel-linear/three": (X, """a = MatMul(x, W4x4) b = MatMul(x, W4x4)
        c = MatMul(x, W4x4) d = Mul(a, b) y = Sub(d, c)"""),
    "fuse-parallel-linear/one_bias": ("float[2,3,2] x", """a = MatMul(x, W2x2) b = MatMul(x, W2x2)
        c = MatMul(x, W2x2) e = Add(b, W2) d = Mul(a, e) y = Sub(d, c)"""),
}
NEAR_MISSES = {
    "fuse-gelu/other_constant": (X, ERF.format(1.41)),
    "fuse-swish/other_value": (f"{X}, float[4,4] z", "g = Sigmoid(z) y = Mul(x, g)"),
    "fuse-hardsigmoid/off_centre": (X, RAMP.format(2.0)),
    "fuse-hardswish/default_alpha": (X, "g = HardSigmoid(x) y = Mul(x, g)"),
    "fuse-mish/other_value": (f"{X}, float[4,4] z", "s = Softplus(z) t = Tanh(s) y = Mul(x, t)"),
    "fuse-leaky-relu/steep": (X, "a = Mul(x, 1.5) y = Max(x, a)"),
    "fuse-softmax/dropped_axis": (X, "e = Exp(x) s = ReduceSum<keepdims=0>(e, [1]) y = Div(e, s)"),
    "fuse-log-softmax/shared": (X, "s = Softmax(x) l = Log(s) y = Mul(s, l)"),
    "fuse-layernorm/dropped_axis": (X, LAYERNORM.format(0)),
    "fuse-rmsnorm/first_axis": (X, RMSNORM.format(0)),
    "fuse-norm-affine/per_row": (X, "n = LayerNormalization(x, W4) y = Mul(n, W4x1)"),
    "fuse-norm-casts/wide_scale": (X, WIDENED.format("W4")),
    "fuse-groupnorm/other_shape": ("float[2,4,3] x", GROUPS.format([2, 3, 4])),
    "fuse-l2-normalize/epsilon": (X, "n = ReduceL2(x, [1]) m = Max(n, 0.1) y = Div(x, m)"),
    "fuse-rotary/unequal_halves": (ANGLES, ROTARY.format("f, g")),
    "fuse-rotary-heads/other_transpose": ("float[2,3,4,2] x, float[2,3,2] c",
        "t = Transpose<perm=[0,3,1,2]>(x) y = RotaryEmbedding(t, c, c)"),
    "fuse-attention/over_queries": (QKV, f"{PRODUCT} p = Softmax<axis=2>(s) y = MatMul(p, v)"),
    "fuse-attention/mild_fill": (f"{QKV}, bool[3,3] m", f"{PRODUCT} z = Where(m, s, -5.0) {WEIGH}"),
    "fuse-attention-heads/other_transpose": (TOKENS, HEADS.format("[2,0,1,3]")),
    "fuse-attention-groups/tiled": (GROUPED, REPEAT.format(1)),
    "fuse-parallel-linear/two": (X, "a = MatMul(x, W4x4) b = MatMul(x, W4x4) y = Mul(a, b)"),
}
# fmt: on


@pytest.mark.parametrize("case", MATCHES | NEAR_MISSES)
def test_only_matches_fire_and_values_stay(case):
    model = model_of(*(MATCHES | NEAR_MISSES)[case])
    graph, feeds = npuc.optimize(model), feeds_for(model)

    assert (case.partition("/")[0] in graph.applied) == (case in MATCHES)
    np.testing.assert_allclose(run(graph.to_onnx(), feeds), run(model, feeds), 1e-4, 1e-5)


def test_a_row_masked_with_the_lowest_float_keeps_its_even_weights():
    model = model_of(f"{QKV}, float[2,1,1,3] m", f"{PRODUCT} z = Add(s, m) {WEIGH}")
    graph, feeds = npuc.optimize(model), feeds_for(model)
    feeds["m"][0] = np.finfo(np.float32).min

    assert "fuse-attention" in graph.applied
    np.testing.assert_allclose(run(graph.to_onnx(), feeds), run(model, feeds), 1e-4, 1e-5)
