import copy
import math
import operator
import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from npuc.kernels.extents import (
    at_most,
    bounds,
    broadcast,
    ceil_div,
    evaluate,
    maximum,
    minimum,
    parse_extent,
    substitute,
    symbol,
    symbols_of,
)

a, b, c = map(symbol, "abc")
NAMES = ("a", "b", "past + 1")
FUNCTIONS = (
    *(operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod),
    *(minimum, maximum, ceil_div),
)
trees = st.recursive(
    st.sampled_from(NAMES) | st.integers(-3, 9),
    lambda inner: st.tuples(st.sampled_from(FUNCTIONS), inner, inner),
    max_leaves=8,
)
points = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 20)))
seeded = settings(derandomize=True, deadline=None, max_examples=400)


def computed(tree, leaf):
    if isinstance(tree, tuple):
        function, left, right = tree
        return function(computed(left, leaf), computed(right, leaf))
    return leaf(tree) if isinstance(tree, str) else tree


@seeded
@given(trees, points)
def test_an_extent_means_what_its_arithmetic_does(tree, point):
    try:
        expected = computed(tree, point.get)
    except ZeroDivisionError:
        assume(False)
        return
    extent = computed(tree, symbol)
    assert evaluate(extent, point) == expected
    assert evaluate(substitute(extent, {"a": point["a"]}), point) == expected
    low, high = bounds(extent)
    assert low <= expected <= high
    assert parse_extent(str(extent)) == extent
    assert pickle.loads(pickle.dumps(extent)) == copy.deepcopy(extent) == extent


def test_equal_extents_have_one_form():
    assert (a + b) * (a - b) == a * a - b * b
    assert (a * b + a) // (b + 1) == a
    assert (6 * a * b) // (4 * a) == b + b // 2
    assert (4 * a + b) // 4 == a + b // 4
    assert a // 2 // 3 == a // 6
    assert a // b // c == a // (b * c)
    assert ((a - 1) // 2 + 1 - 1) // 2 + 1 == ceil_div(a, 4) == (a + 3) // 4
    assert a % 4 // 4 == 0
    assert minimum(minimum(a, 5), minimum(b, 3)) == minimum(3, minimum(b, a))
    assert broadcast(broadcast(a, b), a) == broadcast(b, a)
    assert broadcast(a, minimum(a, 512)) == a


def test_numbers_mix_in_on_either_side():
    assert np.int64(2) * a == a * np.int32(2) == sum([a, a]) == math.prod([2, a])
    assert np.int64(7) // a == 7 // a
    assert type(a + np.int64(1) - a) is int
    assert divmod(2 * a + 1, 2) == (a, 1)
    assert symbols_of(a // b + 1) == {"a", "b"}
    assert evaluate(a // b, {"a": 3, "b": 0}) == 0
    assert evaluate(broadcast(a, b), {"a": 1, "b": 0}) == 0


@pytest.mark.parametrize("misuse", [lambda: a < 1, lambda: range(a), lambda: a * 0.5])
def test_an_extent_is_no_number(misuse):
    with pytest.raises(TypeError):
        misuse()


def test_order_is_proved():
    assert at_most(4 * (a // 4), a)
    assert at_most(b * (a // b), a)
    assert at_most(a, 4 * ceil_div(a, 4))
    assert at_most(c * minimum(a, b), c * a)
    assert at_most(a // 4, a // 2)
    assert not at_most(a, a * b)
    assert bounds(a % 4) == (0, 3)
    assert bounds(3 - a) == (-math.inf, 3)


@pytest.mark.parametrize(
    "text", ["", "a +", "a ** 2", "f(a, b)", "1.5", "*".join(f"(a{i} + 1)" for i in range(40))]
)
def test_bad_text_is_refused(text):
    with pytest.raises(ValueError, match="extent"):
        parse_extent(text)
