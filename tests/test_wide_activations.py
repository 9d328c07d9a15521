"""16-bit activations on the NPUs, and a quantizer that picks them only where they run."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.api.build_npu import partitioned
from npuc.dialects import npu
from npuc.lowering.partition import regions
from npuc.targets.files import load_target
from test_npu_targets import cpu_kernels, stored_step
from wide_cases import CASES, TABLE_CASES, model_of

CODES_OFF = {"attention": 8, "layer_norm": 100, "tables": 4}
"""Where tables take part. A norm's have 8 bits, so it is off by up to a 256th of its range."""


def lowered(model, target):
    return partitioned(npuc.load(model), load_target(target))


def is_one_stretch(program):
    devices = "".join(step.device[0] for step in program.plan)
    return set(devices.strip("c")) == {"n"} and not cpu_kernels(program)


@pytest.mark.parametrize("name", CASES | TABLE_CASES)
def test_the_engines_agree_exactly_and_follow_onnx_runtime(name):
    model, feeds = model_of(name)
    target = "ethos-u85" if name in TABLE_CASES else "ethos-u55"
    programs = [npuc.compile(model, target=target, engine=e) for e in ("numpy", "native")]
    interpreted, native = (program.run(feeds) for program in programs)
    assert_matches(native, interpreted, rtol=0, atol=0)
    assert is_one_stretch(programs[0])
    for output, want in reference(model, feeds).items():
        codes_off = np.rint(np.abs(interpreted[output] - want) / stored_step(model, output))
        assert codes_off.max() <= CODES_OFF.get(name, 2), output


@pytest.mark.parametrize(("name", "count"), [("inverted_residual", 4), ("sums_beyond_int32", 1)])
def test_a_product_is_one_kernel_from_codes_to_codes(name, count):
    function = lowered(model_of(name)[0], "ethos-u55")
    products = [op for op in function.walk() if isinstance(op, npu.Product)]
    assert [op.accumulator for op in products] == [np.int64] * count
    for product in products:
        rescale = next(op for op in product.epilogue.ops if op.name == "quant.fixed_rescale")
        assert rescale.to == np.int16


def test_a_sum_that_cannot_overflow_its_rescale_is_not_clamped_first():
    function = lowered(model_of("widening_product")[0], "ethos-u55")
    (conv,) = (op for op in function.walk() if isinstance(op, npu.Conv))
    assert [op.name for op in conv.epilogue.ops] == ["quant.fixed_rescale", "npu.yield"]


def network():
    g = Builder()
    y = g.Conv(g.input(1, 4, 6, 6), g.normal(8, 4, 3, 3) / 6, g.normal(8))
    y = g.Conv(g.Mul(y, g.Sigmoid(y)), g.normal(8, 8, 1, 1) / 3)
    y = g.Tanh(g.Add(y, g.Conv(g.Relu(y), g.normal(8, 8, 1, 1) / 3)))
    y = g.LayerNormalization(g.Reshape(y, [8, 16]), g.positive(16), g.normal(16))
    return g.model(g.Softmax(g.MatMul(y, g.normal(16, 16) / 4))), g.feeds


@pytest.mark.parametrize(
    ("target", "options", "types"),
    [
        ("ethos-u55", {"scheme": "W8-A16"}, {"int8", "int16"}),
        ("ethos-u55", {"mixed_precision": "GREEDY", "goal_db": 90, "budget": 1}, {"int8", "int16"}),
        ("ethos-u85", {"scheme": "W8-A16"}, {"int16"}),
    ],
)
def test_only_what_stays_on_the_npu_gets_16_bits(target, options, types):
    model, feeds = network()
    graph = npuc.quantize(model, [feeds], target=target, **options)
    assert {layer["precision"] for layer in graph.quantization["layers"]} == types
    assert len(regions(partitioned(graph, load_target(target)))) == 1
    program = npuc.compile(graph, target=target, engine="numpy")
    assert is_one_stretch(program)
    assert_matches(program.run(feeds), reference(model, feeds), rtol=0, atol=0.03)


def test_the_samples_give_open_extents_to_the_limits():
    g = Builder()
    model = g.model(g.MatMul(g.input(1, 5, 2), g.normal(2, 4)))
    for tensor in (*model.graph.input, *model.graph.output):
        batch, length, _ = tensor.type.tensor_type.shape.dim
        batch.dim_param, length.dim_param = "batch", "length"
    (name,) = g.feeds

    def quantized(*lengths):
        return npuc.quantize(
            model, [{name: g.normal(1, n, 2)} for n in lengths], target="ethos-u55"
        )

    assert quantized(5, 9).quantization["modules"] == 1
    with pytest.raises(npuc.Error, match="extent at most 65536, not 70000"):
        quantized(70000, 5)
