"""Symbolic inference is complete and exact: checked against ONNX Runtime's real shapes."""

import random

import npuc
import numpy as np
import pytest
from builder import Builder, literal_session
from npuc.api.open_dims import separate_open_dims
from npuc.dialects.function import main_function, returned
from npuc.dialects.tensor import name_of
from npuc.dialects.tensor_types import shape, type_of
from npuc.errors import ShapeError
from npuc.kernels.extents import evaluate, symbol
from npuc.rewrites.assumptions import assume_usual_extents
from onnx import TensorProto

END = 2**63 - 1


def extent(g, x, axis):
    return g.Gather(g.Shape(x), [axis])


def assumed(model):
    function = main_function(npuc.load(model).module)
    separate_open_dims(function)
    return function, assume_usual_extents(function)


def number(g, x, r, depth=2):
    """A vector of one number that is computed from the shape of `x`, and may be negative."""
    if depth == 0:
        return r.choice([extent(g, x, 2), extent(g, x, 3), g.Identity([r.randint(-3, 6)])])
    a = number(g, x, r, depth - 1)
    b = number(g, x, r, r.randrange(depth))

    def real(operation):
        return g.Cast(operation(g.Cast(a, to=TensorProto.FLOAT)), to=TensorProto.INT64)

    return r.choice(
        [
            lambda: r.choice([g.Add, g.Sub, g.Min, g.Max])(a, b),
            lambda: r.choice([g.Div, g.Mul, g.Mod])(a, [r.choice([-2, 2, 3])]),
            lambda: r.choice([g.Neg, g.Abs, g.Identity])(a),
            lambda: g.Where(r.choice([g.Less, g.Equal, g.GreaterOrEqual])(a, b), a, [2]),
            lambda: g.Cast(g.Cast(a, to=TensorProto.INT32), to=TensorProto.INT64),
            lambda: real(lambda x: r.choice([g.Ceil, g.Floor])(g.Div(x, 3.0))),
            lambda: real(lambda x: g.Add(g.Mul(x, 1.5), 0.5)),
        ]
    )()


def step(g, x, r):
    """One more op on `x[N, 2, H, W]`, whose result has that form too."""
    axis = r.choice([2, 3])
    strides = [r.randint(1, 3), r.randint(1, 3)]
    padding = r.choice(
        [{"pads": [r.randint(0, 2) for _ in range(4)]}]
        + [{"auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER", "VALID")]
    )

    def bound():
        return r.choice([[r.randint(-4, 4)], [-END], number(g, x, r, 1), number(g, x, r)])

    def count():
        return g.Add(g.Abs(number(g, x, r)), [1])

    def joined(*items):
        return g.Concat(*items, axis=0)

    def pool():
        rounds_up = "pads" in padding and r.randint(0, 1)
        return g.MaxPool(x, kernel_shape=[3, 3], strides=strides, ceil_mode=rounds_up, **padding)

    def ramp():
        limit = g.Squeeze(number(g, x, r))
        steps = g.Range(r.randint(-2, 2), limit, r.choice([-2, 1, 3]))
        return g.Add(g.ReduceMax(x, [3]), g.Cast(steps, to=TensorProto.FLOAT))

    scales = np.float32([1, 1, r.choice([0.5, 0.7, 1.5, 2]), r.choice([1, 1.25, 3])])
    return r.choice(
        [
            lambda: g.Conv(x, g.normal(2, 2, 3, r.randint(1, 3)), strides=strides, **padding),
            lambda: g.ConvTranspose(x, g.normal(2, 2, 3, 3), strides=strides, **padding),
            pool,
            ramp,
            lambda: g.Slice(x, bound(), bound(), [axis], [r.choice([-2, -1, 1, 1, 3])]),
            lambda: g.Slice(x, bound(), [END], [axis]),
            lambda: g.Pad(x, joined(count(), [r.randint(0, 2)]), 0.0, [axis]),
            lambda: g.Resize(x, "", scales),
            lambda: g.Resize(x, "", "", joined(extent(g, x, 0), [2], count(), count())),
            lambda: g.Reshape(x, joined([0, 2], extent(g, x, 3), [-1])),
            lambda: g.Reshape(x, [0, 2, -1, 2]),
            lambda: g.Tile(x, joined([1, 1, 2], count())),
            lambda: g.Expand(g.ReduceMax(x, [3]), count()),
            lambda: g.Add(x, g.Transpose(x, perm=[0, 1, 3, 2])),
            lambda: g.Concat(x, g.Slice(x, [1], [END], [axis]), axis=axis),
        ]
    )()


