"""An activation straight after a product, which a real NPU has to look up with 8 bits."""

import npuc
import numpy as np
import pytest
from builder import reference
from npu_cases import Quantized

ACTIVATIONS = {
    "long_tails": (lambda g, y: g.Softsign(y), 1 / 128, 0),
    "faint_slope": (lambda g, y: g.LeakyRelu(y, alpha=0.01), 0.02, -20),
    "narrow_result": (lambda g, y: g.Mul(y, g.Sigmoid(y)), 0.004, -50),
}


def compiled(activation, scale, zero):
    g = Quantized()
    model = g.model(g.q(activation(g, g.conv(g.x(1, 8, 12, 12), 8, 8, 3, 3)), scale, zero))
    program = npuc.compile(model, target="ethos-u55", engine="numpy")
    (got,), (want,) = program.run(g.feeds).values(), reference(model, g.feeds).values()
    edges = [step for step in program.plan if (step.device, step.op) == ("cpu", "npu.elementwise")]
    return np.rint(np.abs(got - want) / scale).max(), {n for step in edges for n in step.nodes}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_tables_miss_by_two_codes_at_most(name):
    error, on_cpu = compiled(*ACTIVATIONS[name])
    assert error <= 2
    assert all("uantizeLinear" in node for node in on_cpu)


def test_a_jump_that_no_table_can_place_stays_on_the_cpu():
    _, on_cpu = compiled(lambda g, y: g.Floor(y), 0.05, 0)
    assert any(node.startswith("Floor") for node in on_cpu)
