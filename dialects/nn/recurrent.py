"""Recurrent layers."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import ClassVar, NamedTuple

import numpy as np

from ...kernels.arrays import Array, widen
from ...kernels.indexing import positions
from ...kernels.matmul import matmul
from ...kernels.recurrence import (
    ACTIVATIONS,
    Activation,
    ArrayFunction,
    Cell,
    activation,
    gru_cell,
    lstm_cell,
    on_arrays,
    plain_cell,
    unroll,
)
from ..definition import op
from ..properties import Floats, Strings
from ..tensor_op import check
from ..tensor_types import Shape, Tensor, Value, shape, tensor
from .base import NN
from .partial_values import check_indices
from .shapes import product, ranked, same_dim, same_dtype, same_shape

_REVERSALS = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


class NamedActivation(NamedTuple):
    name: str
    """A key of `ACTIVATIONS`."""
    parameters: Sequence[float]
    clip: float | None


class Recurrent(NN):
    """A cell run over `x[T, N, I]` in `D` directions, giving `[T, D, N, H]` and the last state.

    `w[D, gates * H, I]` weighs the input and `r[D, gates * H, H]` the hidden state; `bias` holds
    the biases of both. With `layout = 1`, the batch axis `N` comes first in inputs and results.
    """

    gates: ClassVar[int]
    default_activations: ClassVar[Strings]

    x: Value
    w: Value
    r: Value
    bias: Value | None = None
    sequence_lens: Value | None = None
    initial_h: Value | None = None
    _: KW_ONLY
    hidden_size: int | None = None
    direction: str = "forward"
    layout: int = 0
    activations: Strings | None = None
    activation_alpha: Floats | None = None
    activation_beta: Floats | None = None
    clip: float | None = None
    outputs: int = 1

    @property
    def reversals(self) -> list[bool]:
        """Whether each direction runs backwards."""
        return _REVERSALS[self.direction]

    def functions(self) -> list[list[Activation]]:
        return [[activation(*named) for named in own] for own in self.named_functions()]

    def named_functions(self) -> list[list[NamedActivation]]:
        """The activations of each direction. Each takes the next alpha and beta, if it has them."""
        count, directions = len(self.default_activations), len(self.reversals)
        names = self.activations or self.default_activations * directions
        check(len(names) in (count * directions, count * 2), f"{len(names)} activations do not fit")
        supplies = iter(self.activation_alpha or ()), iter(self.activation_beta or ())
        functions: list[NamedActivation] = []
        for position, name in enumerate(map(str.lower, names)):
            check(name in ACTIVATIONS, f"unknown activation {names[position]!r}")
            parameters = list(map(next, supplies, ACTIVATIONS[name][1]))
            gated = position % count < 2  # An LSTM's third squashes the cell, which is not clipped.
            functions.append(NamedActivation(name, parameters, self.clip if gated else None))
        return [functions[start : start + count] for start in range(0, len(names), count)]

    def layer_types(self, *initial: Value | None) -> list[Tensor]:
        """The result types of a layer whose state starts as `initial`."""
        check(self.direction in _REVERSALS, f"bad direction {self.direction!r}")
        check(self.layout in (0, 1), f"bad layout {self.layout}")
        check(self.outputs <= 1 + len(initial), f"there are no {self.outputs} results")
        check_indices(sequence_lens=self.sequence_lens)
        self.functions()
        element = same_dtype(self.x, self.w, self.r, self.bias, *initial)
        x, directions = ranked(self.x, 3, "x"), len(self.reversals)
        steps, batch = x[self.layout], x[1 - self.layout]
        size = same_dim(ranked(self.r, 3, "r")[2], self.hidden_size, "r against hidden_size")
        rows = product([self.gates, size])
        state = (batch, directions, size) if self.layout else (directions, batch, size)
        expected: list[tuple[str, Value | None, Shape]] = [
            ("w", self.w, (directions, rows, x[2])),
            ("r", self.r, (directions, rows, size)),
            ("bias", self.bias, (directions, product([2, rows]))),
            ("sequence_lens", self.sequence_lens, (batch,)),
            *(("the initial state", value, state) for value in initial),
        ]
        for name, value, dims in expected:
            same_shape(None if value is None else shape(value), dims, name)
        hidden = (batch, steps, directions, size) if self.layout else (steps, *state)
        return [tensor(element, dims) for dims in (hidden, state, state)[: self.outputs]]

    def run(
        self,
        cell: Callable[[int, Array, Array, Sequence[ArrayFunction]], Cell],
        operands: tuple[Array, Array, Array, Array | None, Array | None],
        *initial: Array | None,
    ) -> list[Array]:
        """The results. `cell` takes a direction, with its `r`, recurrent bias and activations."""
        x, w, r, bias, lengths = operands
        steps, w, r = widen(x).swapaxes(0, self.layout), widen(w), widen(r)
        directions, rows, size = r.shape
        bias = np.zeros((directions, 2 * rows), r.dtype) if bias is None else widen(bias)
        if lengths is not None:
            lengths = positions(lengths, len(steps) + 1, from_end=False)
        zeros = np.zeros((directions, steps.shape[1], size), r.dtype)
        states = [zeros if s is None else widen(s).swapaxes(0, self.layout) for s in initial]
        functions = [[on_arrays(f, r.dtype) for f in own] for own in self.functions()]
        runs = [
            unroll(
                cell(d, r[d], bias[d, rows:], functions[d]),
                matmul(steps, w[d].T) + bias[d, :rows],
                [state[d] for state in states],
                lengths,
                reverse=reverse,
            )
            for d, reverse in enumerate(self.reversals)
        ]
        results = [np.stack(parts, axis=-3) for parts in zip(*runs, strict=True)][: self.outputs]
        if self.layout:
            results = [np.moveaxis(result, -2, 0) for result in results]
        return [result.astype(x.dtype, copy=False) for result in results]


@op("nn.rnn", onnx="RNN")
class RNN(Recurrent):
    """`h = f(x @ w.T + h @ r.T + bias)`, step by step."""

    gates = 1
    default_activations = ("Tanh",)

    def infer(self) -> list[Tensor]:
        return self.layer_types(self.initial_h)

    def compute(
        self,
        x: Array,
        w: Array,
        r: Array,
        bias: Array | None,
        lengths: Array | None,
        h: Array | None,
    ) -> list[Array]:
        return self.run(lambda _, r, b, f: plain_cell(r, b, *f), (x, w, r, bias, lengths), h)


@op("nn.gru", onnx="GRU")
class GRU(Recurrent):
    """A layer of gated recurrent units."""

    gates = 3
    default_activations = ("Sigmoid", "Tanh")

    _: KW_ONLY
    linear_before_reset: bool = False

    def infer(self) -> list[Tensor]:
        return self.layer_types(self.initial_h)

    def compute(
        self,
        x: Array,
        w: Array,
        r: Array,
        bias: Array | None,
        lengths: Array | None,
        h: Array | None,
    ) -> list[Array]:
        def cell(_: int, r: Array, bias: Array, functions: Sequence[ArrayFunction]) -> Cell:
            return gru_cell(r, bias, *functions, reset_last=self.linear_before_reset)

        return self.run(cell, (x, w, r, bias, lengths), h)


@op("nn.lstm", onnx="LSTM")
class LSTM(Recurrent):
    """A long short-term memory layer. Its state is the hidden vector and the cell."""

    gates = 4
    default_activations = ("Sigmoid", "Tanh", "Tanh")

    initial_c: Value | None = None
    peepholes: Value | None = None
    _: KW_ONLY
    input_forget: bool = False

    def infer(self) -> list[Tensor]:
        types = self.layer_types(self.initial_h, self.initial_c)
        if self.peepholes is not None:
            same_dtype(self.x, self.peepholes)
            directions, _, size = ranked(self.r, 3, "r")
            same_shape(shape(self.peepholes), (directions, product([3, size])), "peepholes")
        return types

    def compute(
        self,
        x: Array,
        w: Array,
        r: Array,
        bias: Array | None,
        lengths: Array | None,
        h: Array | None,
        c: Array | None,
        peepholes: Array | None,
    ) -> list[Array]:
        def cell(direction: int, r: Array, bias: Array, functions: Sequence[ArrayFunction]) -> Cell:
            own = None if peepholes is None else widen(peepholes[direction])
            return lstm_cell(r, bias, own, functions, coupled=self.input_forget)

        return self.run(cell, (x, w, r, bias, lengths), h, c)
