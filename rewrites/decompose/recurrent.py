"""Recurrent layers and scans, unrolled step by step."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region

from ...dialects import nn, quant
from ...dialects.definition import recording
from ...dialects.nn.extents import reshape
from ...dialects.nn.recurrent import NamedActivation
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Tensor, Value, to_attribute
from ...kernels.arrays import F32, Array
from ..driver import apply_rules
from ..examples import rand
from ..inlining import inlined
from ..legality import pieces, require_refused, static_extents
from ..matching import known_array, known_rank, require
from ..rule import Context, rule

_FEW_STEPS = 8
"""A step takes a dozen ops. More steps only pay if they are about to be quantized or exported."""

_Layer: TypeAlias = nn.RNN | nn.GRU | nn.LSTM
_State: TypeAlias = Sequence[Value | None]
"""The hidden vector and, in an LSTM, the cell. None stands for zeros, which need no work."""


def _add(a: Value, b: Value | None) -> Value:
    return a if b is None else nn.Add(a, b).out


def _mul(a: Value | None, b: Value | None) -> Value | None:
    return None if a is None or b is None else nn.Mul(a, b).out


def _scaled(x: Value, factor: float) -> Value:
    return nn.Mul(x, nn.constant_like(x, factor)).out


_ACTIVATIONS: dict[str, Callable[[Value, Sequence[float]], Value]] = {
    "relu": lambda x, _: nn.Relu(x).out,
    "tanh": lambda x, _: nn.Tanh(x).out,
    "sigmoid": lambda x, _: nn.Sigmoid(x).out,
    "affine": lambda x, p: _add(_scaled(x, p[0]), nn.constant_like(x, p[1])),
    "leakyrelu": lambda x, p: nn.LeakyRelu(x, alpha=p[0]).out,
    "thresholdedrelu": lambda x, p: nn.ThresholdedRelu(x, alpha=p[0]).out,
    "scaledtanh": lambda x, p: _scaled(nn.Tanh(_scaled(x, p[1])).out, p[0]),
    "hardsigmoid": lambda x, p: nn.HardSigmoid(x, alpha=p[0], beta=p[1]).out,
    "elu": lambda x, p: nn.Elu(x, alpha=p[0]).out,
    "softsign": lambda x, _: nn.Softsign(x).out,
    "softplus": lambda x, _: nn.Softplus(x).out,
}


def _activated(function: NamedActivation, x: Value) -> Value:
    if (clip := function.clip) is not None:
        x = nn.Clip(x, nn.constant_like(x, -clip), nn.constant_like(x, clip)).out
    return _ACTIVATIONS[function.name](x, function.parameters)


class _Linear:
    """`x @ weights.T + bias`, with constants that all steps share."""

    def __init__(self, weights: Array, bias: Array | None = None) -> None:
        self.weights = nn.constant(weights)
        self.bias = None if bias is None else nn.constant(bias)

    def __call__(self, x: Value | None) -> Value | None:
        return self.bias if x is None else nn.Gemm(x, self.weights, self.bias, transB=True).out


class _Cell:
    """One direction of a layer.

    The gates and the candidate have products of their own, so that each gets its own scale.
    """

    def __init__(self, op: _Layer, direction: int) -> None:
        self.op = op
        self.w = known_array(op.w, "the weight")[direction]
        r = known_array(op.r, "the weight")[direction]
        self.size: int = r.shape[1]
        self.gates, self.candidate = slice(0, -self.size), slice(-self.size, None)
        self.functions = [partial(_activated, f) for f in op.named_functions()[direction]]

        biases = np.zeros(2 * len(r), r.dtype)
        if op.bias is not None:
            biases = known_array(op.bias, "the bias")[direction]
        input_bias, state_bias = np.split(biases, 2)
        self.bias = input_bias + state_bias
        gated_bias = None
        if isinstance(op, nn.GRU) and op.linear_before_reset:
            self.bias[self.candidate] = input_bias[self.candidate]
            gated_bias = state_bias[self.candidate]
        self.recur = _Linear(r[self.gates])
        self.recall = _Linear(r[self.candidate], gated_bias)

        self.peepholes: Sequence[Value] = ()
        if isinstance(op, nn.LSTM) and op.peepholes is not None:
            peepholes = known_array(op.peepholes, "the peepholes")[direction]
            self.peepholes = [nn.constant(part) for part in np.split(peepholes, 3)]

    def projected(self, rows: Value, steps: int) -> list[tuple[Value, ...]]:
        """What the input adds at each step: to the gates if there are any, and to the candidate."""
        parts: list[list[Value]] = []
        for span in (self.gates, self.candidate):
            if width := len(self.w[span]):
                weights, bias = nn.constant(self.w[span]), nn.constant(self.bias[span])
                sums = nn.Gemm(rows, weights, bias, transB=True).out
                parts.append(_unstacked(reshape(sums, steps, -1, width), steps, width))
        return list(zip(*parts, strict=True))

    def step(self, x: Sequence[Value], state: _State) -> list[Value]:
        match self.op:
            case nn.RNN():
                return [self.functions[0](_add(x[0], self.recall(state[0])))]
            case nn.GRU():
                return [self.gru_step(x, state[0], self.op.linear_before_reset)]
            case nn.LSTM():
                return self.lstm_step(x, state[0], state[1], self.op.input_forget)

    def gru_step(self, x: Sequence[Value], h: Value | None, reset_last: bool) -> Value:
        gate, squash = self.functions
        update, reset = pieces(gate(_add(x[0], self.recur(h))), 1, [self.size] * 2)
        recalled = _mul(reset, self.recall(h)) if reset_last else self.recall(_mul(reset, h))
        new = squash(_add(x[1], recalled))
        if h is None:
            return nn.Sub(new, nn.Mul(update, new).out).out
        return _add(new, _mul(update, nn.Sub(h, new).out))

    def lstm_step(
        self, x: Sequence[Value], h: Value | None, c: Value | None, coupled: bool
    ) -> list[Value]:
        gate, squash_candidate, squash_cell = self.functions
        sums = _add(x[0], self.recur(h))
        # Without peepholes, all three gates open at once.
        parts = pieces(sums if self.peepholes else gate(sums), 1, [self.size] * 3)

        def opened(position: int, cell: Value | None) -> Value:
            if not self.peepholes:
                return parts[position]
            return gate(_add(parts[position], _mul(cell, self.peepholes[position])))

        admit = opened(0, c)
        keep = nn.Sub(nn.constant_like(admit, 1), admit).out if coupled else opened(2, c)
        candidate = squash_candidate(_add(x[1], self.recall(h)))
        cell = _add(nn.Mul(admit, candidate).out, _mul(keep, c))
        return [nn.Mul(opened(1, cell), squash_cell(cell)).out, cell]


def _unstacked(x: Value, count: int, width: int, axis: int = 0) -> list[Value]:
    return [reshape(part, -1, width) for part in pieces(x, axis, [1] * count)]


def _stacked(parts: Sequence[Value], axis: int) -> Value:
    return nn.Concat([nn.Unsqueeze(part, nn.ints([axis])).out for part in parts], axis=axis).out


def _unrolled(op: _Layer, most_steps: int) -> list[Value]:
    require(known_rank(op.x) == 3, "the input does not have 3 axes")  # In a branch that never runs.
    (steps,) = static_extents(op.x, slice(op.layout, op.layout + 1), "the number of steps")
    require(steps <= most_steps, f"{steps} steps are too many to unroll")
    if op.sequence_lens is not None:
        lengths = known_array(op.sequence_lens, "the list of lengths")
        require((lengths == steps).all(), "some sequences end early")
    cells = [_Cell(op, direction) for direction in range(len(op.reversals))]

    x = nn.Transpose(op.x, perm=(1, 0, 2)).out if op.layout else op.x
    rows = reshape(x, -1, cells[0].w.shape[1])
    starts = [
        [None] * len(cells) if s is None else _unstacked(s, len(cells), cells[0].size, op.layout)
        for s in ([op.initial_h, op.initial_c] if isinstance(op, nn.LSTM) else [op.initial_h])
    ]
    sequences: list[Value] = []
    finals: list[list[Value]] = []
    for cell, backwards, *start in zip(cells, op.reversals, *starts, strict=True):
        order = slice(None, None, -1 if backwards else 1)
        states: list[list[Value]] = []
        for projected in cell.projected(rows, steps)[order]:
            states.append(cell.step(projected, states[-1] if states else start))
        sequences.append(_stacked([state[0] for state in states[order]], op.layout))
        finals.append(states[-1])
    last = (_stacked(parts, op.layout) for parts in zip(*finals, strict=True))
    return [_stacked(sequences, op.layout + 1), *last][: len(op.results)]


def _layers(x: Value) -> list[Value]:
    lstm = nn.LSTM(x, rand(1, 8, 3), rand(1, 8, 2), rand(1, 16), outputs=3)
    gru = nn.GRU(x, rand(2, 6, 3), rand(2, 6, 2), rand(2, 12), direction="bidirectional")
    return [*lstm.results, gru.out]


@rule(_layers, (2, 1, 3), target="npu")
def decompose_recurrent(op: nn.RNN | nn.GRU | nn.LSTM, context: Context) -> list[Value]:
    """RNN, GRU or LSTM over a few steps -> Gemms and gates for each step"""
    require_refused(op, context)
    return _unrolled(op, _FEW_STEPS)


def _running_sum(start: Value, x: Value) -> Sequence[Value]:
    body = Block(arg_types=[to_attribute(Tensor(F32, (3,)))] * 2)
    with recording() as ops:
        total = nn.Add(*body.args).out
        nn.Yield([total, quant.Quantize(total, nn.constant(0.1, F32)).out])
    body.add_ops(ops)
    return nn.Scan(
        [start, x],
        body=Region(body),
        num_scan_inputs=1,
        scan_input_axes=(-1,),
        scan_input_directions=(1,),
        scan_output_axes=(1,),
    ).results


@rule(_running_sum, (3,), (3, 4), exactness="exact", target="npu")
def decompose_scan(op: nn.Scan, context: Context) -> list[Value]:
    """Scan -> a copy of its body for each step"""
    require(not context.target.has(nn.Scan), "the target runs it")
    require(not any(inner.regions for inner in op.body.ops), "its body has bodies of its own")
    is_quantized = any(isinstance(inner, quant.Quantize) for inner in op.body.ops)
    require(is_quantized or not context.target.quantized, "its steps would stay on the CPU")
    carried = op.inputs[: -op.num_scan_inputs]
    scanned = zip(op.inputs[-op.num_scan_inputs :], op.input_ways, strict=True)
    slices = [_slices(x, axis, context)[::way] for x, (axis, way) in scanned]
    trips: list[Sequence[Value]] = []
    for inputs in zip(*slices, strict=True):
        results = inlined(op.body, [*carried, *inputs])
        carried = results[: len(carried)]
        trips.append(results[len(carried) :])
    stacks = zip(zip(*trips, strict=True), op.output_ways, strict=True)
    return [*carried, *(_stacked(parts[::way], axis) for parts, (axis, way) in stacks)]


def _slices(x: Value, axis: int, context: Context) -> list[Value]:
    axis = normalize_axis(axis, known_rank(x))
    (steps,) = static_extents(x, slice(axis, axis + 1), "the number of steps")
    require(steps > 0, "it has no steps")
    require(steps <= context.target.unrolled_steps, f"{steps} steps are too many to unroll")
    return [nn.Squeeze(part, nn.ints([axis])).out for part in pieces(x, axis, [1] * steps)]


def unroll_layers(
    module: ModuleOp, context: Context, wanted: Callable[[nn.NN], bool] = lambda _: True
) -> Counter[str]:
    """`decompose-recurrent` on the `wanted` layers, for as many steps as the target allows."""

    def rewrite(op: _Layer, context: Context) -> list[Value]:
        require(wanted(op), "it is to stay as it is")
        require_refused(op, context)
        return _unrolled(op, context.target.unrolled_steps)

    return apply_rules(module, [replace(decompose_recurrent, rewrite=rewrite)], context).applied
