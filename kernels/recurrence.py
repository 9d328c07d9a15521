"""Recurrent cells, and running one over a batch of sequences."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from .arrays import Array, DType
from .elementwise import evaluate
from .scalar import Formula, Scalar, argument, clamp, elu, maximum, select, sigmoid, softplus, tanh

Activation: TypeAlias = Callable[[Scalar], Scalar]
ArrayFunction: TypeAlias = Callable[[Array], Array]
State: TypeAlias = Sequence[Array]
"""The hidden state `[N, H]`, then whatever else a cell carries from step to step."""
Cell: TypeAlias = Callable[[Array, State], State]
"""From one step's projected input `[N, gates * H]` and the state, the next state."""

ACTIVATIONS: dict[str, tuple[Callable[[Scalar, Sequence[float]], Scalar], tuple[float, ...]]] = {
    "relu": (lambda x, _: maximum(x, 0), ()),
    "tanh": (lambda x, _: tanh(x), ()),
    "sigmoid": (lambda x, _: sigmoid(x), ()),
    "affine": (lambda x, p: p[0] * x + p[1], (1.0, 0.0)),
    "leakyrelu": (lambda x, p: select(x < 0, p[0] * x, x), (0.01,)),
    "thresholdedrelu": (lambda x, p: select(x > p[0], x, 0), (1.0,)),
    "scaledtanh": (lambda x, p: p[0] * tanh(p[1] * x), (1.0, 1.0)),
    "hardsigmoid": (lambda x, p: clamp(p[0] * x + p[1], 0, 1), (0.2, 0.5)),
    "elu": (lambda x, p: elu(x, p[0]), (1.0,)),
    "softsign": (lambda x, _: x / (1 + abs(x)), ()),
    "softplus": (lambda x, _: softplus(x), ()),
}
"""Each function, with the defaults of its parameters: alpha, then beta."""


def activation(name: str, parameters: Sequence[float], clip: float | None) -> Activation:
    """The function `name`, applied to its argument limited to `±clip`."""
    function = ACTIVATIONS[name][0]
    return lambda x: function(x if clip is None else clamp(x, -clip, clip), parameters)


def on_arrays(function: Activation, dtype: DType) -> ArrayFunction:
    formula = Formula.of(function(argument(0, dtype)))
    return lambda x: evaluate(formula, [x])[0]


def plain_cell(r: Array, bias: Array, f: ArrayFunction) -> Cell:
    return lambda x, state: [f(x + state[0] @ r.T + bias)]


def gru_cell(
    r: Array, bias: Array, f: ArrayFunction, g: ArrayFunction, *, reset_last: bool
) -> Cell:
    """The gates are in the order update, reset, candidate."""
    size = r.shape[1]
    gates, candidate = slice(2 * size), slice(2 * size, None)

    def step(x: Array, state: State) -> State:
        (h,) = state
        opened = f(x[:, gates] + h @ r[gates].T + bias[gates])
        update, reset = opened[:, :size], opened[:, size:]
        if reset_last:
            recalled = reset * (h @ r[candidate].T + bias[candidate])
        else:
            recalled = (reset * h) @ r[candidate].T + bias[candidate]
        return [(1 - update) * g(x[:, candidate] + recalled) + update * h]

    return step


def lstm_cell(
    r: Array,
    bias: Array,
    peepholes: Array | None,
    activations: Sequence[ArrayFunction],
    *,
    coupled: bool,
) -> Cell:
    """The gates are in the order input, output, forget, candidate."""
    (f, g, squash), size = activations, r.shape[1]

    def gate(sums: Array, position: int, c: Array) -> Array:
        part = slice(position * size, (position + 1) * size)
        return f(sums[:, part] if peepholes is None else sums[:, part] + peepholes[part] * c)

    def step(x: Array, state: State) -> State:
        h, c = state
        sums = x + h @ r.T + bias
        admit = gate(sums, 0, c)
        keep = 1 - admit if coupled else gate(sums, 2, c)
        c = keep * c + admit * g(sums[:, 3 * size :])
        return [gate(sums, 1, c) * squash(c), c]

    return step


def unroll(
    cell: Cell, x: Array, state: State, lengths: Array | None, *, reverse: bool
) -> list[Array]:
    """Every hidden state `[T, N, H]`, then the last state. Past its length, a sequence gives 0."""
    hidden = np.zeros((len(x), *state[0].shape), x.dtype)
    for step in reversed(range(len(x))) if reverse else range(len(x)):
        following = cell(x[step], state)
        if lengths is None:
            state, hidden[step] = following, following[0]
            continue
        running = (step < lengths)[:, None]
        state = [np.where(running, new, old) for new, old in zip(following, state, strict=True)]
        hidden[step] = np.where(running, state[0], 0)
    if lengths is not None:
        state = [np.where(lengths[:, None] > 0, part, 0) for part in state]
    return [hidden, *state]
