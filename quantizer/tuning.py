"""One sweep over the float and the quantized model together, which settles each layer in turn.

A layer is fitted to the inputs that the quantized layers before it give, so it makes up for their
errors too. Only the live tensors of a bounded number of samples are held.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import returned
from ..dialects.modules import in_module, members_of
from ..dialects.tensor_types import Value
from ..kernels.arrays import F32, F64, I32, Array
from ..rewrites.evaluate import evaluate
from .grid import Grid
from .layers import Layer, layer_of
from .noise import decibels
from .placement import Placement, stored_results
from .probe import computed_ops
from .progress import with_progress
from .rounding import LARGEST_CODE, compensated_codes, nearest_codes

_ROWS, _ROW_ELEMENTS = 8192, 1 << 24
"""Bounds on the input vectors that a layer's rounding is fitted to."""
_LARGEST_BIAS = 2**30
_DOUBT = 16
"""The mean of a few values is mostly noise, so the old bias counts as this many of them."""


@dataclass(frozen=True)
class Samples:
    """Arguments for the function: the first `fitted` to fit to, and the rest to measure on."""

    inputs: Sequence[Sequence[Array]]
    fitted: int

    @property
    def measured(self) -> slice:
        return slice(self.fitted if self.fitted < len(self.inputs) else 0, None)


@dataclass(frozen=True)
class QuantizedLayer:
    codes: Array
    scales: Array
    bias_codes: Array | None
    """In steps of the input's scale times `scales`. None leaves the op's bias as it is."""


@dataclass
class Tuned:
    layers: dict[nn.NN, QuantizedLayer] = field(default_factory=dict[nn.NN, QuantizedLayer])
    decibels: dict[Value, float] = field(default_factory=dict[Value, float])
    """With the errors of everything before it."""
    outputs: list[Sequence[Array]] = field(default_factory=list[Sequence[Array]])
    """By output, then by measured sample."""


