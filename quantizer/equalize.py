"""Cross-layer equalization: weak channels are scaled up, so that they get more of the codes.

The layers that write a channel multiply it by a factor, and those that read it divide it again.
With weights quantized per channel, that is free for the writers and for depthwise readers.

A raised channel is nearer to where its tensor saturates, by a Clip or by its range. Behind a
rectifier, samples cannot show that this is safe: a channel that is silent on all of them may be
loud on the next input. So it is raised only as far as its weights prove that it stays in range.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.modules import is_inner
from ..dialects.names import describe
from ..dialects.quant.notes import EQUALIZED, OBSERVED, RANGE, TRAINED_SCALES, erase_notes
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import Value, shape
from ..errors import Error
from ..kernels.arrays import F32, F64, Array
from .data import Calibration
from .integer_ops import computed_ops
from .keep_float import any_kept
from .layers import Layer, layer_of
from .qdq import building, drop_unused_constants
from .samples import DataPass, fitting_tensors

_STRENGTH = 0.5
"""At 1, every channel would fill the range, and the readers' weights would bear the imbalance."""
_LARGEST_FACTOR = 16
_VALUES_PER_FACTOR = 16
"""A channel may look weak only because few of its values were seen, as after a Gemm."""

_Rectifier = nn.Relu | nn.Clip | nn.LeakyRelu | nn.PRelu


class _Extremes(NamedTuple):
    """Of each channel, and with 0 between them."""

    low: Array
    high: Array
    values: int = 0
    """How many values of each channel were seen."""


@dataclass
class _Channels:
    """Tensors whose channels can be scaled only together, and the layers at their two ends."""

    values: list[Value]
    writers: list[nn.NN] = field(default_factory=list[nn.NN])
    readers: list[nn.NN] = field(default_factory=list[nn.NN])


@dataclass(frozen=True)
class Equalize(DataPass):
    """Scale up the channels that are weak on `data`, and down in the layers that read them."""

    name = "equalize"

    def run(self, module: ModuleOp) -> None:
        function = main_function(module)
        calibrated = any(OBSERVED.get(op.out) or RANGE.get(op.out) for op in computed_ops(function))
        if calibrated or equalized_sets(function):
            raise Error("equalize runs once, and before calibrate, since it changes the ranges")
        sets = [
            channels
            for channels in _scalable_channels(function)
            if not any_kept(module, (op for x in channels.values for op in _touching(x)))
            and not any(map(TRAINED_SCALES.get, (*channels.writers, *channels.readers)))
        ]
        seen = _channel_extremes(function, sets, self.calibration(function))
        for channels in sets:
            involved = [*channels.values, *(op.operands[0] for op in channels.writers)]
            if not all(
                np.isfinite(seen[x].high - seen[x].low).all() for x in involved if x in seen
            ):
                continue
            factors = _factors(channels, seen)
            if (factors > 1).any():
                _rescale(channels, factors)
                EQUALIZED.set(channels.values[0], TensorData.of(factors))
        drop_unused_constants(function)


def equalized_sets(function: FuncOp) -> dict[nn.NN, Array]:
    """The factors of each, by its first layer."""
    return {op: note.data for op in computed_ops(function) if (note := EQUALIZED.get(op))}


def undo_equalization(function: FuncOp, within: Collection[Value] | None = None) -> None:
    """Put back every set, or those whose stored tensors are all `within`."""
    for op, factors in equalized_sets(function).items():
        channels = _channels_of(op.out) if _is_scalable(op) else None
        if channels is None or factors.shape != (shape(op.out) or ())[1:2]:
            raise Error(f"{describe(op)}: {EQUALIZED.name} does not fit its channels")
        if within is None or all(x in within or is_inner(x) for x in channels.values):
            _rescale(channels, 1 / factors)
            erase_notes(op, EQUALIZED)
    drop_unused_constants(function)


def _factors(channels: _Channels, seen: Mapping[Value, _Extremes]) -> Array:
    """No factor is below 1, and no tensor's range grows."""
    stored = [x for x in channels.values if not is_inner(x)]
    peaks = [np.maximum(-seen[x].low, seen[x].high) for x in stored]
    factors = np.min([_room(peak.max(), peak) for peak in peaks], axis=0) ** _STRENGTH
    factors[np.isinf(factors)] = 1  # Zeros are exact as they are.
    if any(isinstance(x.owner, _Rectifier) for x in channels.values):
        bounds = _bounds(channels, seen)
    else:
        bounds = seen
        factors = np.minimum(factors, max(seen[x].values for x in stored) / _VALUES_PER_FACTOR)
    for x in stored:
        factors = np.minimum(factors, _room(-seen[x].low.min(), -bounds[x].low))
        factors = np.minimum(factors, _room(seen[x].high.max(), bounds[x].high))
    return factors.clip(1, _LARGEST_FACTOR).astype(F32)


def _room(limit: float, values: Array) -> Array:
    """By how much each of `values` can be multiplied before it rises above `limit`."""
    return np.divide(limit, values, out=np.full(len(values), np.inf), where=values > 0)


def _bounds(channels: _Channels, seen: Mapping[Value, _Extremes]) -> dict[Value, _Extremes]:
    """What each tensor can hold, for any inputs to the writers within their tensors' ranges."""
    block = channels.writers[0].parent
    assert block is not None
    bounds: dict[Value, _Extremes] = {}
    for op in block.ops:
        if not isinstance(op, nn.NN) or op.results[0] not in channels.values:
            continue
        if layer := layer_of(op):
            bounds[op.out] = _layer_bounds(layer, seen[layer.x])
        else:
            bounds[op.out] = _passed_bounds(op, bounds)
    return bounds


