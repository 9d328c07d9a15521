"""Any legal schedule gives the same results, and code generation obeys it."""

from dataclasses import replace
from functools import cache

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects import loop
from npuc.engines.native import compiler
from npuc.lowering.passes import LowerToLoops, LowerToNpu, PackWeights, TileLoops, UnpackTiles
from npuc.lowering.scheduling import set_schedule
from npuc.rewrites.pipeline import run_passes


def compressed(g):
    codes = g.ints((32, 19), 0, 256, np.uint8)
    return g.MatMul(g.input(2, 3, 32), g.DequantizeLinear(codes, g.positive(19), axis=1))


def nibbles(g):
    codes, scales = g.ints((19, 2, 16), 0, 256, np.uint8), g.positive(38)
    sizes = {"K": 64, "N": 19, "bits": 4, "block_size": 32}
    return g.MatMulNBits(g.input(5, 64), codes, scales, domain="com.microsoft", **sizes)


def integers(g):
    return g.MatMulInteger(
        *(g.input(value=g.ints(s, -128, 128, np.int8)) for s in [(7, 22), (22, 19)])
    )


MODELS = {
    "conv": (loop.MatMul, lambda g: g.Relu(g.Conv(g.input(1, 3, 6, 7), g.normal(19, 3, 3, 2)))),
    "batch": (loop.MatMul, lambda g: g.MatMul(g.input(3, 5, 11), g.input(3, 11, 21))),
    "integers": (loop.MatMul, integers),
    "compressed": (loop.CompressedMatMul, compressed),
    "rounded": (loop.CompressedDot, nibbles),
    "depthwise": (
        loop.Depthwise,
        lambda g: g.Conv(g.input(1, 11, 5, 9), g.normal(11, 1, 3, 3), group=11),
    ),
    "pool": (loop.Reduce, lambda g: g.MaxPool(g.input(1, 11, 5, 9), kernel_shape=[2, 3])),
    "sum": (loop.Reduce, lambda g: g.ReduceMean(g.input(3, 5, 23), axes=[2])),
    "map": (loop.Map, lambda g: g.Sub(g.input(3, 5, 11), g.input(5, 1))),
    "gather": (loop.Map, lambda g: g.Gather(g.input(3, 5, 11), [4, 0, 2, 2], axis=1)),
    "softmax": (loop.Rowwise, lambda g: g.Softmax(g.input(3, 5, 11))),
}


@cache
def case(name):
    """The model in `loop` without any schedule, its feeds, and its results."""
    g, rounded = Builder(), name == "rounded"
    model = g.model(MODELS[name][1](g))
    graph = npuc.optimize(model, target="cpu", verify=False)
    run_passes(graph.module, [LowerToNpu(round_activations=rounded), LowerToLoops()])
    if rounded:  # No other program rounds just so.
        return graph, g.feeds, npuc.compile(graph, engine="numpy").run(g.feeds)
    return graph, g.feeds, reference(model, g.feeds)


def random_schedule(op, random):
    def sizes(count, most):
        return tuple(random.integers(1, most + 1, count).tolist())

    axes = op.axes if isinstance(op, loop.Rowwise) else len(op.shape)
    tiling = loop.Schedule(sizes(axes, 9), tuple(random.permutation(axes).tolist()))
    if isinstance(op, loop.Rowwise):
        return tiling
    block = (*sizes(random.choice(op.block_ranks) - 1, 4), *sizes(1, 20))
    (unroll,), (prefetch,) = sizes(1, 6), sizes(1, 5000)
    is_whole = isinstance(op.parent_op(), loop.Step) and random.random() < 0.6
    return replace(
        tiling,
        tile=tiling.tile if is_whole else (),
        block=block,
        unroll=unroll if "unroll" in op.obeys and len(block) == 2 else 0,
        prefetch=prefetch if "prefetch" in op.obeys else 0,
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", MODELS)
def test_a_random_schedule_keeps_the_values(name, seed):
    lowered, feeds, want = case(name)
    graph, random = npuc.load(lowered), np.random.default_rng([seed, *name.encode()])
    ops = [op for op in graph.module.walk() if isinstance(op, loop.TileOp | loop.Rowwise)]
    assert MODELS[name][0] in map(type, ops)
    for op in ops:
        set_schedule(op, random_schedule(op, random))
    if seed % 2:
        run_passes(graph.module, [TileLoops(), PackWeights(), UnpackTiles()])
    for engine in ("native", "numpy"):
        program = npuc.compile(graph, engine=engine, threads=2)
        assert {step.engine for step in program.plan} == {engine}
        assert_matches(program.run(feeds), want)


class Generated(Exception):
    """Carries LLVM's text out of a compile, and so spares the time of compiling it."""


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("conv", {"tile": (1, 2, 2, 19), "order": (0, 2, 1, 3), "block": (3, 8)}),
        ("conv", {"unroll": 2, "prefetch": 64}),
        ("compressed", {"block": (1, 16), "prefetch": 64}),
        ("rounded", {"block": (1, 16), "prefetch": 64}),
        ("depthwise", {"order": (0, 2, 1, 3), "block": (3, 8), "unroll": 3}),
        ("pool", {"order": (3, 2, 1, 0), "block": (1, 8), "unroll": 3}),
        ("map", {"tile": (1, 5, 11), "order": (2, 1, 0), "block": (4,)}),
    ],
)
def test_each_field_changes_the_code(monkeypatch, name, changes):
    def stop(text, cpu):
        raise Generated(text)

    def code_with(**fields):
        graph = npuc.load(lowered)
        (op,) = (op for op in graph.module.walk() if isinstance(op, MODELS[name][0]))
        plain = loop.Schedule(tile=op.shape, block=(2, 8)[-op.block_ranks[-1] :])
        set_schedule(op, replace(plain, **fields))
        with pytest.raises(Generated) as generated:
            npuc.compile(graph)
        return str(generated.value)

    lowered, _, _ = case(name)
    monkeypatch.setattr(compiler, "cached_object", stop)
    monkeypatch.setattr(compiler, "_PART_INSTRUCTIONS", np.inf)
    plain = code_with()
    assert code_with() == plain
    assert [field for field, value in changes.items() if code_with(**{field: value}) == plain] == []
