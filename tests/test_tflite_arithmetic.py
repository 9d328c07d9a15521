"""The target `tflite` gives the codes that TFLite Micro's own kernels give."""

import npuc
import numpy as np
import onnx.parser
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from micro_kernels import Kernels

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")

COMMON = [
    *("conv", "depthwise", "transpose_conv", "add", "sub", "mul", "maximum", "requantize", "relu"),
    *("leaky_relu", "average_pool", "max_pool", "mean", "sum", "softmax"),
]
SIGNED = [
    *("fully_connected", "batch_matmul", "squared_difference", "prelu", "abs", "logistic", "tanh"),
]


def cases(**names_by_codes):
    return [(codes, name) for codes, names in names_by_codes.items() for name in names]


EXACT = cases(
    int8=[*COMMON, *SIGNED, "hard_swish", "rsqrt", "resize"],
    int16=[*COMMON, *SIGNED],
    uint8=[*COMMON, "hard_swish"],
)
NEAR = cases(
    int8=["elu", "log_softmax", "l2_normalization"],
    int16=["rsqrt"],
    uint8=["fully_connected", "logistic", "tanh", "resize"],
)


def expected(kernels, file):
    """TFLite Micro has no uint8 kernels, so LiteRT's reference ones stand in."""
    if kernels.codes == np.uint8:
        litert = Interpreter(str(file), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        litert.allocate_tensors()
        for index, x in zip(kernels.graph.inputs, kernels.feeds.values(), strict=True):
            litert.set_tensor(index, x)
        litert.invoke()
        return litert.get_tensor(kernels.graph.outputs[0])
    micro = runtime.Interpreter.from_file(str(file), arena_size=1 << 22)
    for position, x in enumerate(kernels.feeds.values()):
        micro.set_input(x, position)
    micro.invoke()
    return micro.get_output(0)


@pytest.fixture
def check(tmp_path):
    """Compares the results, and returns the plan."""

    def compare(kernels, result, engine="numpy", target="tflite", codes_apart=0):
        (file := tmp_path / "model.tflite").write_bytes(kernels.file(result))
        program = npuc.compile(file, target=target, engine=engine)
        (got,), want = program.run(kernels.feeds).values(), expected(kernels, file)
        assert got.dtype == want.dtype
        np.testing.assert_allclose(got.astype(int), want.astype(int), 0, codes_apart, strict=True)
        return program.plan

    return compare


@pytest.mark.parametrize(("codes", "name"), EXACT)
def test_a_kernel_is_exact_and_uses_no_floats(check, codes, name):
    engines = ("native", "numpy", "numpy") if codes == "int8" else ("numpy",)
    for seed, engine in enumerate(engines):
        kernels = Kernels(codes, seed)
        plan = check(kernels, getattr(kernels, name)(), engine)
        assert not any("float" in step.precision or step.reason for step in plan)


@pytest.mark.parametrize(("codes", "name"), NEAR)
def test_the_others_miss_by_at_most_one_code(check, codes, name):
    kernels = Kernels(codes, 0)
    check(kernels, getattr(kernels, name)(), codes_apart=1)


@pytest.mark.parametrize("engine", ["native", "numpy"])
def test_floats_are_quantized_with_ties_away_from_zero(check, engine):
    kernels = Kernels("int8", 0)
    check(kernels, kernels.quantize(), engine)


def test_a_residual_add_joins_its_convolution_and_a_pool_reads_bytes(check):
    kernels = Kernels("int8", 0)
    plan = check(kernels, kernels.residual_block(), "native")
    steps = [(step.op, step.precision) for step in plan]
    assert steps == [("npu.conv", "int8"), ("npu.conv", "int8"), ("npu.pool", "int8")]


def test_a_large_bias_keeps_its_last_bits(check):
    """float32 cannot tell these apart, and they lie on either side of a tie."""
    kernels = Kernels("int8", 0)
    x = kernels.input((1, 1), (1.0, 0), np.zeros((1, 1), np.int8))
    w = kernels.constant(np.ones((8, 1), np.int8), (1.0, 0))
    bias = kernels.constant(np.arange(-4, 4, dtype=np.int32) + 201 * 2**22, (1.0, 0))
    y = (2.0**23, 0)
    check(
        kernels, kernels.add_operator("FULLY_CONNECTED", [x, w, bias], (1, 8), y, "FullyConnected")
    )


@pytest.mark.parametrize("name", ["residual_block", "fully_connected", "mean", "logistic"])
def test_neutron_has_the_same_arithmetic(check, name):
    kernels = Kernels("int8", 0)
    plan = check(kernels, getattr(kernels, name)(), target="neutron")
    assert any(step.device == "npu" for step in plan)


def test_the_quantizer_rounds_where_tflite_does(caplog):
    """Only a clamp shares the rounding of the op before it."""
    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["": 19]>
        g(float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y) <float[1, 1, 1, 1] w = {0.7}> {
            a = Conv(x, w)  b = HardSwish(a)  c = Add(b, x)  y = Relu(c)
        }
    """)
    samples = [{"x": np.linspace(-3, 3, 16, dtype=np.float32).reshape(1, 1, 4, 4)}]
    nodes = npuc.quantize(model, samples, target="tflite").to_onnx().graph.node
    rounded = {node.input[0] for node in nodes if node.op_type == "QuantizeLinear"}
    assert [node.op_type for node in nodes if node.output[0] in rounded] == [
        "Conv",
        "HardSwish",
        "Relu",
    ]
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
