"""Scatters that need no indices, and random tensors that do not end a segment."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import check_every_shape
from test_native_control_flow import normal, parsed


def columns(first, second, reduction="none"):
    """x[1:, [first, second]] = -x[1:, :2]"""
    return parsed(f"""
    g (float[N, 5] x) => (float[N, 5] y) <int64 zero = {{0}}, int64 one = {{1}},
        int64[1] last = {{-1}}, int64[2] at = {{{first}, {second}}},
        int64[2] low = {{1, 0}}, int64[2] high = {{9223372036854775807, 2}}> {{
      dims = Shape(x)
      n = Gather(dims, zero)
      part = Slice(x, low, high)
      updates = Neg(part)
      grid = Shape(updates)
      numbers = Range(one, n, one)
      column = Unsqueeze(numbers, last)
      rows = Expand(column, grid)
      columns = Expand(at, grid)
      i = Unsqueeze(rows, last)
      j = Unsqueeze(columns, last)
      indices = Concat <axis = -1> (i, j)
      y = ScatterND <reduction = "{reduction}"> (x, indices, updates)
    }}""")


@pytest.mark.parametrize("at", [(0, 1), (2, 3), (-2, -1)])
def test_assigning_to_a_box_is_native(at):
    check_every_shape(columns(*at), [{"x": normal(n, 5)} for n in (2, 7)])


@pytest.mark.parametrize("case", [(0, 2), (3, 2), (-1, 0), (0, 1, "add")])
def test_other_scatters_stay(case):
    model, feeds = columns(*case), {"x": normal(4, 5)}
    program = npuc.compile(model)
    assert_matches(program.run(feeds), reference(model, feeds))
    assert "nn.scatter_nd" in [step.op for step in program.plan]


def test_a_box_that_is_out_of_range_is_refused():
    with pytest.raises(npuc.Error, match="out of range"):
        npuc.compile(columns(4, 5)).run({"x": normal(4, 5)})


def test_a_masked_copy_needs_no_count():
    model = parsed("""
    g (float[N, 3] x) => (float[N, 3] y) <int64[1] zero = {0}> {
      z = Sin(x)
      mask = Less(x, z)
      found = NonZero(mask)
      places = Transpose(found)
      chosen = GatherND(z, places)
      dims = Shape(places)
      count = Gather(dims, zero)
      updates = Slice(chosen, zero, count)
      y = ScatterND(x, places, updates)
    }""")
    check_every_shape(model, [{"x": x} for x in (normal(4, 3), 1 + abs(normal(2, 3)))])


@pytest.mark.parametrize(
    ("kind", "attributes", "mean", "deviation"),
    [
        ("RandomNormalLike", {"mean": 3.0, "scale": 2.0}, 3, 2),
        ("RandomUniformLike", {"low": -1.0, "high": 5.0}, 2, 3**0.5),
    ],
)
def test_noise_is_new_on_each_run_unless_it_has_a_seed(kind, attributes, mean, deviation):
    for seed in {}, {"seed": 7.0}:
        g = Builder()
        noise = getattr(g, kind)(g.input(2, declared=["n"]), **attributes, **seed)
        program = npuc.compile(g.model(g.Neg(noise)))
        (a,), (b,) = (program.run({"x0": normal(40000)}).values() for _ in range(2))
        assert np.array_equal(a, b) == bool(seed)
        np.testing.assert_allclose([-a.mean(), a.std()], [mean, deviation], atol=0.1)
        assert [step.engine for step in program.plan] == ["numpy", "native"]
