"""Loops and branches that are one step of a program, and those that cannot be."""

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import ENGINES, check_every_shape

pytestmark = pytest.mark.usefixtures("verified_lowering")


def parsed(text):
    return onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 19]>\n' + text)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def routes(model, runs):
    """Those of the native plan, once all `runs` have matched."""
    program = npuc.compile(model)
    for feeds in runs:
        assert_matches(program.run(feeds), reference(model, feeds))
    return [(step.route, step.engine) for step in program.plan]


SCAN = parsed("""
g (float[N, 3] h, float[N, T, 3] x, float[3, 3] w) => (float[N, 3] last, float[N, 3, T] all) {
  last, all = Scan <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
      scan_output_axes = [-1], scan_output_directions = [1],
      body = b (float[N, 3] s, float[N, 3] e) => (float[N, 3] next, float[N, 3] seen) {
    p = MatMul(s, w)
    q = Add(p, e)
    next = Softmax(q)
    seen = Identity(s)
  }> (h, x)
}""")


def test_a_scan_is_one_step_at_every_shape():
    sizes = (2, 4), (1, 1), (19, 7)
    runs = [{"h": normal(n, 3), "x": normal(n, t, 3), "w": normal(3, 3)} for n, t in sizes]
    check_every_shape(SCAN, runs)


ROWS = parsed("""
g (int64 count, float[T, 2] x, float[2] a, float[2] b) => (float[2] c, float[2] d, float[K, 2] y) {
  c, d, y = Loop <body = b (int64 i, bool go, float[2] p, float[2] q)
      => (bool on, float[2] p2, float[2] q2, float[2] piece) {
    on = Identity(go)
    [row] row = Gather(x, i)
    p2 = Add(q, row)
    q2 = Identity(p)
    piece = Mul(p, row)
  }> (count, "", a, b)
}""")


def rows(count, length):
    return {"count": np.array(count), "x": normal(length, 2), "a": normal(2), "b": -normal(2)}


def test_an_input_may_give_the_trip_count_and_carried_values_may_swap():
    check_every_shape(ROWS, [rows(3, 5), rows(1, 1), rows(40, 40)])


def test_a_loop_may_make_no_trip():
    routes(ROWS, [rows(2, 2), rows(0, 2), rows(-1, 2)])


COLLATZ = parsed("""
g (int64 limit, bool start, int64 n, float[N] x) => (int64 end, float[N] y)
    <int64 one = {1}, int64 two = {2}, int64 three = {3}> {
  end, y = Loop <body = b (int64 i, bool go, int64 m, float[N] v)
      => (bool on, int64 next, float[N] v2) {
    rest = Mod(m, two)
    odd = Equal(rest, one)
    next, v2 = If (odd) <
      then_branch = t () => (int64 up, float[N] more) {
        tripled = Mul(m, three)
        up = Add(tripled, one)
        time = Cast <to = 1> (i)
        more = Add(v, time)
      }, else_branch = e () => (int64 down, float[N] less) {
        down = Div(m, two)
        mean = ReduceMean(v)
        less = Sub(mean, v)
      }>
    on = Greater(next, one)
  }> (limit, start, n, x)
}""")


def test_a_body_may_branch_and_end_its_loop():
    cases = (1 << 62, True, 7, 3), (5, True, 27, 20), (9, False, 6, 1), (0, True, 6, 2)
    names = "limit", "start", "n"
    runs = [dict(zip(names, map(np.array, c), strict=False), x=normal(c[3])) for c in cases]
    check_every_shape(COLLATZ, runs)


def test_loops_nest():
    model = parsed("""
    g (float[T, 2] x) => (float[T, 2] y) <float limit = {9}, float[2] s = {1, 2}, bool yes = {1}> {
      y = Scan <num_scan_inputs = 1, body = b (float[2] e) => (float[2] grown) {
        size = Abs(e)
        grown = Loop <body = c (int64 i, bool go, float[2] v) => (bool on, float[2] v2) {
          v2 = Add(v, s)
          top = ReduceMax <keepdims = 0> (v2)
          on = Less(top, limit)
        }> ("", yes, size)
      }> (x)
    }""")
    check_every_shape(model, [{"x": 4 * normal(t, 2)} for t in (1, 6)])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bad_index_ends_even_an_endless_loop(engine):
    model = parsed("""
    g (bool[T] x, int64 n) => (int64 m) <bool yes = {1}> {
      m = Loop <body = b (int64 i, bool go, int64 k) => (bool on, int64 k2) {
        [look] on = Gather(x, i)
        k2 = Add(k, i)
      }> ("", yes, n)
    }""")
    program = npuc.compile(model, engine=engine)
    with pytest.raises(npuc.Error, match=r"look.*out of range"):
        program.run({"x": np.array([True, True]), "n": np.array(0)})
    assert program.run({"x": np.array([True, True, False]), "n": np.array(0)})["m"] == 3
    assert {step.engine for step in program.plan} == {engine}


