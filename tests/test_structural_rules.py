"""Random chains of data movement keep their values through the rules that merge and move them."""

from math import prod

import numpy as np
import pytest
from npuc.dialects import nn
from npuc.dialects.definition import recording
from npuc.dialects.function import make_function
from npuc.dialects.tensor_types import extents, tensor, to_attribute
from npuc.kernels.arrays import F32
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.optimizer import optimize_graph
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block


def transpose(x, dims, random):
    return nn.Transpose(x, tuple(random.permutation(len(dims)).tolist())).out


def reshape(x, dims, random):
    rest, target = prod(dims), []
    for _ in range(random.integers(1, 4)):
        target.append(int(random.choice([n for n in range(1, 7) if rest % n == 0])))
        rest //= target[-1]
    return nn.Reshape(x, nn.ints([*target, rest])).out


def cut(x, dims, random):
    axis, step = int(random.integers(len(dims))), int(random.choice([1, 1, 2, -1, -2]))
    start, end = random.integers(-dims[axis] - 2, dims[axis] + 2, 2).tolist()
    y = nn.Slice(x, *(nn.ints([item]) for item in (start, end, axis, step))).out
    return y if prod(extents(y)) else x


def join(x, dims, random):
    return nn.Concat([x, nn.Neg(x).out], int(random.integers(len(dims)))).out


def arithmetic(x, dims, random):
    varying = [dim if random.random() < 0.3 else 1 for dim in dims[random.integers(len(dims)) :]]
    kind = random.choice([nn.Add, nn.Sub, nn.Mul, nn.Div])
    return kind(x, nn.constant(random.uniform(0.5, 2, varying), F32)).out


def clamp(x, dims, random):
    kind = random.choice([nn.Min, nn.Max])
    return kind([x, nn.constant(float(random.normal(2 if kind is nn.Min else -2)))]).out


def linear(x, dims, random):
    weights = random.standard_normal((dims[-1], 6)) / dims[-1]
    return nn.MatMul(x, nn.constant(weights, F32)).out


def total(x, dims, random):
    axes, keep = nn.ints([int(random.integers(len(dims)))]), len(dims) < 3 or random.random() < 0.5
    return nn.ReduceSum(x, axes, keepdims=bool(keep)).out


STEPS = [transpose] * 3 + [reshape, cut, arithmetic] * 2 + [join, clamp, linear, total]


@pytest.mark.parametrize("seed", range(4))
def test_random_chains_keep_their_values(seed):
    random, fired = np.random.default_rng(seed), set()
    for _ in range(15):
        x = random.standard_normal((2, 4, 3, 2)).astype(F32)
        body = Block(arg_types=[to_attribute(tensor(F32, x.shape))])
        (y,) = body.args
        with recording() as ops:
            for step in random.choice(STEPS, 10):
                y = step(y, extents(y), random)
        body.add_ops(ops)
        function = make_function(body, [y], ["x"], ["y"])
        (want,) = evaluate_function(function, [x])

        module = ModuleOp([function])
        fired |= set(optimize_graph(module).applied)

        module.verify()
        (got,) = evaluate_function(function, [x])
        np.testing.assert_allclose(got, want, 1e-4, 1e-4, strict=True)
    assert len(fired) >= 8
