"""Weight-only compression, against ONNX Runtime."""

import npuc
import numpy as np
import onnx
import pytest
from builder import reference
from npuc.dialects.names import node_names
from npuc.quantizer.keep_float import KeepFloat
from npuc.quantizer.weight_only import CompressWeights, compressed_weights
from npuc.rewrites.pipeline import run_passes

TIED = """ids = ArgMax<axis=1, keepdims=0>(x) ten = Constant<value=int64{10}>() rows = Mod(ids, ten)
    [embed] e = Gather(w, rows) t = Transpose(w) [head] y = MatMul(e, t)"""
PRODUCTS = {
    "matmul": ("[head] y = MatMul(x, w)", lambda k: (k, 10), ()),
    "gemm": ("[head] y = Gemm<transB=1>(x, w)", lambda k: (10, k), ()),
    "tied": (TIED, lambda k: (10, k), ()),
    "conv": ("[head] y = Conv(x, w)", lambda k: (10, k, 1, 1), (2, 2)),
}


def compress_weights(module, bits, group_size=None, keep_float=()):
    run_passes(module, [KeepFloat(tuple(keep_float)), CompressWeights(f"W{bits}", group_size)])
    return compressed_weights(module)


def product(kind, inner, edit=lambda w: w):
    body, weight_shape, image = PRODUCTS[kind]
    rng = np.random.default_rng(0)
    x, y = [3, inner, *image], [3, 10, *image]
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float{x} x) => (float{y} y) {{ {body} }}'
    )
    weight = edit(rng.normal(size=weight_shape(inner)).astype(np.float32))
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model, {"x": rng.normal(size=x).astype(np.float32)}


@pytest.mark.parametrize("kind", PRODUCTS)
@pytest.mark.parametrize(("bits", "inner", "least_db"), [(4, 64, 18), (4, 70, 18), (8, 70, 42)])
def test_products_run_compressed_after_optimizing(kind, bits, inner, least_db):
    model, feeds = product(kind, inner)
    graph = npuc.load(model)
    ((weight, snr_db),) = compress_weights(graph.module, bits, 32).items()
    assert "head" in node_names(weight) and snr_db > least_db
    written = npuc.optimize(graph).to_onnx()
    onnx.checker.check_model(written, full_check=True)
    assert [node.op_type for node in written.graph.node].count("DequantizeLinear") == 1
    (stored,) = [t for t in written.graph.initializer if np.prod(t.dims) == 10 * inner]
    assert len(stored.raw_data) == 10 * inner * bits // 8

    exact, expected = reference(model, feeds)["y"], reference(written, feeds)["y"]
    assert 20 * np.log10(np.linalg.norm(exact) / np.linalg.norm(expected - exact)) > least_db
    program = npuc.compile(written, threads=1)
    np.testing.assert_allclose(program.run(feeds)["y"], expected, rtol=1e-4, atol=1e-4)
    assert "npu.compressed_matmul" in [step.op for step in program.plan]


@pytest.mark.parametrize(
    ("bits", "inner", "size"), [(4, 64, 32), (8, 576, 64), (4, 70, 35), (4, 67, 67), (8, 6, 6)]
)
def test_default_groups_divide_the_axis(bits, inner, size):
    (weight,) = compress_weights(npuc.load(product("matmul", inner)[0]).module, bits)
    assert weight.block_size == size


def test_a_tied_weight_stays_float_if_any_reader_does():
    graph = npuc.load(product("tied", 64)[0])
    assert compress_weights(graph.module, 4, keep_float=["embed"]) == {}
    assert "quant.dequantize" not in str(graph.module)


def test_zero_weights_stay_zero():
    model, feeds = product("matmul", 64, np.zeros_like)
    graph = npuc.load(model)
    assert len(compress_weights(graph.module, 4)) == 1
    assert not reference(graph.to_onnx(), feeds)["y"].any()


def test_bad_requests_name_their_cause():
    module = npuc.load(product("matmul", 64, lambda w: w * np.float32("nan"))[0]).module
    with pytest.raises(npuc.Error, match=r"'head'.*NaN"):
        compress_weights(module, 4)
    with pytest.raises(npuc.Error, match="did you mean 'head'"):
        compress_weights(module, 4, keep_float=["haed"])
    with pytest.raises(npuc.Error, match="group size"):
        compress_weights(module, 4, 0)
