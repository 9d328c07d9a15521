"""The Winograd route, on sizes that do not fill its tiles and on values that are not finite."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import THREADS, assert_engine, check, run_in, seeded

pytestmark = pytest.mark.usefixtures("verified_lowering")

EXTENTS = st.sampled_from([13, 14, 16, 19, 32])
WIDTHS = st.sampled_from([32, 33, 47, 64])


def conv(g, x, channels, features, pads=(1, 1, 1, 1)):
    return g.Conv(x, g.normal(features, channels, 3, 3) / 16, g.normal(features), pads=pads)


@seeded(12)
@given(EXTENTS, EXTENTS, WIDTHS, WIDTHS, st.data())
def test_any_geometry(height, width, channels, features, data):
    g, draw = Builder(), data.draw
    x, pads = (
        g.input(draw(st.integers(1, 3)), channels, height, width),
        [draw(st.integers(0, 3)) for _ in range(4)],
    )
    y = g.Relu(conv(g, x, channels, features, pads))
    z = g.Add(conv(g, y, features, features), y)
    pooled = g.MaxPool(z, kernel_shape=[3, 3], pads=[1] * 4)
    users = [z, conv(g, g.Concat(y, z, pooled, axis=1), 3 * features, 32)]
    plan = check(g, draw(st.sampled_from(users)), threads=draw(THREADS))
    assert "winograd" in [step.route for step in plan]


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_never_becomes_finite(special):
    g = Builder()
    x = g.normal(1, 32, 17, 18)
    x[0, 3, 0, 0] = x[0, 9, 7, 10] = x[0, 31, 16, 17] = special
    y = conv(g, g.input(value=x), 32, 32)
    model = g.model(y)
    program = npuc.compile(model)
    got, want = program.run(g.feeds)[y], reference(model, g.feeds)[y]
    assert "winograd" in [step.route for step in program.plan]
    assert_engine(program, "native")
    finite = np.isfinite(got)
    assert finite.mean() > 0.5
    np.testing.assert_allclose(got[finite], want[finite], atol=1e-4)
    direct = run_in("native", model, g.feeds, disable=["winograd"])[y]
    np.testing.assert_array_equal(np.isfinite(direct), np.isfinite(want))


@pytest.mark.parametrize("declared", [["N", 64, 12, 10], ["N", 64, "H", "W"]])
def test_open_extents(declared):
    g = Builder()
    x = g.input(1, 64, 12, 10, declared=declared)
    model = g.model(g.Add(g.Conv(x, g.normal(64, 64, 3, 3) / 24, pads=[1] * 4), x))
    program = npuc.compile(model)
    images = [(1, 1), (7, 18), (33, 4)] if "H" in declared else [(12, 10)] * 3
    for batch, image in zip((2, 1, 3), images, strict=True):
        feeds = {"x0": g.normal(batch, 64, *image)}
        assert_matches(program.run(feeds), reference(model, feeds), atol=1e-3)
        assert "winograd" in [step.route for step in program.plan]
        assert not any(step.reason for step in program.plan)
