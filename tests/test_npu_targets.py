"""Simulating the real NPU targets: what runs on them, how exactly, and why the rest does not."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npu_cases import BEYOND_THE_U55, CASES, Quantized, model_of
from npuc.api.build_npu import partitioned
from npuc.targets.files import load_target
from npuc.targets.routes import refusal


def stored_step(model, output):
    """The scale of the codes that `output` is dequantized from."""
    (node,) = (node for node in model.graph.node if output in node.output)
    (scale,) = (tensor for tensor in model.graph.initializer if tensor.name == node.input[1])
    return np.frombuffer(scale.raw_data, np.float32).item()


def cpu_kernels(program):
    """Those that do more than move data, or convert it at the model's edges."""
    return [
        step
        for step in program.plan
        if step.device == "cpu" and step.op not in ("npu.elementwise", "nn.transpose", "nn.reshape")
    ]


@pytest.mark.parametrize("name", CASES)
def test_the_engines_agree_exactly_and_follow_onnx_runtime(name):
    model, feeds = model_of(name, np.uint8 if len(name) % 2 else np.int8)
    programs = [npuc.compile(model, target="ethos-u55", engine=e) for e in ("numpy", "native")]
    interpreted, native = (program.run(feeds) for program in programs)
    assert_matches(native, interpreted, rtol=0, atol=0)
    assert any(step.device == "npu" for step in programs[0].plan)
    assert cpu_kernels(programs[0]) == []
    for output, want in reference(model, feeds).items():
        if output.startswith("Dequantize"):
            # Ties round differently, and a later layer may magnify one such step.
            steps = np.rint(np.abs(interpreted[output] - want) / stored_step(model, output))
            assert steps.max() <= 2 and steps.mean() < 0.2
        else:
            assert_matches(interpreted[output], want, atol=1e-3)


@pytest.mark.parametrize("target", ["ethos-u55", "ethos-u85", "neutron"])
def test_quantizing_fits_a_float_model_to_the_target(target):
    g = Builder()
    y = g.Conv(g.input(1, 4, 21, 21), g.normal(8, 2, 5, 5) / 7, group=2)
    y = g.Conv(g.Relu(y), g.normal(8, 8, 5, 5) / 14, strides=[4, 4], pads=[2] * 4)
    y = g.LayerNormalization(g.Reshape(y, [8, 25]), g.positive(25), g.normal(25))
    model = g.model(g.Softmax(y))
    program = npuc.compile(npuc.quantize(model, [g.feeds], target=target), target=target)
    assert_matches(program.run(g.feeds), reference(model, g.feeds), rtol=0, atol=0.03)
    assert cpu_kernels(program) == []


@pytest.mark.parametrize(
    ("shape", "weights", "attributes", "limit"),
    [
        ((1, 2, 70, 3), (2, 2, 65, 1), {}, "kernel_height at most 64, not 65"),
        ((1, 2, 20, 20), (2, 2, 3, 3), {"strides": [7, 7]}, "stride at most 3, not 7"),
    ],
)
def test_a_limit_of_the_u55_is_named_and_the_u85_lacks_it(shape, weights, attributes, limit):
    g = Quantized()
    model = g.model(g.q(g.conv(g.x(*shape), *weights, **attributes)))
    (conv,) = cpu_kernels(npuc.compile(model, target="ethos-u55", engine="numpy"))
    assert f"the conv unit of target ethos-u55 takes {limit}" in conv.reason
    assert cpu_kernels(npuc.compile(model, target="ethos-u85", engine="numpy")) == []


def test_a_cubic_resize_names_the_limit():
    g = Quantized()
    model = g.model(g.q(g.Resize(g.x(1, 2, 4, 4), "", [1.0, 1.0, 2.0, 2.0], mode="cubic")))
    program = npuc.compile(model, target="ethos-u55", engine="numpy")
    limit = "the resize unit of target ethos-u55 takes interpolation_degree at most 1, not 3"
    assert {step.reason for step in cpu_kernels(program)} == {limit}


def reasons(model, target):
    """With those of views, which are free and so are no steps of the plan."""
    function = partitioned(npuc.load(model), load_target(target))
    return {reason for op in function.body.ops if (reason := refusal(op))}


def test_what_tosa_cannot_say_stays_on_the_cpu():
    g = Quantized()
    backwards = g.Slice(g.q(g.Tanh(g.x(6, 3)), 0.01), [5], [0], [0], [-1])
    model = g.model(g.q(backwards, 0.01))
    assert "in TOSA, a slice has constant bounds and steps forward" in reasons(model, "ethos-u85")


@pytest.mark.parametrize("build", BEYOND_THE_U55)
def test_the_sizes_of_the_u55_do_not_bind_the_u85(build):
    g = Quantized()
    model = g.model(build(g))
    assert any(BEYOND_THE_U55[build] in reason for reason in reasons(model, "ethos-u55"))
    assert all("float32" in why or "at the edge" in why for why in reasons(model, "ethos-u85"))
    assert cpu_kernels(npuc.compile(model, target="ethos-u85", engine="numpy")) == []


def test_a_product_that_keeps_its_weights_compressed_names_the_limit():
    g = Quantized(np.int16)
    g.opset = 21
    model = g.model(g.q(g.MatMul(g.x(3, 8), g.w(8, 5, axis=1))))
    assert any("matmul unit" in why and "not int16" in why for why in reasons(model, "neutron"))


def test_codes_that_the_target_refuses_are_not_hidden_behind_reshapes():
    g = Builder(opset=21)
    grid = np.float32(0.01), np.int16(0)
    codes = g.QuantizeLinear(g.Sqrt(g.Abs(g.input(1, 4, 6, 6))), *grid)
    model = g.model(g.DequantizeLinear(codes, *grid))
    assert "layout-reduce-rank" not in npuc.optimize(model, target="npu").applied
