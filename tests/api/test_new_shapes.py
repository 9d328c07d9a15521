"""A run at new extents skips the search for a leg, and none of the checks."""

from unittest.mock import patch

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.engines.runner import Runner

G = Builder()
JOINED = G.Concat(G.input(2, 3, declared=["a", 3]), G.input(2, 3, declared=["b", 3]), axis=0)
MODEL = G.model(G.Relu(JOINED), JOINED)


@pytest.fixture
def program():
    program = npuc.compile(MODEL, engine="numpy")
    program.run(G.feeds)
    return program


def test_any_extents_may_change(program):
    with patch.object(Runner, "run", side_effect=AssertionError):
        for a, b in [(2, 5), (2, 6), (7, 6), (1, 1), (2, 1), (2, 2)]:
            feeds = {"x0": G.normal(a, 3), "x1": G.normal(b, 3)}
            assert_matches(program.run(feeds), reference(MODEL, feeds))


def test_strided_feeds(program):
    feeds = {"x0": G.normal(3, 5).T, "x1": G.normal(4, 6)[:, ::2]}
    assert_matches(program.run(feeds), reference(MODEL, feeds))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x1": np.ones((5, 4), "f")}, "input 'x1' must be"),
        ({"x1": np.ones((5, 3), "d")}, "input 'x1' must be"),
        ({"x1": np.ones((), "f")}, "input 'x1' must be"),
        ({"x2": np.ones((5, 3), "f")}, "no input 'x2'"),
    ],
)
def test_bad_feeds(program, change, message):
    with pytest.raises(npuc.Error, match=message):
        program.run(G.feeds | change)
