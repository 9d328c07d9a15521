"""A large batch that goes through the first layers in chunks."""

from dataclasses import replace

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.api import compiler
from npuc.engines import runner
from npuc.engines.native.host import host_cpu


def conv(g, x, size=3):
    return g.Relu(g.Conv(x, g.normal(4, 4, size, size) / 4, pads=[size // 2] * 4))


def residual_network(g, x):
    y = conv(g, x)
    y = g.Add(conv(g, conv(g, y, 1)), y)
    return y, g.Gemm(g.Flatten(g.GlobalAveragePool(y)), g.normal(4, 3))


def constant_for_each_sample(g, x):
    y = conv(g, conv(g, conv(g, x)))
    return (conv(g, g.Mul(g.MaxPool(y, kernel_shape=[2, 2]), g.normal(7, 1, 1, 1))),)


def mean_across_the_batch(g, x):
    y = conv(g, conv(g, conv(g, x)))
    return (g.Sub(y, g.ReduceMean(y, axes=[0])),)


def compressed_product_across_the_batch(g, x):
    y = conv(g, conv(g, conv(g, x)))
    means = g.Reshape(g.ReduceMean(y, axes=[1, 2, 3]), [7])
    weights = g.DequantizeLinear(g.ints((7, 7), -9, 9, np.int8), 0.1)
    return (g.Mul(y, g.Reshape(g.MatMul(means, weights), [7, 1, 1, 1])),)


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(
    "build",
    [
        residual_network,
        constant_for_each_sample,
        mean_across_the_batch,
        compressed_product_across_the_batch,
    ],
)
def test_chunks_give_what_the_whole_batch_would(build, engine, monkeypatch):
    tiny_cache = replace(host_cpu(), l2_bytes=256)
    monkeypatch.setattr(compiler, "host_cpu", lambda: tiny_cache)
    splits, split_batch = [], runner.split_batch
    monkeypatch.setattr(
        runner, "split_batch", lambda *a: splits.append(split_batch(*a)) or splits[-1]
    )
    g = Builder()
    model = g.model(*build(g, g.input(7, 4, 8, 8)))
    program = npuc.compile(model, engine=engine)
    assert splits[0].samples == 2  # So the last chunk overlaps.
    assert_matches(program.run(g.feeds), reference(model, g.feeds))
    assert len(program.profile(g.feeds)) == len(program.plan)
