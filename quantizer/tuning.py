"""One sweep over the float and the quantized model together, which settles each layer in turn.

A layer is fitted to the inputs that the quantized layers before it give, so it makes up for their
errors too. Only the live tensors of a bounded number of samples are held.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import main_function, returned
from ..dialects.nn.dataflow import pick, run_in_order
from ..dialects.quant.grid import Grid
from ..dialects.quant.notes import BIAS, SNR, WEIGHTS, FittedWeights
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value
from ..kernels.arrays import F32, F64, Array
from ..progress import with_progress
from ..rewrites.evaluate import evaluate_function, evaluate_op
from .bias_correction import corrected_bias
from .data import Calibration
from .equalize import undo_equalization
from .grid import grids_of
from .integer_ops import computed_ops, in_integers, reads_rounded, stored_results
from .layers import Layer, layer_of
from .noise import decibels
from .output_errors import note_errors
from .qdq import rounding_bodies
from .repeats import is_repeated
from .rounding import LARGEST_BIAS, compensated_codes
from .samples import DataPass, choose_samples

_ROWS = 8192
_ROW_ELEMENTS = 1 << 24
"""Bounds on the input vectors that a layer's rounding is fitted to."""


@dataclass(frozen=True)
class FitLayers(DataPass):
    """Round each layer's weights and correct its bias on `data`, and measure the errors."""

    name = "fit-layers"

    correct_bias: bool = True
    compensate_rounding: bool = True

    def run(self, module: ModuleOp) -> None:
        self.tuner(main_function(module)).sweep()

    def tuner(self, function: FuncOp) -> "Tuner":
        calibration = self.calibration(function)
        return Tuner(function, calibration, self.correct_bias, self.compensate_rounding)


class _Arrays(NamedTuple):
    """A tensor on each sample."""

    exact: Sequence[Array]
    quantized: Sequence[Array]


