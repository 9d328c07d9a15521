"""Wrong rules are caught, right ones are not, and what cannot be evaluated is not passed."""

import numpy as np
import pytest
from npuc.dialects import nn
from npuc.dialects.tensor_types import Tensor, tensor
from npuc.kernels.arrays import BOOL, F16, F32, I32, I64
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.examples import build_example, rand
from npuc.rewrites.matching import require
from npuc.rewrites.rule import rule
from xdsl.ir import SSAValue


def judge(before, after, *inputs, exactness="real"):
    """The report on a rule that turns `before(*inputs)` into `after(*inputs)`."""

    @rule(before, *(inputs or [(4, 4)]), exactness=exactness)
    def replace_under_test(op: nn.NN):
        require(op is root, "another op")
        result = after(*op.parent.args)
        return result if isinstance(result, SSAValue) else result.out

    module = build_example(replace_under_test)
    root = [op for op in module.walk() if isinstance(op, nn.NN)][-1]
    report = apply_rules(module, [replace_under_test], verify=True)
    module.verify()
    assert (root.parent is not None) == bool(report.rejected) == (not report.applied)
    return report


def outcome(*args, **options):
    report = judge(*args, **options)
    counts = report.verified, len(report.unverified), len(report.rejected)
    return {(1, 0, 0): "verified", (0, 1, 0): "unverified", (0, 0, 1): "rejected"}[counts]


def times(x, factor):
    return nn.Mul(x, nn.constant_like(x, factor)).out


def plus(x, addend):
    return nn.Add(x, nn.constant_like(x, addend)).out


def normalized(epsilon):
    def build(x):
        power = nn.ReduceMean(nn.Mul(x, x).out, nn.ints([-1])).out
        return nn.Div(x, nn.Sqrt(plus(power, epsilon)).out)

    return build


def plain_softmax(x):
    powers = nn.Exp(x).out
    return nn.Div(powers, nn.ReduceSum(powers, nn.ints([-1])).out)


def conv(x, factor=1.0):
    weights = np.random.default_rng(0).standard_normal((16, 16, 3, 3)) * factor
    return nn.Conv(x, nn.constant(weights, F32)).out


def same(x, *_):
    return x


WRONG = {
    "swapped perm": (
        lambda x: nn.Transpose(x, (1, 2, 0)),
        lambda x: nn.Transpose(x, (2, 0, 1)),
        (3, 3, 3),
    ),
    "dropped epsilon": (normalized(1e-12), normalized(0)),
    "other epsilon": (normalized(1e-5), normalized(1e-6)),
    "only for negatives": (lambda x: nn.Sqrt(nn.Mul(x, x).out), same),
    "only for zeros": (
        lambda x: nn.Greater(x, nn.constant(0.0)),
        lambda x: nn.GreaterOrEqual(x, nn.constant(0.0)),
    ),
    "only for large values": (lambda x: nn.Min([x, nn.constant(50.0)]), same),
    "overflows": (nn.Softmax, plain_softmax),
    "off by 0.1%": (lambda x: times(x, 2), lambda x: times(x, 2.002)),
    "a large conv off by 0.1%": (
        lambda x: times(conv(x), 2),
        lambda x: conv(x, 2.002),
        (1, 16, 200, 200),
    ),
    "a slice that is whole only if shrunk": (
        lambda x: nn.Slice(x, nn.ints([0]), nn.ints([90])),
        lambda x: nn.Slice(x, nn.ints([-90]), nn.ints([100])),
        (100,),
    ),
    "symbolic dims": (lambda x, y: nn.Sub(x, y), lambda x, y: nn.Sub(y, x), ("N", 3), ("N", None)),
    "integer division": (
        lambda x: times(nn.Div(x, nn.constant(2, I32)).out, 2),
        same,
        tensor(I32, (4, 4)),
    ),
    "mask": (nn.Where, lambda m, a, b: nn.Where(m, b, a), tensor(BOOL, (9,)), (9,), (9,)),
    "constant": (lambda x: nn.Neg(nn.constant([1.0])), lambda x: nn.constant([1.0])),
}