def choice(otherwise):
    return parsed(f"""
    g (bool c, float[N] x, float[M] z) => (float[K] y) {{
      y = If (c) <then_branch = t () => (float[K] a) {{ a = Relu(x) }},
                  else_branch = e () => (float[K] b) {{ b = {otherwise} }}>
    }}""")


def test_a_light_branch_is_a_step():
    runs = [{"c": np.array(n > 3), "x": normal(n), "z": normal(2)} for n in (2, 9)]
    check_every_shape(choice("Neg(x)"), runs)


@pytest.mark.parametrize("otherwise", ["Neg(z)", "Add(x, z)"])
def test_a_side_that_is_not_taken_does_not_limit_shapes(otherwise):
    cases = (True, 3, 5), (False, 2, 2), (True, 4, 7)
    runs = [{"c": np.array(c), "x": normal(n), "z": normal(m)} for c, n, m in cases]
    assert routes(choice(otherwise), runs) == [("map", "native")]


def test_a_loop_whose_types_change_runs_its_body_as_a_program():
    model = parsed("""
    g (int64 n, float[N] x) => (float[K] y) {
      y = Loop <body = b (int64 i, bool go, float[?] v) => (bool on, float[?] v2) {
        on = Identity(go)
        v2 = Concat <axis = 0> (v, x)
      }> (n, "", x)
    }""")
    assert ("generic", "numpy") in routes(model, [{"n": np.array(3), "x": normal(2)}])


@pytest.mark.parametrize(
    ("axis", "exclusive", "reverse", "dtype"),
    [(0, 0, 0, np.float32), (-1, 1, 0, np.int64), (1, 0, 1, np.float64), (0, 1, 1, np.int32)],
)
def test_running_sums_take_open_extents(axis, exclusive, reverse, dtype):
    g = Builder()
    x = g.input(value=np.zeros((2, 3), dtype), declared=["n", "m"])
    model = g.model(g.CumSum(x, np.array(axis), exclusive=exclusive, reverse=reverse))
    check_every_shape(model, [{"x0": (9 * normal(*s)).astype(dtype)} for s in [(1, 1), (5, 19)]])


def test_a_body_may_hold_kernels_and_read_what_was_computed_before_it():
    model = parsed("""
    g (float[1, 2, H, W] x, float[2, 4, 3, 3] w) => (float[1, 2, H, W] y, float[3, 1, 2, H, W] all)
        <int64 n = {3}> {
      fixed = Sigmoid(x)
      last, all = Loop <body = b (int64 i, bool go, float[1, 2, H, W] v)
          => (bool on, float[1, 2, H, W] v2, float[1, 2, H, W] pooled) {
        on = Identity(go)
        both = Concat <axis = 1> (fixed, v)
        sums = Conv <pads = [1, 1, 1, 1]> (both, w)
        v2 = Tanh(sums)
        pooled = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (v2)
      }> (n, "", x)
      y = Add(last, fixed)
    }""")
    runs = [{"x": normal(1, 2, *size), "w": normal(2, 4, 3, 3) / 9} for size in [(4, 5), (21, 9)]]
    check_every_shape(model, runs, threads=2)


def test_a_trip_count_that_is_computed_starts_a_segment():
    model = parsed("""
    g (int64[N] counts, float[2] x) => (float[K, 2] all) {
      n = ReduceMax <keepdims = 0> (counts)
      last, all = Loop <body = b (int64 i, bool go, float[2] v)
          => (bool on, float[2] v2, float[2] piece) {
        on = Identity(go)
        v2 = Add(v, x)
        piece = Neg(v)
      }> (n, "", x)
    }""")
    runs = [{"counts": np.array(counts), "x": normal(2)} for counts in ([1, 4], [9, 2, 3])]
    assert routes(model, runs) == [("reduce", "native"), ("loop", "native")]


def test_a_heavy_body_keeps_its_threads():
    runs = [{"h": normal(1, 2, 2), "x": normal(2, 2, 2)}]
    text = """
    g (float[1, D, D] h, float[2, D, D] x) => (float[1, D, D] y) {
      y = Scan <num_scan_inputs = 1, body = b (float[1, D, D] s, float[D, D] e)
          => (float[1, D, D] next) { next = MatMul(s, e) }> (h, x)
    }"""
    assert routes(parsed(text.replace("D", "2")), runs) == [("loop", "native")]
    runs = [{"h": normal(1, 260, 260) / 99, "x": normal(2, 260, 260) / 16}]
    assert ("gemm", "native") in routes(parsed(text.replace("D", "260")), runs)


def test_an_input_that_only_picks_a_branch_costs_no_step():
    model = parsed("""
    g (int64 rate, float[N] x) => (float[?] y) <int64 high = {16000}> {
      c = Equal(rate, high)
      y = If (c) <then_branch = t () => (float[?] a) { a = Softmax(x) },
                  else_branch = e () => (float[?] b) { b = Concat <axis = 0> (x, x) }>
    }""")
    runs = [{"rate": np.array(rate), "x": normal(3)} for rate in (8000, 16000, 0, -1, 1 << 40, 7)]
    assert routes(model, runs) == [("copy", "native")]
    assert len(routes(model, runs[:2])) == 1