def _layer_bounds(layer: Layer, x: _Extremes) -> _Extremes:
    assert layer.bias is not None
    positive = layer.matrix.clip(min=0).sum(axis=-1, dtype=F64).reshape(-1)
    negative = layer.matrix.clip(max=0).sum(axis=-1, dtype=F64).reshape(-1)
    low = layer.bias + positive * x.low.min() + negative * x.high.max()
    high = layer.bias + positive * x.high.max() + negative * x.low.min()
    return _Extremes(np.minimum(low, 0), np.maximum(high, 0))


def _passed_bounds(op: nn.NN, bounds: Mapping[Value, _Extremes]) -> _Extremes:
    x = bounds[op.operands[0]]
    match op:
        case nn.Add():
            return _Extremes(x.low + bounds[op.b].low, x.high + bounds[op.b].high)
        case nn.Sub():
            return _Extremes(x.low - bounds[op.b].high, x.high - bounds[op.b].low)
        case nn.Relu() | nn.Clip():  # The upper end of a Clip is what must not be reached.
            return _Extremes(np.zeros_like(x.low), x.high)
        case nn.LeakyRelu() | nn.PRelu():
            slopes = op.alpha if isinstance(op, nn.LeakyRelu) else nn.constant_value(op.operands[1])
            assert slopes is not None
            low = x.low * max(np.max(slopes), 0)
            return _Extremes(low, np.maximum(x.high, x.low * np.min(slopes)))
        case _:  # Pools and reshapes.
            return x


def _touching(x: Value) -> Iterable[Operation]:
    ops = (x.owner, *(use.operation for use in x.uses))
    return (op for op in ops if isinstance(op, Operation))


def _scalable_channels(function: FuncOp) -> list[_Channels]:
    found: list[_Channels] = []
    for op in computed_ops(function):
        if _is_scalable(op) and not any(op in channels.writers for channels in found):
            found += filter(None, [_channels_of(op.out)])
    return found


def _is_scalable(op: object) -> bool:
    layer = layer_of(op) if isinstance(op, nn.Conv | nn.Gemm) else None
    return layer is not None and layer.bias is not None and not getattr(op, "transA", False)


def _channels_of(start: Value) -> _Channels | None:
    """None if anything but layers would notice the scaling."""
    channels = _Channels([start])
    for x in channels.values:  # Grows as it goes.
        ends = [(x.owner, channels.writers), *((u.operation, channels.readers) for u in x.uses)]
        for op, layers in ends:
            if not isinstance(op, nn.NN) or op.parent is not start.owner.parent:
                return None
            if _is_scalable(op):
                layers.append(op)
            elif linked := _passed_through(op):
                channels.values += [y for y in dict.fromkeys(linked) if y not in channels.values]
            else:
                return None
    return channels


def _passed_through(op: nn.NN) -> Sequence[Value]:
    """The operands and the result, if `op` commutes with a positive factor per channel."""
    x = shape(op.operands[0]) if op.operands else None
    y = shape(op.out)
    if x is None or y is None or len(op.results) > 1 or min(len(x), len(y)) < 2 or x[1] != y[1]:
        return ()
    if isinstance(op, nn.Add | nn.Sub):
        other = shape(op.b) or ()
        return (*op.operands, op.out) if len(other) == len(x) and other[1:2] == x[1:2] else ()
    if isinstance(op, nn.Clip):
        # No raised channel can reach its upper end.
        low = nn.constant_value(op.operand_slots()[1])
        commutes = low is not None and not low.any() and is_inner(op.x)
    elif isinstance(op, nn.Reshaping):
        commutes = all(extent == 1 for extent in (*x[2:], *y[2:]))
    elif isinstance(op, nn.ReduceMean):
        axes = op.reduced_axes
        commutes = axes is not None and min(axes, default=0) >= 2
    else:
        pools = nn.MaxPool | nn.AveragePool | nn.GlobalAveragePool | nn.GlobalMaxPool
        commutes = isinstance(op, nn.Relu | nn.LeakyRelu | nn.PRelu | pools)
    fixed = all(nn.constant_value(parameter) is not None for parameter in op.operands[1:])
    return (op.operands[0], op.out) if commutes and fixed else ()


def _channel_extremes(
    function: FuncOp, sets: Sequence[_Channels], calibration: Calibration
) -> dict[Value, _Extremes]:
    """Of the stored tensors of `sets`, and of the inputs of their writers."""
    stored = [x for channels in sets for x in channels.values if not is_inner(x)]
    inputs = [op.operands[0] for channels in sets for op in channels.writers]
    seen = dict.fromkeys([*stored, *inputs], _Extremes(np.zeros(1), np.zeros(1)))
    for x, array in fitting_tensors(function, list(seen), calibration, "equalizing"):
        axes = (0, *range(2, array.ndim))
        low = np.minimum(seen[x].low, array.min(axis=axes, initial=0))
        high = np.maximum(seen[x].high, array.max(axis=axes, initial=0))
        seen[x] = _Extremes(low, high, seen[x].values + array.size // max(len(low), 1))
    return seen


def _rescale(channels: _Channels, factors: Array) -> None:
    for layer in filter(None, map(layer_of, channels.writers)):
        assert layer.bias is not None
        _set(layer, layer.matrix * factors.reshape(layer.groups, -1, 1), layer.bias * factors)
    for layer in filter(None, map(layer_of, channels.readers)):
        assert layer.bias is not None
        per_column = np.repeat(factors, np.prod(layer.weights.shape[2:], dtype=int))
        _set(layer, layer.matrix / per_column.reshape(layer.groups, 1, -1), layer.bias)


def _set(layer: Layer, matrix: Array, bias: Array) -> None:
    with building(InsertPoint.before(layer.op)):
        layer.op.operands = [layer.x, nn.constant(layer.from_matrix(matrix)), nn.constant(bias)]
