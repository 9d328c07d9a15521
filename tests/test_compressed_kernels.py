"""Products with compressed weights, in every layout, with parameters that may change each run."""

import ml_dtypes
import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import ENGINES, THREADS, assert_engine, check, seeded
from npuc.engines import runner

ROWS = st.sampled_from([1, 2, 4, 5, 13, 40])
COLUMNS = st.sampled_from([2, 7, 8, 33, 70])
CODE_TYPES = [np.uint8, np.int8, ml_dtypes.uint4, ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.int2]


def codes(g, shape, dtype):
    limits = ml_dtypes.iinfo(dtype)
    return g.ints(shape, int(limits.min), int(limits.max) + 1, dtype)


def given_or_constant(g, draw):
    return lambda value: g.input(value=value) if draw(st.booleans()) else value


def is_compressed(plan):
    return [step.op for step in plan if "mul" in step.op] == ["npu.compressed_matmul"]


@seeded(40)
@given(ROWS, COLUMNS, st.sampled_from(CODE_TYPES), st.sampled_from([2, 6, 16, 32]), st.data())
def test_blocked_dequantize(rows, columns, dtype, block, data):
    g, draw = Builder(opset=25), data.draw
    depth, flipped = draw(st.sampled_from([3, 32, 50, 96])), draw(st.booleans())
    shape, x = (-(-depth // block), columns), g.normal(rows, depth)
    w, scale, zero = codes(g, (depth, columns), dtype), g.normal(*shape), codes(g, shape, dtype)
    centred = draw(st.booleans())
    spread = [p.astype(float).repeat(block, 0)[:depth] for p in (scale, zero)]
    want = x @ ((w.astype(float) - spread[1] * centred) * spread[0])
    operands = [w, scale, zero][: 2 + centred]
    operands = [given_or_constant(g, draw)(p.T.copy() if flipped else p) for p in operands]
    weights = g.DequantizeLinear(*operands, axis=int(flipped), block_size=block)
    y = g.Relu(g.Gemm(g.input(value=x), weights, transB=flipped))
    for engine in ENGINES:
        program = npuc.compile(g.unchecked_model(y), engine=engine, threads=draw(THREADS))
        assert_engine(program, engine)
        assert_matches(program.run(g.feeds)[y], np.maximum(want, 0).astype(np.float32))
        assert is_compressed(program.plan)


@seeded(40)
@given(ROWS, COLUMNS, st.sampled_from(["KN", "NK", "GSN", "NGS", "GNS"]), st.data())
def test_spelled_out_decompression(rows, columns, order, data):
    g, draw = Builder(), data.draw
    groups, size = draw(st.sampled_from([1, 2, 7])), draw(st.sampled_from([2, 5, 8, 32]))
    extent = {"G": groups, "S": size, "K": groups * size, "N": columns}
    dtype, given = draw(st.sampled_from(CODE_TYPES[:2])), given_or_constant(g, draw)

    def parameter_shape():
        varying = draw(st.sampled_from(["GN", "N", "G", ""]))
        return [extent[axis] if axis in varying else 1 for axis in order]

    w = g.Cast(given(codes(g, [extent[axis] for axis in order], dtype)), to=1)
    if draw(st.booleans()):
        w = g.Sub(w, g.Cast(given(codes(g, parameter_shape(), dtype)), to=1))
    shape = parameter_shape()
    scale = g.Reshape(g.Cast(given(g.normal(np.prod(shape)).astype(np.float16)), to=1), shape)
    w = g.Mul(*draw(st.permutations([w, scale])))
    w = g.Transpose(w, perm=[order.index(axis) for axis in "KGSN" if axis in order])
    x = g.input(*draw(st.sampled_from([(rows,), (2, rows), ()])), extent["K"])
    y = g.Add(g.MatMul(x, g.Reshape(w, [-1, columns])), g.normal(columns))
    plan = check(g, y, threads=draw(THREADS))
    assert is_compressed(plan) or not g.feeds.keys() - {x}  # Small constants may be folded.


def nbits(g, x, depth, columns, bits, block, zero_points, given=np.asarray):
    groups = -(-depth // block)
    w = codes(g, (columns, groups, block * bits // 8), np.uint8)
    zero = {
        "none": [],
        "packed": [codes(g, (columns, -(-groups * bits // 8)), np.uint8)],
        "float": [g.positive(columns, groups) * 2],
    }[zero_points]
    operands = map(given, [w, g.normal(columns, groups), *zero])
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return g.MatMulNBits(x, *operands, domain="com.microsoft", **sizes)


@seeded(40)
@given(ROWS, COLUMNS, st.sampled_from([16, 32, 128]), st.data())
def test_matmul_nbits(rows, columns, block, data):
    g, draw = Builder(), data.draw
    depth = draw(st.sampled_from([7, 32, 50, 128, 161]))
    zero_points = draw(st.sampled_from(["none", "packed", "float"]))
    bits = 4 if zero_points == "float" else draw(st.sampled_from([2, 4, 8]))
    x, given = g.input(rows, depth), given_or_constant(g, draw)
    y = nbits(g, x, depth, columns, bits, block, zero_points, given)
    assert is_compressed(check(g, y, threads=draw(THREADS)))


@pytest.mark.parametrize(("depth", "columns"), [(1, 9), (40, 1), (1, 1)])
@pytest.mark.parametrize("zero_points", ["packed", "float"])
def test_a_single_row_or_column_of_weights(depth, columns, zero_points):
    g = Builder()
    check(g, nbits(g, g.input(3, depth), depth, columns, 4, 16, zero_points))


@pytest.mark.parametrize("strides", [1, 2])
def test_pointwise_convolution(strides):
    g = Builder()
    scale, zero = g.input(9), codes(g, 9, np.uint8)
    w = g.DequantizeLinear(codes(g, (9, 6, 1, 1), np.uint8), scale, zero, axis=0)
    plan = check(g, g.Conv(g.input(2, 6, 5, 3), w, g.normal(9), strides=[strides] * 2))
    assert is_compressed(plan) == (strides == 1)


@pytest.mark.parametrize("engine", ENGINES)
def test_new_weights_need_no_recompile(engine, monkeypatch):
    g = Builder()
    y = nbits(g, g.input(2, 64), 64, 9, 4, 16, "packed", lambda value: g.input(value=value))
    model = g.model(y)
    program = npuc.compile(model, engine=engine)
    assert_engine(program, engine)
    monkeypatch.delattr(runner.Runner, "_compile")
    for name in g.feeds:
        g.feeds[name] = np.flip(g.feeds[name])
        assert_matches(program.run(g.feeds), reference(model, g.feeds))


@pytest.mark.parametrize(
    ("start", "end", "axis", "compressed"),
    [(0, 20, 1, True), (0, 9, 1, False), (2, 24, 1, False), (0, 4, 0, False)],
)
def test_only_a_slice_of_the_last_group_is_followed(start, end, axis, compressed):
    g = Builder()
    w = g.Mul(g.Cast(codes(g, (5, 3, 8), np.int8), to=1), g.input(5, 3, 1))
    w = g.Slice(g.Reshape(w, [5, 24]), [start], [end], [axis])
    y = g.Gemm(g.input(2, end - start if axis else 24), w, transB=1)
    assert is_compressed(check(g, y)) == compressed


@pytest.mark.parametrize("fed", [False, True])
def test_a_long_sum_of_positive_activations_keeps_its_digits(fed):
    g = Builder()
    w, x = codes(g, (25088, 16), np.int8), g.input(value=np.abs(g.normal(1, 25088)))
    w = g.DequantizeLinear(g.input(value=w) if fed else w, g.positive(16), axis=1)
    assert is_compressed(check(g, g.MatMul(x, w)))
