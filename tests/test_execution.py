"""Views, gathers, row kernels and segments, in both engines."""

import threading
import tracemalloc

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import assert_engine, run_in

pytestmark = pytest.mark.parametrize("engine", ["numpy", "native"])


def conv(g, x, channels, features, size=3):
    return g.Conv(x, g.normal(features, channels, size, size) / 4, pads=[size // 2] * 4)


def split_and_concat(g):
    a, b = g.Split(g.Relu(conv(g, g.input(2, 3, 9, 7), 3, 8)), [3, 5], axis=1, outputs=2)
    c = conv(g, b, 5, 4)
    joined = g.Concat(a, b, c, conv(g, c, 4, 2, size=5), c, axis=1)
    return conv(g, joined, 18, 3), g.MaxPool(c, kernel_shape=[3, 3], pads=[1] * 4)


def concat_along_rows(g):
    x = g.input(1, 3, 5, 6)
    top = conv(g, x, 3, 4)
    return conv(g, g.Concat(top, conv(g, top, 4, 4), axis=2), 4, 2), top


def nested_concats(g):
    x = g.input(3, 4)
    inner = g.Concat(g.Relu(x), g.Tanh(x), axis=1)
    return g.Concat(inner, g.Neg(inner), g.normal(2, 8), axis=0)


def reversed_slices(g):
    x = g.Slice(g.input(6, 9), [-1, 7], [-100, 0], [0, 1], [-1, -2])
    return g.MatMul(x, g.Transpose(x)), g.Gather(x, [0, -1, 3], axis=1)


def upsampling(g):
    x = conv(g, g.input(1, 2, 5, 4), 2, 9)
    modes = ("nearest", "linear", "cubic")
    return [conv(g, g.Resize(x, "", [1, 1, 2, 1.5], mode=mode), 9, 2) for mode in modes]


def transposed_convolutions(g):
    x = g.input(2, 4, 5, 3)
    sparse = g.ConvTranspose(x, g.normal(4, 3, 1, 2), g.normal(3), strides=[3, 2], dilations=[1, 2])
    dense = g.ConvTranspose(
        x, g.normal(4, 5, 4, 3), group=2, strides=[2, 2], pads=[1, 0, 2, 1], output_padding=[1, 0]
    )
    return g.Relu(sparse), dense


def pads_and_tiles(g):
    x = g.input(1, 2, 4, 5)
    widths = [0, 0, 1, 2, 0, 0, 3, 0]
    pads = [g.Pad(x, widths, mode=mode) for mode in ("reflect", "edge")]
    return *pads, g.Pad(x, widths, 1.5), g.Tile(x, [2, 1, 1, 3])


def norms(g):
    x = g.input(37, 3, 50)
    normal = g.LayerNormalization(x, g.normal(3, 50), g.normal(50), axis=1)
    return g.Relu(normal), g.Softmax(x), g.Softmax(x, axis=1), g.ReduceMax(x, axes=[0, 2])


def softmax_into_a_padded_image(g):
    rows = g.Softmax(g.input(1, 40, 30, 6))
    return conv(g, g.Transpose(rows, perm=[0, 3, 1, 2]), 6, 2)


def embedding(g):
    ids = g.input(value=g.ints((2, 11), -20, 20, np.int64))
    return g.Add(g.Gather(g.normal(20, 19), ids), g.normal(19))


def data_dependent_shape(g):
    x = g.input(5, 7)
    picked = g.Gather(x, g.Gather(g.NonZero(g.Greater(x, 0.0)), 0))
    return g.Reshape(g.MatMul(picked, g.normal(7, 5)), g.Concat([-1], g.Shape(x, end=1), axis=0))


@pytest.mark.parametrize(
    "build",
    [
        split_and_concat,
        concat_along_rows,
        nested_concats,
        reversed_slices,
        upsampling,
        transposed_convolutions,
        pads_and_tiles,
        norms,
        softmax_into_a_padded_image,
        embedding,
        data_dependent_shape,
    ],
)
def test_matches_onnx_runtime(build, engine):
    g = Builder()
    outputs = build(g)
    model = g.model(*([outputs] if isinstance(outputs, str) else outputs))
    program = npuc.compile(model, engine=engine, threads=2)
    for feeds in (
        g.feeds,
        {name: np.flip(x) - 1 * (x.dtype.kind == "f") for name, x in g.feeds.items()},
    ):
        assert_matches(program.run(feeds), reference(model, feeds))
    if build is not data_dependent_shape:
        assert {step.engine for step in program.plan} == {engine}


@pytest.mark.parametrize("index", [20, -21, 2**40])
def test_an_index_out_of_range_names_the_node(engine, index):
    g = Builder()
    model = g.model(embedding(g))
    program = npuc.compile(model, engine=engine)
    assert_engine(program, engine)
    ((name, ids),) = g.feeds.items()
    with pytest.raises(npuc.Error, match=r"Gather_0.*out of range"):
        program.run({name: np.where(np.arange(11) == 7, index, ids)})
    assert_matches(program.run(g.feeds), reference(model, g.feeds))


def test_a_long_sum_does_not_drift(engine):
    g = Builder()
    x = g.input(value=np.full((1, 512, 512, 8), 0.1, np.float32))
    model = g.model(g.GlobalAveragePool(g.Transpose(x, perm=[0, 3, 1, 2])))
    (mean,) = run_in(engine, model, g.feeds).values()
    np.testing.assert_allclose(mean, 0.1, rtol=2e-5)


def test_a_huge_tensor_is_refused_before_it_is_allocated(engine):
    g = Builder()
    model = g.model(g.ConstantOfShape(g.input(value=np.int64([2, 2]))))
    with pytest.raises(npuc.Error, match=r"ConstantOfShape_0.*the limit is 16 GiB"):
        npuc.compile(model, engine=engine).run({"x0": np.int64([1 << 17, 1 << 17])})


def batched_model():
    g = Builder()
    x = g.input(1, 3, 24, 24, declared=["n", 3, 24, 24])
    return g, g.model(g.Softmax(conv(g, g.Relu(conv(g, x, 3, 16)), 16, 8)))


def test_threads_share_a_program_across_batch_sizes(engine):
    g, model = batched_model()
    program = npuc.compile(model, engine=engine, threads=2)
    feeds = [{"x0": g.normal(1 + n % 3, 3, 24, 24)} for n in range(6)]
    results = {}

    def serve(n):
        results[n] = [program.run(feeds[n]) for _ in range(20)]

    threads = [threading.Thread(target=serve, args=(n,)) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for n, fed in enumerate(feeds):
        want = reference(model, fed)
        for got in results[n]:
            assert_matches(got, want)
    assert_engine(program, engine)


def test_memory_does_not_grow_with_runs(engine):
    g = Builder()
    model = g.model(g.Relu(g.MatMul(g.input(64, 32), g.normal(32, 64))))
    program = npuc.compile(model, engine=engine, threads=2)
    assert_engine(program, engine)
    tracemalloc.start()
    try:
        for _ in range(10_000):
            program.run(g.feeds)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 200_000


def test_two_quantized_branches_each_keep_their_own_post_ops(engine):
    g = Builder()

    def rounded(x, scale):
        return g.DequantizeLinear(g.QuantizeLinear(x, scale, np.int8(0)), scale, np.int8(0))

    x = rounded(g.input(1, 4, 5, 5), 0.03)

    def branch():
        w = g.DequantizeLinear(g.ints((4, 4, 1, 1), -127, 128, np.int8), 0.004)
        return rounded(g.Conv(x, w), 0.02)

    model = g.model(g.QuantizeLinear(g.Add(branch(), branch()), 0.04, np.int8(0)))
    steps = [s for s in npuc.compile(model, engine=engine).plan if s.op == "npu.conv"]
    quantizes = [sum(name.startswith("QuantizeLinear") for name in s.nodes) for s in steps]
    assert sorted(quantizes) == [1, 2]
