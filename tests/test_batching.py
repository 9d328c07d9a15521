"""A large batch that goes through the first layers in chunks."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import npu
from npuc.lowering.passes import LowerToNpu, SplitBatch
from npuc.rewrites.pipeline import run_passes

pytestmark = pytest.mark.usefixtures("verified_lowering")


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
@pytest.mark.parametrize(("l2_bytes", "samples"), [(256, [2, 1]), (128, [1])])
def test_chunks_give_what_the_whole_batch_would(build, engine, l2_bytes, samples):
    g = Builder()
    model = g.model(*build(g, g.input(7, 4, 8, 8)))
    graph = npuc.optimize(model, target="cpu", verify=False)
    run_passes(graph.module, [LowerToNpu(), SplitBatch(l2_bytes=l2_bytes)])
    assert [op.samples for op in graph.module.walk() if isinstance(op, npu.Batched)] == samples
    program = npuc.compile(graph, engine=engine)
    assert {step.engine for step in program.plan} == {engine}
    assert_matches(program.run(g.feeds), reference(model, g.feeds))
    assert len(program.profile(g.feeds)) == len(program.plan)
