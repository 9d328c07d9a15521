"""Simulating the real NPU targets: what runs on them, how exactly, and why the rest does not."""

from itertools import groupby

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
        (
            (1, 2, 20, 20),
            (2, 2, 3, 3),
            {"strides": [7, 7], "dilations": [2, 2]},
            "stride at most 3, not 7",
        ),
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


def test_what_is_beyond_the_level_of_tosa_stays_on_the_cpu():
    g = Quantized()
    model = g.model(g.q(g.conv(g.x(1, 1, 1, 8200), 2, 1, 1, 2, dilations=[1, 4097])))
    assert "in TOSA, a window or stride is at most 8192, not 8194" in reasons(model, "ethos-u85")


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (lambda g: g.Softmax(g.x(2, 2040)), None),
        (lambda g: g.Softmax(g.x(2, 2041)), "row_cells at most 2040, not 2041"),
        (lambda g: g.Softmax(g.x(4097, 2)), "rows at most 4096, not 4097"),
        (lambda g: g.Max(g.x(3, 4), g.x(3, 1)), None),
        (lambda g: g.Add(g.x(1, 4), g.x(3, 1)), "full_operands at least 1, not 0"),
        (
            lambda g: g.Resize(g.x(1, 2, 4, 4), "", [1.0, 1.0, 1.5, 2.0]),
            "fractional_scale 0, not 1",
        ),
    ],
)
def test_neutron_has_the_limits_of_its_vendors_back_end(build, limit):
    g = Quantized()
    named = [why for why in reasons(g.model(g.q(build(g))), "neutron") if " takes " in why]
    assert [why.partition(" takes ")[2] for why in named] == ([limit] if limit else [])


@pytest.mark.parametrize(
    ("name", "target", "rule"),
    [
        ("pools_of_one_window", "ethos-u55", "decompose-unused-stride"),
        ("windows_far_apart", "ethos-u55", "decompose-into-patches"),
        ("bilinear_on_one_grid", "ethos-u55", "quant-resize-to-depthwise"),
        ("bilinear_on_one_grid", "ethos-u85", "quant-interpolate"),
        ("transposed_conv_by_phases", "ethos-u55", "quant-convtranspose-to-phases"),
    ],
)
def test_the_cheap_form_is_the_one_taken(name, target, rule):
    def kernels(*disabled):
        program = npuc.compile(model_of(name)[0], target=target, engine="numpy", disable=disabled)
        return [(step.op, step.device) for step in program.plan]

    assert kernels() != kernels(rule)


def _attention(g, masked):
    x = g.input(1, 8, 16)
    scores = g.MatMul(g.MatMul(x, g.normal(16, 16) / 16), g.Transpose(x, perm=[0, 2, 1]))
    return g.MatMul(g.Softmax(masked(scores, np.triu(np.ones((8, 8), bool), 1))), x)


def _with_class_token(g):
    tokens = g.Concat(g.normal(1, 1, 8) / 99, g.MatMul(g.input(1, 4, 8), g.normal(8, 8)), axis=1)
    return g.MatMul(g.Tanh(tokens), g.normal(8, 3))


def _between_convs(g, move):
    y = move(g.Conv(g.input(1, 3, 14, 14), g.normal(4, 3, 1, 1)))
    return g.Conv(y, g.normal(2, 4, 1, 1))


FLOAT_MODELS = {
    "added_mask": lambda g: _attention(
        g, lambda s, m: g.Add(s, np.float32(np.where(m, -np.inf, 0)))
    ),
    "chosen_mask": lambda g: _attention(g, lambda s, m: g.Where(m, -1e9, s)),
    "class_token": _with_class_token,
    "pad_value": lambda g: _between_convs(g, lambda y: g.Pad(y, [0, 0, 1, 1] * 2, 0.5)),
    "tile": lambda g: _between_convs(g, lambda y: g.Tile(y, [1, 1, 2, 1])),
    "strided_average": lambda g: _between_convs(
        g, lambda y: g.AveragePool(y, kernel_shape=[5, 5], strides=[7, 7], pads=[1] * 4)
    ),
}


@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_the_quantizer_makes_one_region(name):
    g = Builder()
    model = g.model(FLOAT_MODELS[name](g))
    quantized = npuc.quantize(model, [g.feeds], target="ethos-u55")
    program = npuc.compile(quantized, target="ethos-u55", engine="numpy")
    assert cpu_kernels(program) == []
    assert [device for device, _ in groupby(s.device for s in program.plan)] == [
        "cpu",
        "npu",
        "cpu",
    ]
    ((got,), (want,)) = program.run(g.feeds).values(), reference(model, g.feeds).values()
    assert np.linalg.norm(got - want) < 0.06 * np.linalg.norm(want)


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
