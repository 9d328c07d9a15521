"""Every spelling of quantization computes what ONNX Runtime does, and exports as it came."""

from functools import partial

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from onnx.reference import ReferenceEvaluator

U8, I8 = np.uint8, np.int8
MICROSOFT = {"domain": "com.microsoft"}
OUT = (0.05, U8(120))


def codes(g, *shape):
    """An input of codes, with a scale and a zero point."""
    return g.input(value=g.ints(shape, 0, 256, U8)), 0.02, U8(125)


def weights(g, *shape, channels):
    return g.ints(shape, 0, 256, U8), g.positive(channels) / 300, np.full(channels, 128, U8)


def nbits(g, bits=4, zero="none", k=70, flat=False, shuffled=False, bias=False):
    blocks = -(-k // 32)
    zero_points = {
        "none": None,
        "packed": g.ints((5, -(-blocks * bits // 8)), 0, 256, U8),
        "float": g.positive(5, blocks) * 2,
    }[zero]
    parameters = [g.positive(5, blocks), zero_points]
    return g.MatMulNBits(
        g.input(2, 3, k),
        g.ints((5, blocks, 4 * bits), 0, 256, U8),
        *("" if p is None else p.ravel() if flat else p for p in parameters),
        g.rng.permutation(np.arange(k, dtype=np.int32) // 32) if shuffled else "",
        g.normal(5) if bias else "",
        **{"K": k, "N": 5, "bits": bits, "block_size": 32, "accuracy_level": 1, **MICROSOFT},
    )


def qgemm(g, *output):
    a, b, c = codes(g, 3, 8), weights(g, 5, 8, channels=5), g.ints(5, -9000, 9000, np.int32)
    return g.QGemm(*a, *b, c, *output, alpha=0.5, transB=1, **MICROSOFT)


def integer_to_float(g):
    (a, a_scale, a_zero), (b, b_scale, b_zero) = codes(g, 3, 8), weights(g, 8, 5, channels=5)
    return g.MatMulIntegerToFloat(a, b, a_scale, b_scale, a_zero, b_zero, g.normal(5), **MICROSOFT)


CASES = {
    "conv": lambda g: g.QLinearConv(
        *codes(g, 1, 4, 6, 6),
        *weights(g, 6, 2, 3, 3, channels=6),
        *OUT,
        g.ints(6, -9000, 9000, np.int32),
        pads=[1] * 4,
        group=2,
    ),
    "conv_integer": lambda g: g.ConvInteger(
        codes(g, 1, 4, 6, 6)[0], g.ints((6, 4, 3, 3), 0, 256, U8), U8(9), U8(200), pads=[1] * 4
    ),
    "matmul": lambda g: g.QLinearMatMul(*codes(g, 2, 3, 8), *weights(g, 8, 5, channels=5), *OUT),
    "matmul_integer": lambda g: g.MatMulInteger(
        codes(g, 3, 900)[0], g.ints((900, 5), 200, 256, U8), "", g.ints(5, 0, 9, U8)
    ),
    "gemm": lambda g: qgemm(g, *OUT),
    "gemm_to_float": qgemm,
    "integer_to_float": integer_to_float,
    "dynamic": lambda g: g.DynamicQuantizeMatMul(
        g.input(3, 8), *weights(g, 8, 5, channels=5), g.normal(5), **MICROSOFT
    ),
    "add": lambda g: g.QLinearAdd(*codes(g, 3, 40), *codes(g, 40), *OUT, **MICROSOFT),
    "mul": lambda g: g.QLinearMul(*codes(g, 3, 40), *codes(g, 40), 0.05, **MICROSOFT),
    "sigmoid": lambda g: g.QLinearSigmoid(*codes(g, 99), 1 / 256, U8(0), **MICROSOFT),
    "leaky_relu": lambda g: g.QLinearLeakyRelu(*codes(g, 99), *OUT, alpha=0.3, **MICROSOFT),
    "softmax": lambda g: g.QLinearSoftmax(
        *codes(g, 4, 5, 6), 1 / 256, U8(0), axis=1, opset=13, **MICROSOFT
    ),
    "old_softmax": lambda g: g.QLinearSoftmax(
        *codes(g, 4, 5, 6), 1 / 256, U8(0), axis=1, opset=11, **MICROSOFT
    ),
    "pool": lambda g: g.QLinearAveragePool(
        *codes(g, 1, 6, 7, 4), 0.013, U8(99), kernel_shape=[3, 3], channels_last=1, **MICROSOFT
    ),
    "global_pool": lambda g: g.QLinearGlobalAveragePool(*codes(g, 2, 9, 3, 3), *OUT, **MICROSOFT),
    "concat": lambda g: g.QLinearConcat(
        *OUT, *codes(g, 2, 9), *codes(g, 2, 4), axis=1, **MICROSOFT
    ),
    "where": lambda g: g.QLinearWhere(
        g.normal(40) > 0, *codes(g, 40), *codes(g, 40), *OUT, **MICROSOFT
    ),
    "contrib_quantize": lambda g: g.QuantizeLinear(g.input(40), 1e-3, np.int16(7), **MICROSOFT),
    "contrib_dequantize": lambda g: g.DequantizeLinear(*codes(g, 40), **MICROSOFT),
    **{
        f"nbits_{bits}_{zero}": partial(nbits, bits=bits, zero=zero)
        for bits in (2, 4, 8)
        for zero in ("none", "packed")
    },
    "nbits_flat": partial(nbits, zero="packed", flat=True, bias=True),
    "nbits_float": partial(nbits, zero="float", k=64),
    "nbits_float_ragged": partial(nbits, zero="float"),
    "nbits_shuffled": partial(nbits, shuffled=True, k=64),
}


def built(name):
    g = Builder()
    return g.model(CASES[name](g)), g.feeds


def assert_same_but_for_ties(got, want):
    """Runtimes round a product of scales differently, which can move a code that is on a tie."""
    ((got,), (want,)) = got.values(), want.values()
    if want.dtype != U8:
        return assert_matches(got, want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    errors = np.abs(got.astype(int) - want)
    assert errors.max() <= 1 and errors.mean() <= 0.02


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("name", CASES)
def test_runs(name, engine):
    model, feeds = built(name)
    program = npuc.compile(model, engine=engine)
    assert_same_but_for_ties(program.run(feeds), reference(model, feeds))
    assert all(step.engine != "reference" for step in program.plan)


@pytest.mark.parametrize("name", CASES)
def test_exports_as_it_came(name):
    model, feeds = built(name)
    exported = npuc.optimize(model).to_onnx()
    onnx.checker.check_model(exported, full_check=True)
    ((node,), (original,)) = exported.graph.node, model.graph.node
    assert (node.domain, node.op_type) == (original.domain, original.op_type)
    np.testing.assert_equal(reference(exported, feeds), reference(model, feeds))


@pytest.mark.parametrize("name", ["conv", "gemm", "nbits_2_packed", "nbits_4_none", "nbits_float"])
def test_the_one_form_exports(name):
    model, feeds = built(name)
    graph = npuc.optimize(model, target="cpu")
    assert graph.applied["quant-import-qoperator"] == 1
    exported = graph.to_onnx()
    onnx.checker.check_model(exported, full_check=True)
    assert_same_but_for_ties(reference(exported, feeds), reference(model, feeds))


def test_empty_weights_leave_the_bias():
    g = Builder()
    bias, empty = g.normal(5), np.zeros((5, 0, 16), U8)
    attributes = {"K": 32, "N": 5, "block_size": 32, **MICROSOFT}
    y = g.MatMulNBits(g.input(2, 32), empty, g.positive(5, 1), "", "", bias, **attributes)
    got = npuc.compile(g.unchecked_model(y), engine="numpy").run(g.feeds)[y]
    assert_matches(got, np.tile(bias, (2, 1)))


def test_prepacked_weights_are_refused():
    model, _ = built("nbits_4_none")
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("weight_prepacked", 1))
    with pytest.raises(npuc.Error, match=r"MatMulNBits_0.*prepacked"):
        npuc.load(model)


def fake_quantized(x, bounds, levels):
    g = Builder()
    x = g.input(value=np.float32(x))
    y = g.FakeQuantize(x, *map(np.float32, bounds), levels=levels, domain="org.openvinotoolkit")
    return g.unchecked_model(y), g.feeds


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(
    ("x", "bounds", "levels", "want"),
    [
        ([0.5, 1.5, 2.5, -200, 200], (-127, 128, -127, 128), 256, [1, 1, 3, -127, 128]),
        ([0, 1, 2], (1, 1, -5, 5), 2, [-5, -5, 5]),
        ([-1, 1, 3, 5], (4, 0, 0, 8), 5, [0, 6, 2, 8]),
    ],
)
def test_fake_quantize(x, bounds, levels, want, engine):
    model, feeds = fake_quantized(x, bounds, levels)
    exported = npuc.optimize(model).to_onnx()
    assert [node.op_type for node in exported.graph.node] == ["FakeQuantize"]
    program = npuc.compile(exported, engine=engine, disable=["quant-fakequantize-to-qdq"])
    assert_matches(list(program.run(feeds).values()), [np.float32(want)])


@pytest.mark.parametrize(
    ("bounds", "levels", "opens"),
    [
        ((-0.4, 9.8, -0.4, 9.8), 256, True),
        ((-1, 1, -3, 3), 255, True),
        (([[-1], [-2]], [[1], [2]], [[-1], [-2]], [[1], [2]]), 15, True),
        ((0, 2, 0, 2), 1024, True),
        ((-1, 1, -1, 1), 256, True),
        (([[-1], [-2]], [[1], [2]], [[-1], [-2]], [[1], [2]]), 256, False),
        ((1, -1, -1, 1), 255, False),
    ],
)
def test_fake_quantize_as_a_pair(bounds, levels, opens):
    model, feeds = fake_quantized(Builder().normal(2, 50) * 3, bounds, levels)
    graph = npuc.optimize(model, target="cpu")
    assert ("quant-fakequantize-to-qdq" in graph.applied) == opens
    literal = npuc.compile(model, engine="numpy", disable=["quant-fakequantize-to-qdq"])
    assert_matches(npuc.compile(graph, engine="numpy").run(feeds), literal.run(feeds))


GGUF_BYTES = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Random scales may overflow.
@pytest.mark.parametrize(("name", "size"), [*GGUF_BYTES.items(), ("iq4_nl", 18), ("mxfp4", 17)])
def test_gguf_blocks(name, size):
    g = Builder(opset=29)
    x = g.input(value=g.ints(600 * size, 0, 256, U8))
    model = g.unchecked_model(g.DequantizePacked(x, format=f"gguf:{name}", shape=[300, 64]))
    program = npuc.compile(model, engine="numpy")
    got = list(program.run(g.feeds).values())
    np.testing.assert_equal(got, ReferenceEvaluator(model).run(None, g.feeds))
    assert all(step.engine != "reference" for step in program.plan)


def test_equal_integer_products_are_merged():
    g = Builder()
    x = g.input(value=g.ints((2, 3), 0, 9, np.uint8))
    weights = g.ints((3, 4), 0, 9, np.uint8)
    model = g.model(g.Add(g.MatMulInteger(x, weights), g.MatMulInteger(x, weights)))
    written = npuc.optimize(model).to_onnx()
    assert [node.op_type for node in written.graph.node].count("MatMulInteger") == 1
    assert_matches(reference(written, g.feeds), reference(model, g.feeds))