@pytest.mark.parametrize("seed", range(40))
def test_extents_of_a_random_graph_are_the_true_ones(seed):
    r = random.Random(seed)
    g = Builder(opset=19)
    x = g.input(2, 2, 12, 12, declared=["n", 2, "h", "w"])
    values = [x]
    for _ in range(3):
        values.append(step(g, values[-1], r))
    model = g.unchecked_model(*values[1:])
    try:
        plain = main_function(npuc.load(model).module)
        function, conditions = assumed(model)
    except ShapeError:
        return  # It fails at every usual shape.
    assert None not in shape(returned(function)[0])  # Later formulas may grow too long.
    for sizes in (2, 12, 12), (1, 16, 16), (3, 9, 14), (1, 1, 5), (1, 20, 7), (2, 4, 4):
        at = dict(zip("nhw", sizes, strict=True))
        fed = (sizes[0], 2, *sizes[1:])
        holds = tuple(evaluate(dim, at) for dim in shape(function.args[0])) == fed
        holds &= all(evaluate(a, at) == evaluate(b, at) for a, b, _ in conditions)
        if not holds or any(None in shape(value) for value in returned(function)):
            continue
        truths = [y.shape for y in literal_session(model).run(None, {x: g.normal(*fed)})]
        for typed in plain, function:
            for value, truth in zip(returned(typed), truths, strict=True):
                for dim, true_extent in zip(shape(value), truth, strict=True):
                    assert dim is None or evaluate(dim, at) == true_extent, (sizes, dim)


def test_the_inputs_of_a_decoder_come_to_share_their_symbols():
    g = Builder()
    x = g.input(1, 2, 4, declared=["b", "new", 4])
    mask = g.input(1, 5, 1, declared=[None, None, 1])
    caches = [g.input(1, 3, 4, declared=["b", "past", 4]) for _ in range(3)]
    placed = g.Add(x, g.Slice(g.normal(512, 4), [0], extent(g, x, 1)))
    sums = [g.Mul(g.Concat(cache, placed, axis=1), mask) for cache in caches]
    function, conditions = assumed(g.model(*sums, g.Slice(placed, [-1], [END], [1])))
    assert [str(type_of(value)) for value in (*function.args, returned(function)[-1])] == [
        "float32[b, new, 4]",
        "float32[b, new + past, 1]",
        *["float32[b, past, 4]"] * 3,
        "float32[b, 1, 4]",
    ]
    for new, allowed in (0, False), (1, True), (512, True), (513, False):
        at = {"b": 1, "new": new, "past": 0}
        assert all(evaluate(a, at) == evaluate(b, at) for a, b, _ in conditions) == allowed
    assert len(assume_usual_extents(function, conditions)) == len(conditions)


def test_an_equality_that_no_symbol_solves_is_a_condition():
    g = Builder()
    x = g.input(1, 1, 8, declared=[1, 1, "h"])
    halved = g.MaxPool(x, kernel_shape=[2], strides=[2])
    function, conditions = assumed(g.model(g.Add(x, g.Resize(halved, "", [1.0, 1.0, 2.0]))))
    h = symbol("h")
    assert shape(returned(function)[0]) == (1, 1, h)
    assert (h, 2 * (h // 2), "nn.add") in [(a, b, op.name) for a, b, op in conditions]


def test_every_open_dim_gets_a_symbol_of_its_own():
    g = Builder()
    x = g.input(1, 2, 3, 4, 5, declared=["n", "n", "n_2", None, None])
    function, _ = assumed(g.model(g.Relu(x)))
    assert len({name_of(dim) for dim in shape(function.args[0])} - {None}) == 5