@pytest.mark.parametrize("case", WRONG.values(), ids=WRONG)
def test_a_wrong_rule_is_rejected(case):
    assert outcome(*case) == "rejected"


def reshaped_like(x, y):
    return nn.Reshape(nn.Neg(x).out, nn.Shape(y).out)


RIGHT = {
    "the original overflows": (plain_softmax, nn.Softmax, (16, 16)),
    "the original underflows": (lambda x: nn.Log(nn.Softmax(x).out), nn.LogSoftmax, (64, 16)),
    "the original cancels": (lambda x: plus(plus(x, 1e4), -1e4), same),
    "constants cancel": (
        lambda x: plus(times(plus(x, 0.1), 3), -0.3),
        lambda x: times(x, 3),
    ),
    "half precision": (
        lambda x: times(times(x, 0.3), 7),
        lambda x: times(x, 2.1),
        tensor(F16, (8, 8)),
    ),
    "a large conv": (lambda x: times(conv(x), 3), lambda x: conv(x, 3), ("N", 16, 200, 200)),
    "a shape operand": (
        reshaped_like,
        lambda x, y: nn.Neg(nn.Reshape(x, nn.Shape(y).out).out),
        ("A", "B"),
        ("B", "A"),
    ),
    "indices": (
        lambda x, i: nn.Gather(nn.Neg(x).out, i),
        lambda x, i: nn.Neg(nn.Gather(x, i).out),
        (2, 3),
        tensor(I64, (5, 5)),
    ),
    "dims that must be equal": (nn.Add, lambda x, y: nn.Add(y, x), ("A", 2), ("B", 2)),
    "unknown rank": (nn.Identity, same, Tensor(F32, None)),
}


@pytest.mark.parametrize("case", RIGHT.values(), ids=RIGHT)
def test_a_right_rule_is_verified(case):
    assert outcome(*case) == "verified"


@pytest.mark.parametrize(
    ("factor", "passes"),
    [(1.00001, {"real", "approximate"}), (1.01, {"approximate"}), (1.5, set())],
)
def test_the_tolerance_follows_the_class(factor, passes):
    for exactness in ("exact", "real", "approximate"):
        found = outcome(lambda x: times(x, factor), same, exactness=exactness)
        assert found == ("verified" if exactness in passes else "rejected")


@pytest.mark.parametrize(("source", "applied"), [(nn.Sigmoid, 1), (nn.Tanh, 0)])
def test_a_rule_may_rely_on_the_range_of_its_operand(source, applied):
    @rule(lambda x: nn.Abs(nn.Transpose(source(x).out, (1, 0)).out), (3, 4), exactness="exact")
    def remove_abs(op: nn.Abs):
        return op.x

    report = apply_rules(build_example(remove_abs), [remove_abs], verify=True)
    assert (report.verified, len(report.rejected)) == (applied, 1 - applied)


def test_what_cannot_be_evaluated_is_unverified():
    def too_wide(x):
        return nn.Conv(x, rand(1, 1, 99, 99))

    assert outcome(too_wide, too_wide, (1, 1, "H", "W")) == "unverified"


def test_huge_inputs_are_not_made_up():
    def largest(x):
        return nn.ArgMax(x)

    def copied(x):
        return nn.ArgMax(nn.Identity(x).out)

    assert outcome(largest, copied, (4, 2)) == "verified"
    assert outcome(largest, copied, (2**31, 2)) == "unverified"


def test_a_rejection_is_reported_once(caplog):
    @rule(lambda x: nn.Relu(nn.Identity(nn.Neg(x).out).out), (4,))
    def remove_anything(op: nn.Relu | nn.Identity):
        return op.x

    report = apply_rules(build_example(remove_anything), [remove_anything], verify=True)
    assert (report.verified, len(report.rejected), len(caplog.records)) == (1, 1, 1)
    assert "remove-anything was not applied to nn.relu: on random inputs" in caplog.text
    assert "failed verification" in report.explain()[0]
