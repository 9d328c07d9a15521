"""Graphs fitted to a target, with the whole library active, compute what ONNX Runtime does."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.function import main_function
from npuc.dialects.modules import is_inner, module_of, scale_sources
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.example_targets import lacking, limited
from npuc.rewrites.library import RULES
from npuc.targets.files import load_target

cases = pytest.mark.parametrize


def fitted(g, outputs, rule, gone=None, target=None):
    """Optimize for a target that needs `rule`, which must leave no node of type `gone`."""
    model = g.model(*([outputs] if isinstance(outputs, str) else outputs))
    graph = npuc.optimize(model, target=target or RULES[rule].target)
    assert graph.applied.get(rule)
    result = graph.to_onnx()
    assert gone not in {node.op_type for node in result.graph.node}
    assert_matches(reference(result, g.feeds), reference(model, g.feeds))
    return graph


@cases("dynamic", [False, True])
@cases(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abcd,cde->eab", [(2, 3, 4, 5), (4, 5, 6)]),
        ("...ij,...jk", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("bc,ab", [(2, 3), (4, 2)]),
        ("i,i->", [(4,), (4,)]),
        ("i,j->ji", [(3,), (4,)]),
        ("ij,j", [(3, 4), (4,)]),
        ("ijk->ki", [(2, 3, 4)]),
        ("ijx,jk,kl->li", [(2, 3, 2), (3, 4), (4, 5)]),
    ],
)
def test_einsum(equation, shapes, dynamic):
    g = Builder()
    inputs = [
        g.input(*s, declared=[f"d{n}" if dynamic and n > 1 else n for n in s]) for s in shapes
    ]
    fitted(g, g.Einsum(*inputs, equation=equation), "replace-einsum", "Einsum", "cpu")


@cases(
    "options",
    [
        {"strides": [2, 2], "pads": [1, 1, 1, 1], "output_padding": [1, 0]},
        {"strides": [4, 1], "pads": [3, 0, 0, 3]},
        {"strides": [2, 3], "dilations": [2, 1], "group": 2},
        {"strides": [2, 2], "auto_pad": "SAME_UPPER", "group": 4},
    ],
)
def test_convtranspose(options):
    g = Builder()
    x = g.input(2, 4, 5, 4, declared=["N", 4, 5, 4])
    y = g.ConvTranspose(x, g.normal(4, 3, 3, 2), g.normal(3 * options.get("group", 1)), **options)
    fitted(g, y, "decompose-convtranspose", "ConvTranspose")


@cases(
    ("kind", "options"),
    [
        ("MaxPool", {"kernel_shape": [7, 4], "pads": [6, 1, 3, 3], "strides": [2, 3]}),
        ("MaxPool", {"kernel_shape": [5, 5], "strides": [2, 2], "ceil_mode": 1}),
        ("AveragePool", {"kernel_shape": [12, 6], "strides": [1, 3]}),
    ],
)
def test_large_pool(kind, options):
    g = Builder()
    target = RULES["decompose-large-pool"].target.without(nn.Conv)
    y = getattr(g, kind)(g.input(1, 2, 12, 12), **options)
    fitted(g, y, "decompose-large-pool", target=target)


@cases("direction", ["forward", "reverse", "bidirectional"])
@cases(
    ("kind", "gates", "options"),
    [("RNN", 1, {}), ("GRU", 3, {}), ("GRU", 3, {"linear_before_reset": 1}), ("LSTM", 4, {})],
)
def test_recurrent(kind, gates, options, direction):
    g, d, states = Builder(), 1 + (direction == "bidirectional"), 1 + (kind == "LSTM")
    weights = g.normal(d, gates * 4, 5), g.normal(d, gates * 4, 4), g.normal(d, gates * 8)
    operands = g.input(3, 2, 5), *weights, "", *(g.input(d, 2, 4) for _ in range(states))
    y = getattr(g, kind)(
        *operands, hidden_size=4, direction=direction, outputs=1 + states, **options
    )
    fitted(g, y, "decompose-recurrent", kind)


@cases(
    ("kind", "options"),
    [
        ("RNN", {"activations": ["Relu", "Softsign"], "clip": 0.7}),
        ("RNN", {"activations": ["Elu", "Softplus"], "activation_alpha": [0.4]}),
        ("GRU", {"linear_before_reset": 1, "layout": 1}),
        ("GRU", {"activations": ["HardSigmoid", "Affine", "ScaledTanh", "LeakyRelu"]}),
        ("LSTM", {"input_forget": 1, "clip": 0.9}),
        ("LSTM", {"layout": 1}),
    ],
)
@cases("from_rest", [False, True])
def test_recurrent_options_at_any_batch(kind, options, from_rest):
    """ONNX Runtime lacks layout 1, so the layer's own meaning is the reference."""
    g, gates, states = Builder(), {"RNN": 1, "GRU": 3, "LSTM": 4}[kind], 1 + (kind == "LSTM")

    def batched(length, width):
        if options.get("layout"):
            return g.input(5, length, width, declared=["N", length, width])
        return g.input(length, 5, width, declared=[length, "N", width])

    operands = [batched(3, 6), *(g.normal(2, gates * 4, n) for n in (6, 4)), g.normal(2, gates * 8)]
    operands += ["", *("" if from_rest else batched(2, 4) for _ in range(states))]
    operands += [g.normal(2, 12)] if kind == "LSTM" else []
    y = getattr(g, kind)(
        *operands, hidden_size=4, direction="bidirectional", outputs=1 + states, **options
    )
    model = g.unchecked_model(*y)
    unrolled = npuc.optimize(model, target="npu").to_onnx()
    assert kind not in {node.op_type for node in unrolled.graph.node}
    layer = main_function(npuc.load(model).module)
    expected = evaluate_function(layer, list(g.feeds.values()))
    for ours, theirs in zip(reference(unrolled, g.feeds).values(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@cases(
    "bounds",
    [([1], [3], [1]), ([1, 0], [9, 5], [2, 3], [2, 3]), ([3, 2], [0, 3], [1, 2], [-2, 1])],
)
def test_slice_as_conv(bounds):
    g = Builder()
    fitted(g, g.Slice(g.input(2, 4, 6, 7), *bounds), "replace-slice-with-conv", "Slice")


def test_gemm_with_a_bias_stays_decomposed():
    g = Builder()
    y = g.Gemm(g.input(3, 4), g.normal(5, 4), g.normal(5), transB=1)
    fitted(g, y, "decompose-gemm", "Gemm")


def test_linear_as_conv_with_a_symbolic_batch():
    g = Builder()
    y = g.MatMul(g.input(2, 3, 4, declared=["N", 3, 4]), g.normal(4, 5))
    fitted(g, y, "replace-linear-with-conv", "MatMul")


@cases("kind", ["Conv", "Gemm"])
def test_oversize_op(kind):
    g, target = Builder(), limited(nn.Conv, nn.Gemm, nn.MatMul, channels=4)
    if kind == "Conv":
        y = g.Conv(g.input(1, 9, 5, 5), g.normal(7, 9, 3, 3), g.normal(7))
    else:
        y = g.Gemm(g.input(2, 9), g.normal(9, 7), g.normal(7))
    graph = fitted(g, y, "decompose-oversize-op", target=target)
    assert not any(target.refusal(op) for op in graph.module.walk() if isinstance(op, nn.NN))


@cases("coordinates", ["half_pixel", "pytorch_half_pixel"])
def test_resize(coordinates):
    g = Builder()
    x, scales = g.input(1, 2, 3, 1), np.float32([1, 1, 8, 4])
    fitted(
        g, g.Resize(x, "", scales, coordinate_transformation_mode=coordinates), "decompose-resize"
    )


@cases("kind", ["MaxPool", "AveragePool"])
def test_ceil_mode_as_padding(kind):
    g, target = Builder(), limited(nn.MaxPool, nn.AveragePool, implicit_padding=0)
    y = getattr(g, kind)(g.input(1, 2, 6, 7), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    fitted(g, y, "replace-auto-pad", target=target)


def test_one_dimensional_grouped_conv():
    g = Builder()
    y = g.Conv(g.input(1, 4, 9), g.normal(6, 2, 3), g.normal(6), group=2, pads=[1, 2])
    fitted(g, y, "decompose-group-conv")


def test_sliced_slopes_before_a_concat():
    g = Builder()
    x = g.input(1, 2, 4, 4)
    branches = g.Conv(x, g.normal(3, 2, 1, 1)), g.Conv(x, g.normal(2, 2, 3, 3), pads=[1] * 4)
    y = g.PRelu(g.Concat(*branches, axis=1), g.normal(5, 1, 1))
    fitted(g, y, "layout-activation-before-concat")


def test_grouped_causal_attention():
    g = Builder(opset=23)
    y = g.Attention(g.input(1, 4, 3, 8), g.input(1, 2, 3, 8), g.input(1, 2, 3, 8), is_causal=1)
    fitted(g, y, "decompose-attention", "Softmax")


@cases("exponent", [-2.0, -1.0, 0.5, 3.0])
def test_pow(exponent):
    g = Builder()
    fitted(g, g.Pow(g.input(value=g.positive(5)), exponent), "replace-pow", "Pow")


def modules(graph):
    found = {module.members[-1]: module for op in graph.module.walk() if (module := module_of(op))}
    return [(module.kind, [op.name for op in module.members]) for module in found.values()]


def test_modules_do_not_overlap_and_are_marked_afresh(tmp_path):
    g = Builder()
    x = g.input(1, 2, 4, 4)
    y = g.Conv(x, g.normal(2, 2, 1, 1))
    y = g.Relu(g.Add(g.Mul(y, g.Sigmoid(y)), x))
    y = g.MaxPool(y, kernel_shape=[2, 2])
    target = load_target("npu").without(nn.Swish)
    graph = fitted(g, y, "combine-gated-activation", target=target)
    expected = [
        ("gated-activation", ["nn.conv", "nn.sigmoid", "nn.mul"]),
        ("elementwise-activation", ["nn.add", "nn.relu"]),
    ]
    assert modules(graph) == expected
    ops = [op for op in graph.module.walk() if isinstance(op, nn.NN)]
    assert [op.name for op in ops if is_inner(op.out)] == ["nn.conv", "nn.sigmoid", "nn.add"]
    assert [op.name for op in ops if scale_sources(op)] == ["nn.max_pool"]

    graph.save(tmp_path / "marked.mlir")
    assert modules(npuc.load(tmp_path / "marked.mlir")) == expected
    assert modules(npuc.optimize(graph, target=target)) == expected
    assert modules(npuc.optimize(graph, target="cpu")) == []


def test_a_decomposed_layernorm_is_one_module():
    g = Builder()
    y = g.LayerNormalization(g.input(3, 8), g.normal(8), g.normal(8))
    graph = fitted(
        g, y, "decompose-layernorm", "LayerNormalization", lacking(nn.LayerNorm, nn.RMSNorm)
    )
    ((kind, members),) = modules(graph)
    assert (kind, len(members)) == ("norm-formula", len(graph.to_onnx().graph.node))
