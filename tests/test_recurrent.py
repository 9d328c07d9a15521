"""Recurrent layers and padding modes in tile ops, at several shapes from one compile."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from kernel_checks import ENGINES, check_every_shape

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
FEATURES = 5
BOTH_WAYS = {"direction": "bidirectional"}


def layer(kind, size, given, *, layout=0, dtype=np.float32, shape=("T", "N"), **attributes):
    """A model, and a function from the steps and the batch to its feeds."""
    g = Builder()
    ways, rows = 1 + (attributes.get("direction") == "bidirectional"), GATES[kind] * size

    def swapped(a, b, *rest):
        return [b, a, *rest] if layout else [a, b, *rest]

    def feeds(steps, batch):
        made = {"x": g.normal(*swapped(steps, batch, FEATURES)).astype(dtype)}
        if "lengths" in given:
            made["lengths"] = np.roll(np.arange(batch, dtype=np.int32), -1) % (steps + 1)
        for state in {"h", "c"} & {*given}:
            made[state] = g.normal(*swapped(ways, batch, size)).astype(dtype)
        return made

    def weights(*shape):
        return (g.normal(ways, *shape) / 3).astype(dtype)

    state = swapped(ways, shape[1], size)
    declared = {"x": swapped(*shape, FEATURES), "lengths": shape[1:], "h": state, "c": state}
    named = {n: g.input(value=v, name=n, declared=declared[n]) for n, v in feeds(3, 2).items()}
    named |= {"bias": weights(2 * rows), "peepholes": weights(3 * size)}
    optional = ["bias", "lengths", "h", "c", "peepholes"][: 5 if kind == "LSTM" else 3]
    operands = ["x", weights(rows, FEATURES), weights(rows, size)]
    operands += [named[name] if name in given else "" for name in optional]
    attributes |= {"hidden_size": size, "layout": layout, "outputs": 2 + (kind == "LSTM")}
    return g.unchecked_model(*getattr(g, kind)(*operands, **attributes)), feeds


@pytest.mark.parametrize(
    ("kind", "size", "given", "attributes"),
    [
        ("LSTM", 19, "bias h c", {}),
        ("LSTM", 4, "lengths h c peepholes", {**BOTH_WAYS, "clip": 0.7}),
        ("LSTM", 4, "bias", {"direction": "reverse", "input_forget": 1}),
        ("GRU", 8, "bias lengths h", BOTH_WAYS),
        ("GRU", 3, "bias", {"linear_before_reset": 1, "activations": ["Sigmoid", "Softsign"]}),
        ("RNN", 7, "bias h", {**BOTH_WAYS, "activations": ["Relu", "Tanh"]}),
    ],
)
def test_one_program_runs_every_length_and_batch(kind, size, given, attributes):
    model, feeds = layer(kind, size, given.split(), **attributes)
    check_every_shape(model, [feeds(3, 2), feeds(1, 1), feeds(6, 9)])


@pytest.mark.usefixtures("verified_lowering")
def test_the_batch_may_come_first_and_be_float16():
    given, options = ["bias", "lengths", "h", "c"], {"dtype": np.float16, **BOTH_WAYS}
    by_time, feeds = layer("LSTM", 4, given, **options)
    by_batch, _ = layer("LSTM", 4, given, layout=1, shape=(3, 2), **options)
    fed = feeds(3, 2)
    want = [np.moveaxis(y, -2, 0) for y in reference(by_time, fed).values()]
    swapped = {name: x.swapaxes(0, 1) if x.ndim == 3 else x for name, x in fed.items()}
    got = npuc.compile(by_batch).run(swapped)
    assert_matches([*got.values()], want, rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_empty_inputs_run_and_bad_lengths_are_refused(engine):
    model, feeds = layer("RNN", 2, ["lengths"])
    program = npuc.compile(model, engine=engine)
    assert [y.shape for y in program.run(feeds(2, 0)).values()] == [(2, 1, 0, 2), (1, 0, 2)]
    assert_matches(program.run(feeds(0, 3))["RNN_0_out1"], np.zeros((1, 3, 2), np.float32))
    for length in (-1, 3):
        with pytest.raises(npuc.Error, match=r"RNN_0.*sequence length"):
            program.run(feeds(2, 1) | {"lengths": np.int32([length])})


def padded(mode, pads):
    g = Builder(opset=19)
    return g, g.model(g.Pad(g.input(2, 5, 6, declared=["n", "h", "w"]), pads, mode=mode))


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_padding_modes_take_open_extents(mode):
    g, model = padded(mode, [0, 1, 3, 0, 2, 1])
    check_every_shape(model, [{"x0": g.normal(*shape)} for shape in [(2, 3, 4), (1, 9, 37)]])


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_padding_may_crop_and_go_around_more_than_once(mode):
    g, model = padded(mode, [0, -1, 3, 0, 1, 0])
    program = npuc.compile(model, engine="numpy")
    for x in g.normal(1, 4, 5), g.normal(1, 4, 2):
        (y,) = program.run({"x0": x}).values()
        np.testing.assert_array_equal(y, np.pad(x[:, 1:], [(0, 0), (0, 1), (3, 0)], mode))
