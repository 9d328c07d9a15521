"""What the ONNX node tests leave out: old opsets, symbolic dims, edge values and bad operands."""

import ml_dtypes
import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import nn
from npuc.dialects.definition import recording
from npuc.dialects.tensor_types import Tensor, to_attribute, type_of
from xdsl.ir import Block


def run(model, feeds):
    return npuc.compile(model, engine="numpy").run(feeds)


def assert_as_onnxruntime(g, *outputs):
    model = g.unchecked_model(*outputs)  # The checker refuses deprecated operators.
    assert_matches(run(model, g.feeds), reference(model, g.feeds))


def evaluated(kind, *arrays, **fields):
    return kind(*map(nn.constant, arrays), **fields).evaluate(arrays)[0]


@pytest.mark.parametrize("declared", [None, ["N", "C", 1, "W"]])
@pytest.mark.parametrize("axis", [None, 0, 2, -1, -3])
@pytest.mark.parametrize("op_type", ["Softmax", "LogSoftmax", "Hardmax"])
def test_softmax_flattens_before_opset_13(op_type, axis, declared):
    g = Builder(opset=11)
    x = g.input(2, 3, 1, 4, declared=declared)
    assert_as_onnxruntime(g, getattr(g, op_type)(x, axis=axis))


@pytest.mark.parametrize(
    "kind", ["Sum", "Prod", "Max", "Min", "Mean", "L1", "L2", "LogSum", "SumSquare"]
)
@pytest.mark.parametrize("element", [np.float32, np.int32])
def test_reduction_with_axes_as_attribute(kind, element):
    g = Builder(opset=11)
    x = g.input(value=g.ints((2, 3, 4), 1, 5, element), declared=["N", 3, "W"])
    assert_as_onnxruntime(g, getattr(g, f"Reduce{kind}")(x, axes=[-1, 0], keepdims=0))


def test_log_sum_exp_with_axes_as_attribute():
    g = Builder(opset=11)
    assert_as_onnxruntime(g, g.ReduceLogSumExp(g.input(2, 3, 4), axes=[-1, 0], keepdims=0))


@pytest.mark.parametrize(("opset", "parameters"), [(18, 2), (21, 6)])
def test_group_norm(opset, parameters):
    g = Builder(opset=opset)
    x = g.input(2, 6, 3, 2, declared=["N", 6, "H", "W"])
    y = g.GroupNormalization(x, g.normal(parameters), g.normal(parameters), num_groups=2)
    assert_as_onnxruntime(g, y)


def test_batch_norm_per_activation():
    g = Builder(opset=7)
    statistics = (g.positive(3, 4) for _ in range(4))
    assert_as_onnxruntime(g, g.BatchNormalization(g.input(2, 3, 4), *statistics, spatial=0))


def test_dft_runs_along_axis_1_before_opset_20():
    g = Builder(opset=17)
    assert_as_onnxruntime(g, g.DFT(g.input(1, 8, 4, 1)))


def test_integer_powers_are_exact():
    base, exponent = np.array([3, -1, 2, 1]), np.array([39, 101, -1, -5])
    assert evaluated(nn.Pow, base, exponent).tolist() == [3**39, -1, 0, 1]


def test_log_sum_exp_of_extremes():
    x = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]], np.float32)
    want = np.array([1000 + np.log(2), -np.inf, np.inf], np.float32)
    assert_matches(evaluated(nn.ReduceLogSumExp, x, np.array([1]), keepdims=False), want)


@pytest.mark.parametrize(
    ("mode", "exponents"),
    [
        ("up", [0, 1, 1, -127, 127]),
        ("down", [0, 0, 0, -127, 127]),
        ("nearest", [0, 0, 1, -127, 127]),
    ],
)
def test_cast_to_e8m0(mode, exponents):
    x = np.array([1, 1.45, 1.5, 0, np.inf], np.float32)
    y = evaluated(nn.Cast, x, to=np.dtype(ml_dtypes.float8_e8m0fnu), round_mode=mode)
    assert (y.view(np.uint8).astype(int) - 127).tolist() == exponents


@pytest.mark.parametrize(
    ("build", "shapes"),
    [
        (
            lambda *x: nn.Attention(*x, is_causal=True, q_num_heads=4, kv_num_heads=2, outputs=4),
            ["NS8", "NS4", "NS4", "SM", "N2P2", "N2P2"],
        ),
        (lambda *x: nn.RotaryEmbedding(*x, num_heads=2, interleaved=True), ["NS8", "NS2", "NS2"]),
        (lambda *x: nn.LayerNorm(*x, axis=1, outputs=3), ["NS8", "8"]),
        (lambda *x: nn.GroupNorm(*x, num_groups=2), ["N4S", "4", "4"]),
        (nn.Softmax, ["NS"]),
    ],
)
def test_expansion_on_symbolic_dims(build, shapes):
    sizes, g = {"N": 2, "S": 3, "P": 4, "M": 5}, Builder()
    dims = [tuple(int(d) if d.isdigit() else d for d in shape) for shape in shapes]
    arrays = [g.normal(*(sizes.get(d, d) for d in shape)) for shape in dims]
    block = Block(arg_types=[to_attribute(Tensor(arrays[0].dtype, shape)) for shape in dims])
    whole = build(*block.args)
    with recording() as steps:
        results = whole.expand()
    values = dict(zip(block.args, arrays, strict=True))
    for step in steps:
        values.update(
            zip(step.results, step.evaluate([values[x] for x in step.operands]), strict=True)
        )
    for result, stated, want in zip(results, whole.results, whole.evaluate(arrays), strict=True):
        assert_matches(values[result], want)
        assert type_of(stated).compatible(Tensor(want.dtype, want.shape))


@pytest.mark.parametrize(
    ("build", "problem"),
    [
        (lambda g, x: g.Not(x), "expected booleans, got float32"),
        (lambda g, x: g.Where(x, x, x), "expected booleans, got float32"),
        (lambda g, x: g.ReduceSum(x, [2]), "axis 2 is out of range"),
        (lambda g, x: g.PRelu(x, g.normal(4, 2, 3)), "the slope has 3 axes"),
        (lambda g, x: g.Einsum(x, equation="ij->k"), "new or repeated label"),
        (lambda g, x: g.LayerNormalization(x, g.normal(2)), "does not broadcast"),
        (lambda g, x: g.NegativeLogLikelihoodLoss(x, [0, -1]), "not among 3 classes"),
    ],
)
def test_bad_operands(build, problem):
    g = Builder()
    with pytest.raises(npuc.Error, match=problem):
        run(g.unchecked_model(build(g, g.input(2, 3))), g.feeds)
