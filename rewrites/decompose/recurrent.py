"""Recurrent layers, unrolled into matrix products and gates."""

from collections.abc import Sequence

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import reshape
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array
from ..examples import rand
from ..legality import own_weights, pieces, require_refused, static_extents
from ..matching import known_array, require
from ..rule import Context, rule

_MAX_STEPS = 8
"""A step takes a dozen ops. A longer sequence is better left to the CPU than unrolled."""


def _add(a: Value, b: Value) -> Value:
    return nn.Add(a, b).out


def _mul(a: Value, b: Value) -> Value:
    return nn.Mul(a, b).out


class _Linear:
    """`x @ weights.T + bias`, with constants that all steps share."""

    def __init__(self, weights: Array, bias: Array) -> None:
        self.weights, self.bias = nn.constant(weights), nn.constant(bias)

    def __call__(self, x: Value) -> Value:
        return nn.Gemm(x, self.weights, self.bias, transB=True).out


class _Cell:
    """One direction of a layer. Its state is the hidden vector and, in an LSTM, the cell."""

    def __init__(self, op: nn.RNN | nn.GRU | nn.LSTM, w: Array, r: Array, bias: Array) -> None:
        self.op, self.size = op, r.shape[1]
        input_bias, state_bias = np.split(bias, 2)
        self.project = _Linear(w, input_bias)
        gated = 2 * self.size if isinstance(op, nn.GRU) else len(r)
        self.recur = _Linear(r[:gated], state_bias[:gated])
        self.recall = _Linear(r[gated:], state_bias[gated:])

    def step(self, x: Value, state: Sequence[Value]) -> list[Value]:
        if isinstance(self.op, nn.GRU):
            return [self.gru_step(self.project(x), state[0], self.op.linear_before_reset)]
        sums = _add(self.project(x), self.recur(state[0]))
        if isinstance(self.op, nn.RNN):
            return [nn.Tanh(sums).out]
        gates, candidate = pieces(sums, 1, [3 * self.size, self.size])
        admit, emit, keep = pieces(nn.Sigmoid(gates).out, 1, [self.size] * 3)
        cell = _add(_mul(keep, state[1]), _mul(admit, nn.Tanh(candidate).out))
        return [_mul(emit, nn.Tanh(cell).out), cell]

    def gru_step(self, projected: Value, h: Value, reset_last: bool) -> Value:
        gates, candidate = pieces(projected, 1, [2 * self.size, self.size])
        update, reset = pieces(nn.Sigmoid(_add(gates, self.recur(h))).out, 1, [self.size] * 2)
        recalled = _mul(reset, self.recall(h)) if reset_last else self.recall(_mul(reset, h))
        new = nn.Tanh(_add(candidate, recalled)).out
        return _add(new, _mul(update, nn.Sub(h, new).out))


def _unstacked(x: Value, count: int, width: int) -> list[Value]:
    return [reshape(part, -1, width) for part in pieces(x, 0, [1] * count)]


def _stacked(parts: Sequence[Value]) -> Value:
    return nn.Concat([nn.Unsqueeze(part, nn.ints([0])).out for part in parts], axis=0).out


def _layers(x: Value) -> list[Value]:
    lstm = nn.LSTM(x, rand(1, 8, 3), rand(1, 8, 2), rand(1, 16), outputs=3)
    gru = nn.GRU(x, rand(2, 6, 3), rand(2, 6, 2), rand(2, 12), direction="bidirectional")
    return [*lstm.results, gru.out]


@rule(_layers, (2, 1, 3), target="npu")
def decompose_recurrent(op: nn.RNN | nn.GRU | nn.LSTM, context: Context) -> list[Value]:
    """RNN, GRU or LSTM over a few steps -> Gemms and gates for each step"""
    require_refused(op, context)
    require(op.layout == 0 and op.sequence_lens is None, "the sequences are not plain columns")
    usual = op.activations in (None, op.default_activations, op.default_activations * 2)
    require(usual and op.clip is None, "the activations are not the usual ones")
    initial = [op.initial_h]
    if isinstance(op, nn.LSTM):
        require(op.peepholes is None and not op.input_forget, "the gates are coupled or peep")
        initial.append(op.initial_c)
    extents = static_extents(op.x, slice(None), "the input")
    require(len(extents) == 3, "the input does not have 3 axes")  # In a branch that never runs.
    steps, batch, features = extents
    require(steps <= _MAX_STEPS, f"{steps} steps are too many to unroll")
    w, r = own_weights(op.w), own_weights(op.r)
    directions, rows, size = r.shape
    no_bias = np.zeros((directions, 2 * rows), r.dtype)
    bias = no_bias if op.bias is None else known_array(op.bias, "the bias")

    inputs = _unstacked(op.x, steps, features)
    zeros = [nn.constant_like(op.x, np.zeros((batch, size)))] * directions
    starts = [zeros if start is None else _unstacked(start, directions, size) for start in initial]
    hidden: list[list[Value]] = [[] for _ in range(steps)]
    finals: list[list[Value]] = []
    for d in range(directions):
        cell, state = _Cell(op, w[d], r[d], bias[d]), [start[d] for start in starts]
        for step in reversed(range(steps)) if d or op.direction == "reverse" else range(steps):
            state = cell.step(inputs[step], state)
            hidden[step].append(state[0])
        finals.append(state)
    sequence = _stacked([_stacked(step) for step in hidden])
    return [sequence, *map(_stacked, zip(*finals, strict=True))][: len(op.results)]
