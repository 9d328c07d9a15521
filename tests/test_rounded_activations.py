"""Products of compressed weights with activations that are rounded to int8 block by block."""

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import ENGINES, THREADS, assert_engine, run_in, seeded
from test_compressed_kernels import CODE_TYPES, COLUMNS, ROWS, codes, given_or_constant


def rounded(x, block):
    blocks = np.pad(x, [(0, 0), (0, -x.shape[1] % block)]).reshape(len(x), -1, block)
    peak = np.abs(blocks).max(-1, keepdims=True)
    steps = np.rint(blocks * (np.float32(127) / peak))
    return (steps * (peak / 127)).reshape(len(x), -1)[:, : x.shape[1]]


def permissive(g, x, depth, columns, bits=4, block=32, w=None, given=np.asarray, level=4):
    groups = -(-depth // block)
    w = codes(g, (columns, groups, block * bits // 8), np.uint8) if w is None else w
    zero = codes(g, (columns, -(-groups * bits // 8)), np.uint8)
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level}
    parameters = map(given, [g.normal(columns, groups), zero])
    return g.MatMulNBits(x, w, *parameters, domain="com.microsoft", **sizes)


def precision(program):
    (step,) = (step for step in program.plan if step.op == "npu.compressed_matmul")
    return step.precision


def in_float(model):
    """ONNX Runtime rounds only for some sizes, so it is given the rounded activations."""
    exact = type(model)()
    exact.CopyFrom(model)
    for attribute in (a for node in exact.graph.node for a in node.attribute):
        attribute.i *= attribute.name != "accuracy_level"
    return exact


@seeded(20)
@given(ROWS, COLUMNS, st.sampled_from([2, 4, 8]), st.sampled_from([16, 32, 128]), st.data())
def test_accuracy_level_4(rows, columns, bits, block, data):
    g, draw = Builder(), data.draw
    depth = draw(st.sampled_from([161, 256]))
    x = g.input(rows, depth)
    model = g.model(permissive(g, x, depth, columns, bits, block, given=given_or_constant(g, draw)))
    want = reference(in_float(model), g.feeds | {x: rounded(g.feeds[x], block)})
    for engine in ENGINES:
        program = npuc.compile(model, engine=engine, threads=draw(THREADS))
        assert_engine(program, engine)
        assert_matches(program.run(g.feeds), want)
        assert precision(program) == "int8"


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("bits", [4, 8])
def test_the_largest_products_do_not_saturate(engine, bits):
    g = Builder()
    x = g.input(value=np.repeat([[1], [-1]], 256, 1).astype(np.float32))
    w = np.resize(np.uint8([255, 0, 128]), 35).repeat(32 * bits).reshape(35, 2, -1)
    model = g.model(permissive(g, x, 256, 35, bits, block=128, w=w))
    want = reference(in_float(model), g.feeds)
    assert_matches(run_in(engine, model, g.feeds), want)


@pytest.mark.parametrize("engine", ENGINES)
def test_zeros_stay_zero_and_what_is_not_finite_stays_so(engine):
    g = Builder()
    value = g.normal(5, 64)
    value[0], value[1, 3], value[2, 40], value[3] = 0, np.nan, -np.inf, 1e-42
    y = permissive(g, g.input(value=value), 64, 9)
    got = run_in(engine, g.model(y), g.feeds)[y]
    assert not got[0].any()
    assert np.isfinite(got).sum(1).tolist() == [9, 0, 0, 9, 9]


@pytest.mark.parametrize(
    ("bits", "level", "fed", "disable"),
    [
        (8, 1, False, ()),
        (4, 1, False, ()),
        (4, 4, True, ()),
        (4, 4, False, "quant-round-activations"),
    ],
)
def test_other_products_stay_in_float(bits, level, fed, disable):
    g = Builder()
    w = g.input(value=codes(g, (9, 2, 16), np.uint8)) if fed else None
    model = g.model(permissive(g, g.input(3, 64), 64, 9, bits, w=w, level=level))
    program = npuc.compile(model, disable=disable)
    assert_matches(program.run(g.feeds), reference(in_float(model), g.feeds))
    assert precision(program) == "float32"


@seeded(20)
@given(ROWS, COLUMNS, st.sampled_from(CODE_TYPES), st.sampled_from([0, 16, 32]), st.data())
def test_the_user_may_ask_for_it(rows, columns, dtype, block, data):
    g, depth = Builder(opset=25), data.draw(st.sampled_from([96, 128, 200]))
    shape = (-(-depth // block), columns) if block else (columns,)
    w, scale, zero = codes(g, (depth, columns), dtype), g.normal(*shape), codes(g, shape, dtype)
    weights = g.DequantizeLinear(w, scale, zero, axis=0 if block else 1, block_size=block)
    y = g.MatMul(x := g.input(rows, depth), weights)
    scale, zero = (p.astype(float).repeat(block, 0)[:depth] if block else p for p in (scale, zero))
    want = rounded(g.feeds[x], block or 64) @ ((w.astype(float) - zero.astype(float)) * scale)
    for engine in ENGINES:
        program = npuc.compile(g.unchecked_model(y), engine=engine, round_activations=True)
        assert_engine(program, engine)
        assert_matches(program.run(g.feeds)[y], want.astype(np.float32))
        assert precision(program) == "int8"


def test_the_cache_tells_the_two_apart(tmp_path):
    g = Builder()
    onnx.save(g.model(permissive(g, g.input(3, 64), 64, 9, level=0)), path := tmp_path / "m.onnx")
    programs = [npuc.compile(path, round_activations=asked) for asked in (False, True, False)]
    assert list(map(precision, programs)) == ["float32", "int8", "float32"]
    with pytest.raises(npuc.Error, match="round_activations must be True or False, not 'no'"):
        npuc.compile(path, round_activations="no")
