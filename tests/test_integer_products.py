"""Products and pools that take some rearranging before they run in int8."""

import npuc
import pytest
from builder import assert_matches, reference
from kernel_checks import check
from npu_cases import Quantized, model_of


def product_step(plan):
    (step,) = (step for step in plan if step.op in ("npu.conv", "npu.matmul"))
    return step


def test_the_factors_of_a_gemm_join_its_scale_and_bias():
    g = Quantized()
    y = g.Gemm(g.x(3, 8), g.w(8, 5, axis=1), g.normal(5), alpha=-0.5, beta=2.0)
    assert product_step(check(g, y)).precision == "int8"


@pytest.mark.parametrize("bounds", [(-2.0, 2.0), (0.7, 3.0)])
@pytest.mark.parametrize(
    "product",
    [
        lambda g, x: g.conv(x, 4, 3, 3, 3, pads=[1, 0, 2, 1]),
        lambda g, x: g.MatMul(x, g.w(6, 5, axis=1)),
    ],
)
def test_a_fake_quantize_needs_no_level_at_zero(product, bounds):
    g = Quantized()
    x = g.FakeQuantize(g.input(2, 3, 5, 6), *bounds * 2, levels=256, domain="org.openvinotoolkit")
    model = g.unchecked_model(product(g, x))
    literal = npuc.compile(model, engine="numpy", disable=["quant-fakequantize-to-qdq"])
    program = npuc.compile(model, engine="numpy")
    assert_matches(program.run(g.feeds), literal.run(g.feeds))
    assert product_step(program.plan).precision == "int8"


def test_a_global_max_pool_stays_on_a_generic_npu():
    model, feeds = model_of("global_max_pool")
    program = npuc.compile(model, target="npu", engine="numpy")
    assert_matches(program.run(feeds), reference(model, feeds))
    assert [step.device for step in program.plan if step.op == "npu.reduce"] == ["npu"]