class Tuner:
    def __init__(
        self, function: FuncOp, data: Calibration, correct_bias: bool, compensate_rounding: bool
    ) -> None:
        self.function = function
        self.correct_bias = correct_bias
        self.compensate_rounding = compensate_rounding
        self.samples = choose_samples(function, data)
        self._sample_count = len(data)
        original = function.clone()
        undo_equalization(original)  # Through a Relu6 it causes errors, which must count.
        measured = self.samples.inputs[self.samples.measured]
        runs = [evaluate_function(original, inputs) for inputs in measured]
        self._float_outputs = list(zip(*runs, strict=True))

    def sweep(self) -> None:
        """Fit every layer to the ranges that the function has now, and note the errors."""
        function = self.function
        given: dict[Value, _Arrays] = {}
        for x, *arrays in zip(function.args, *self.samples.inputs, strict=True):
            given[x] = _Arrays(arrays, arrays)
        for op in function.body.block.ops:
            if isinstance(op, nn.Constant):
                arrays = [op.value.data] * len(self.samples.inputs)
                given[op.out] = _Arrays(arrays, arrays)
        ops = computed_ops(function)
        tensors = run_in_order(ops, given, partial(self._run, grids_of(function)))
        total = len(given) + sum(len(op.results) for op in ops)
        self._measure(pick(returned(function), with_progress(tensors, total, "fitting")))

    def _measure(self, outputs: Sequence[_Arrays]) -> None:
        got = [y.quantized[self.samples.measured] for y in outputs]
        seen = [y.exact for y in outputs]
        note_errors(self.function, self.samples, self._sample_count, got, self._float_outputs, seen)

    def _run(
        self, grids: Mapping[Value, Grid], op: nn.NN, read: Mapping[Value, _Arrays]
    ) -> list[_Arrays]:
        exact = self._evaluate(op, {x: arrays.exact for x, arrays in read.items()})
        given = {x: _as_read(op, x, arrays.quantized, grids) for x, arrays in read.items()}
        if in_integers(op) and (layer := layer_of(op)):
            ours = {op.out: self._fit(layer, grids[layer.x].scale, given, exact[op.out])}
        elif isinstance(op, nn.ControlFlow):
            ours = self._evaluate(op, given, rounding_bodies(op))
        else:
            ours = self._evaluate(op, given)
        measured = self.samples.measured
        for y in stored_results(op):
            if in_integers(op):
                ours[y] = [grids[y].rounded(one) for one in ours[y]]
            SNR.set(y, round(decibels(ours[y][measured], exact[y][measured]), 2))
        return [_Arrays(exact[y], ours[y]) for y in op.results]

    def _evaluate(
        self,
        op: nn.NN,
        given: Mapping[Value, Sequence[Array]],
        run: Callable[[Mapping[Value, Array]], list[Array]] | None = None,
    ) -> dict[Value, list[Array]]:
        run = run or partial(evaluate_op, op)
        runs = [
            run({x: arrays[i] for x, arrays in given.items()})
            for i in range(len(self.samples.inputs))
        ]
        return {y: [results[i] for results in runs] for i, y in enumerate(op.results)}

    def _fit(
        self,
        layer: Layer,
        input_scale: float,
        given: Mapping[Value, Sequence[Array]],
        exact: Sequence[Array],
    ) -> list[Array]:
        """Note the layer's weights and bias in integers, and return its results with them."""
        op = layer.op
        finest = layer.finest_scales(input_scale)
        codes, per_row = self._round_weights(layer, finest, given[layer.x])
        scales = per_row.reshape(-1)
        WEIGHTS.set(
            op, FittedWeights(TensorData.of(layer.from_matrix(codes)), TensorData.of(scales))
        )
        weights = layer.from_matrix(codes * per_row)
        if (bias := layer.adjustable_bias) is None:
            return self._evaluate(op, {**given, op.operands[1]: [weights] * len(exact)})[op.out]
        no_bias = [np.zeros_like(bias)] * (len(op.operands) - 2)
        results = [op.evaluate([x, weights, *no_bias])[0] for x in given[layer.x]]
        if self.correct_bias and not is_repeated(op):
            fitted = slice(self.samples.fitted)
            bias = corrected_bias(layer, bias, results[fitted], exact[fitted])
        step = (scales * np.float32(input_scale)).astype(F64)
        bias = np.rint(bias / step).clip(-LARGEST_BIAS, LARGEST_BIAS) * step
        BIAS.set(op, TensorData.of(bias))
        for y in results:
            np.moveaxis(y, layer.channel_axis, -1)[...] += bias.astype(F32)
        return results

    def _round_weights(
        self, layer: Layer, finest: Array, inputs: Sequence[Array]
    ) -> tuple[Array, Array]:
        """Codes for its matrix, and a scale for each row that is no less than `finest`."""
        steps = layer.matrix / finest
        settled = layer.trained_scales is not None or isinstance(layer.op, nn.ConvTranspose)
        # A step of a recurrence is not fitted to its own inputs, or each would need its own copy.
        if settled or is_repeated(layer.op) or not self.compensate_rounding:
            return layer.nearest_codes(finest), finest
        groups, _, depth = steps.shape
        each = ceil(min(_ROWS, 1 + _ROW_ELEMENTS // (groups * depth)) / self.samples.fitted)
        rows = [layer.input_rows(inputs[i], each, seed=i) for i in range(self.samples.fitted)]
        codes, coarsening = compensated_codes(
            steps, np.concatenate(rows, axis=1), layer.largest_code
        )
        return codes, finest * coarsening


def _as_read(
    op: nn.NN, x: Value, arrays: Sequence[Array], grids: Mapping[Value, Grid]
) -> Sequence[Array]:
    """An integer op has rounded its results already; other tensors are rounded as they are read."""
    if x not in grids or in_integers(x.owner) or not reads_rounded(op, x):
        return arrays
    if isinstance(x.owner, nn.Constant):
        return [grids[x].rounded(arrays[0])] * len(arrays)
    return [grids[x].rounded(one) for one in arrays]