@dataclass
class Tuner:
    placement: Placement
    grids: Mapping[Value, Grid]
    samples: Samples
    correct_bias: bool
    compensate_rounding: bool

    def sweep(self, function: FuncOp) -> Tuned:
        floats: dict[Value, list[Array]] = {
            x: [one[i] for one in self.samples.inputs] for i, x in enumerate(function.args)
        }
        ours = floats.copy()
        ops, tuned, measured = computed_ops(function), Tuned(), self.samples.measured
        readers = Counter([*returned(function), *(x for op in ops for x in _inputs(op))])
        for op in with_progress(ops, len(ops), "tuning"):
            given = {x: self._as_read(op, x, ours) for x in _inputs(op)}
            floats |= self._run(op, {x: self._held(x, floats) for x in given})
            if self.placement.is_integer(op) and (layer := layer_of(op)):
                tuned.layers[op], ours[op.out] = self._fit(layer, given, floats[op.out])
            else:
                ours |= self._run(op, given)
            for y in stored_results(op):
                if self.placement.is_integer(op):
                    ours[y] = [self.grids[y].rounded(one) for one in ours[y]]
                tuned.decibels[y] = decibels(ours[y][measured], floats[y][measured])
            readers.subtract(given.keys())
            for dead in (x for x in (*given, *op.results) if not readers[x] and x in ours):
                del floats[dead], ours[dead]
        tuned.outputs = [self._held(y, ours)[measured] for y in returned(function)]
        return tuned

    def _held(self, x: Value, live: Mapping[Value, list[Array]]) -> list[Array]:
        constant = nn.constant_value(x)
        return live[x] if constant is None else [constant] * len(self.samples.inputs)

    def _as_read(self, op: nn.NN, x: Value, live: Mapping[Value, list[Array]]) -> list[Array]:
        arrays = self._held(x, live)
        if x not in self.grids or self.placement.is_integer(x.owner):
            return arrays
        if not self.placement.reads_rounded(op, x):
            return arrays
        if x not in live:
            return [self.grids[x].rounded(arrays[0])] * len(arrays)
        return [self.grids[x].rounded(one) for one in arrays]

    def _run(self, op: nn.NN, given: Mapping[Value, list[Array]]) -> dict[Value, list[Array]]:
        runs = [
            evaluate(op.results, {x: arrays[i] for x, arrays in given.items()})
            for i in range(len(self.samples.inputs))
        ]
        return {y: [run[i] for run in runs] for i, y in enumerate(op.results)}

    def _fit(
        self, layer: Layer, given: Mapping[Value, list[Array]], exact: Sequence[Array]
    ) -> tuple[QuantizedLayer, list[Array]]:
        """The layer in integers, and its results."""
        op, bias, input_scale = layer.op, layer.bias, self.grids[layer.x].scale
        finest = _weight_scales(layer, input_scale).reshape(layer.groups, -1, 1)
        codes, per_row = self._round_weights(layer, finest, given[layer.x])
        scales = per_row.reshape(-1)
        weights = layer.from_matrix(codes * per_row)
        quantized = layer.from_matrix(codes)
        if bias is None:
            results = self._run(op, {**given, op.operands[1]: [weights] * len(exact)})[op.out]
            return QuantizedLayer(quantized, scales, None), results
        no_bias = [np.zeros_like(bias)] * (len(op.operands) - 2)
        results = [op.evaluate([x, weights, *no_bias])[0] for x in given[layer.x]]
        if self.correct_bias:
            fitted = slice(self.samples.fitted)
            bias = _corrected(op, bias, results[fitted], exact[fitted])
        step = scales * np.float32(input_scale)
        bias_codes = np.rint(bias / step.astype(F64)).clip(-_LARGEST_BIAS, _LARGEST_BIAS)
        for y in results:
            np.moveaxis(y, 1, -1)[...] += (bias_codes * step).astype(F32)
        return QuantizedLayer(quantized, scales, bias_codes.astype(I32)), results

    def _round_weights(
        self, layer: Layer, finest: Array, inputs: Sequence[Array]
    ) -> tuple[Array, Array]:
        """Codes for its matrix, and a scale for each row that is no less than `finest`."""
        steps = layer.matrix / finest
        if not self.compensate_rounding or isinstance(layer.op, nn.ConvTranspose):
            return nearest_codes(steps), finest
        groups, _, depth = steps.shape
        each = -(-min(_ROWS, 1 + _ROW_ELEMENTS // (groups * depth)) // self.samples.fitted)
        rows = [layer.input_rows(inputs[i], each, seed=i) for i in range(self.samples.fitted)]
        codes, coarsening = compensated_codes(steps, np.concatenate(rows, axis=1))
        return codes, finest * coarsening


def _inputs(op: nn.NN) -> list[Value]:
    return list(dict.fromkeys((*op.operands, *nn.captured(op))))


def _weight_scales(layer: Layer, input_scale: float) -> Array:
    """Per output channel: as fine as the weights allow, and the bias within an int32."""
    scales = np.abs(layer.matrix).max(axis=-1).reshape(-1).astype(F64) / LARGEST_CODE
    scales = np.where(scales > 0, scales, scales.max() or 1.0)
    if (bias := layer.bias) is not None:
        scales = np.maximum(scales, np.abs(bias) / (input_scale * _LARGEST_BIAS / 2))
    return np.maximum(scales, 1e-20).astype(F32)


def _corrected(op: nn.NN, bias: Array, unbiased: Sequence[Array], exact: Sequence[Array]) -> Array:
    """The bias with which each channel has its float mean, where the activation lets it through.

    Errors below a Relu's threshold are unlike those above it, and undoing them does great harm.
    """
    if any(isinstance(use.operation, nn.Add) and in_module(use.operation) for use in op.out.uses):
        return bias  # What gets through depends on the other operand too.
    total, count = bias.astype(F64) * _DOUBT, np.full(len(bias), float(_DOUBT))
    for ours, theirs in zip(unbiased, exact, strict=True):
        if ours.shape == theirs.shape:
            weight, axes = np.square(_slope(op, theirs)), (0, *range(2, ours.ndim))
            total += (weight * (theirs - ours)).sum(axis=axes, dtype=F64)
            count += weight.sum(axis=axes, dtype=F64)
    return total / count


def _slope(op: nn.NN, y: Array) -> Array:
    """Of the rest of the module of `op`, at its results `y`."""
    nudge = 1e-3 * float(np.abs(y).max(initial=0)) or 1.0
    last = members_of(op)[-1].results[0]
    (here,), (nearby,) = (evaluate([last], {op.out: at}) for at in (y, y + nudge))
    return (nearby - here) / nudge if here.shape == y.shape else np.ones_like(y)
