"""Every op's multiply-adds, in the model and once it is lowered."""

import json

import npuc
import onnx
import pytest
from builder import Builder
from npuc.api.compiler import context_for
from npuc.api.report import survey
from npuc.dialects.function import main_function
from npuc.lowering.cost_model.multiply_adds import multiply_adds
from npuc.tools.cli import main

SCAN = """Scan<num_scan_inputs = 1, body = b (float[1,4] h, float[1,4] x) => (float[1,4] n) {
    s = Add(h, x) n = MatMul(s, c) }>(a, b)"""
LOOP = """Loop<body = b (int64 i, bool go, float[1,4] h) => (bool go, float[1,4] n) {
    n = MatMul(h, b) }>(%s, "", a)"""
IF = """If<then_branch = t () => (float[1,4] p) { p = MatMul(a, b) },
    else_branch = e () => (float[1,4] q) { q = Relu(a) }>(flag)"""
PRODUCTS = [
    ("Gemm<transA = 1>(a, b)", ["5,2", "5,3"], 2 * 5 * 3),
    ("MatMul(a, b)", ["7,1,2,5", "4,5,3"], 7 * 4 * 2 * 5 * 3),
    ("ConvTranspose<group = 2, strides = [2]>(a, b)", ["1,4,9", "4,3,2"], 4 * 9 * 3 * 2),
    ("RNN<hidden_size = 4>(a, b, c)", ["7,2,5", "1,4,5", "1,4,4"], 14 * 4 * 9),
    ("GRU<hidden_size = 4>(a, b, c)", ["7,2,5", "1,12,5", "1,12,4"], 14 * 12 * 9),
    (
        'LSTM<hidden_size = 4, direction = "bidirectional">(a, b, c)',
        ["7,2,5", "2,16,5", "2,16,4"],
        2 * 14 * 16 * 9,
    ),
    ('Einsum<equation = "...ij,...kj->...ik">(a, b)', ["6,2,5", "6,3,5"], 6 * 2 * 5 * 3),
    ("Attention(a, b, c)", ["1,4,3,8", "1,2,5,8", "1,2,5,6"], 4 * 3 * 5 * (8 + 6)),
    ("com.microsoft.FusedMatMul<transB = 1>(a, b)", ["2,5", "3,5"], 2 * 5 * 3),
    ("Softmax(a)", ["2,5"], 0),
]
OTHERS = [
    ('Einsum<equation = "ij,jk,kl->il">(a, b, c)', ["2,3", "3,5", "5,7"], 2 * 3 * 5 + 2 * 5 * 7),
    ('Einsum<equation = "ii">(a)', ["3,3"], 0),
    (SCAN, ["1,4", "9,1,4", "4,4"], 9 * 16),
    (LOOP % "three", ["1,4", "4,4"], 3 * 16),
    (LOOP % "count", ["1,4", "4,4"], None),
    (IF, ["1,4", "4,4"], 16),
    ("MatMul(a, b)", ["N,5", "5,3"], None),
    ("Relu(a)", ["N,5"], 0),
]


def model_of(node, shapes):
    inputs = ", ".join(f"float[{dims}] {name}" for name, dims in zip("abc", shapes, strict=False))
    model = onnx.parser.parse_model(
        f"""<ir_version: 11, opset_import: ["": 23, "com.microsoft": 1]>
        g ({inputs}, bool flag, int64 count) => (float[] y) <int64 three = {{3}}>
        {{ y = {node} }}"""
    )
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


@pytest.mark.parametrize(("node", "shapes", "expected"), PRODUCTS + OTHERS)
def test_an_op_counts_by_its_definition(node, shapes, expected):
    function = main_function(npuc.load(model_of(node, shapes)).module)
    assert multiply_adds(*function.body.ops) == expected


@pytest.mark.parametrize(("node", "shapes", "expected"), PRODUCTS)
def test_lowering_keeps_the_count(node, shapes, expected):
    layers = survey(npuc.load(model_of(node, shapes)), context_for("cpu", ())).layers
    assert sum(layer.multiply_adds for layer in layers) == expected


@pytest.mark.parametrize("disable", [(), ("winograd", "igemm", "gemm")])
def test_multiply_adds_do_not_depend_on_the_route(disable):
    g = Builder()
    y = g.Conv(g.input(1, 32, 16, 16), g.normal(32, 32, 3, 3), pads=[1] * 4)
    y = g.ConvTranspose(y, g.normal(32, 3, 2, 2), strides=[2, 2], group=2)
    layers = survey(npuc.load(g.model(y)), context_for("cpu", disable)).layers
    counts = [layer.multiply_adds for layer in layers if layer.multiply_adds]
    assert counts == [256 * 32 * 32 * 9, 256 * 32 * 3 * 4]


@pytest.mark.parametrize(("flags", "expected"), [([], None), (["--shape", "x0=2x64"], 2 * 64 * 8)])
def test_info_counts_a_compressed_product(flags, expected, tmp_path, capsys):
    g = Builder()
    model = g.model(g.MatMul(g.input(2, 64, declared=["N", 64]), g.normal(64, 8)))
    npuc.quantize(model, scheme="W4").save(tmp_path / "m.onnx")
    assert main(["info", str(tmp_path / "m.onnx"), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["size"][0]["macs"] == expected
