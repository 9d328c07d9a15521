"""Rules on quantized graphs leave every code as ONNX Runtime computes it without them."""

import npuc
import numpy as np
import pytest
from builder import Builder, reference

U8, I8, I16 = np.uint8, np.int8, np.int16


def pair(g, x, *parameters):
    return g.DequantizeLinear(g.QuantizeLinear(x, *parameters), *parameters)


def twice(first, second):
    return lambda g, x: pair(g, pair(g, x, *first), *second)


def moved(g, x):
    rows = g.Gather(g.Transpose(pair(g, x, 0.03, U8(7))), [3, 0], axis=1)
    return pair(g, g.Reshape(rows, [-1]), 0.03, U8(7))


def shifted(g, x):
    return g.Add(pair(g, x, 0.25, I8(3)), 1.5)


CASES = {
    "equal": ("quant-cancel-pair", twice((0.03, I8(5)), (0.03, I8(5)))),
    "wide_first": ("quant-merge-requantize", twice((0.03, I16(5)), (0.03, U8(9)))),
    "wide_last": ("quant-merge-requantize", twice((0.03, U8(9)), (0.03, I16(5)))),
    "other_sign": ("quant-merge-requantize", twice((0.03, U8(130)), (0.03, I8(2)))),
    "fine_first": (None, twice((0.01, I16(0)), (0.02, I8(0)))),
    "moved": ("quant-propagate", moved),
    "relu": ("quant-absorb-clamp", lambda g, x: pair(g, g.Relu(x), 0.03, U8(0))),
    "relu6": ("quant-absorb-clamp", lambda g, x: pair(g, g.Clip(x, 0.0, 6.0), 6 / 255, U8(0))),
    "tight_clip": (None, lambda g, x: pair(g, g.Clip(x, 0.0, 6.0), 6 / 254, U8(0))),
    "weight": ("quant-fold-weights", lambda g, x: g.Mul(x, pair(g, g.normal(200), 0.01, I8(0)))),
    "shift_stays": (None, shifted),
}


def assert_fires(name, build, target):
    g = Builder(opset=21)
    x = np.linspace(-9, 9, 1800, dtype=np.float32).reshape(9, 200)
    model = g.model(build(g, g.input(value=x)))
    graph = npuc.optimize(model, target=target)
    fired = {rule for rule in graph.applied if rule.startswith("quant-")}
    assert name in fired if name else not fired
    np.testing.assert_equal(reference(graph.to_onnx(), g.feeds), reference(model, g.feeds))


@pytest.mark.parametrize("case", CASES)
def test_portable_rules_are_exact(case):
    assert_fires(*CASES[case], target="onnx")


def test_an_integer_target_folds_a_shift():
    assert_fires("quant-fold-affine", shifted, target="npu")


def test_a_signed_target_gets_signed_codes(tmp_path):
    target = tmp_path / "signed.yaml"
    target.write_text("version: 1\nname: signed\nunits: {core: {ops: [Conv], types: [int8]}}\n")
    assert_fires("quant-switch-signedness", lambda g, x: pair(g, x, 0.03, U8(9)), str(target))
