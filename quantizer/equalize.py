"""Cross-layer equalization: weak channels are scaled up, so that they get more of the codes.

The layers that write a channel multiply it by a factor, and those that read it divide it again.
With weights quantized per channel, that is free for the writers and for depthwise readers.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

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
from ..dialects.tensor_types import Value, rank, shape
from ..errors import Error
from ..kernels.arrays import F32, Array
from .integer_ops import computed_ops
from .keep_float import any_kept
from .layers import Layer, layer_of
from .probe import Probe
from .qdq import building, drop_unused_constants
from .samples import DataPass, choose_samples

_STRENGTH = 0.5
"""At 1, every channel would fill the range, with no room for data unlike the calibration's."""
_LARGEST_FACTOR = 16
_VALUES_PER_FACTOR = 16
"""A channel may look weak only because few of its values were seen, as after a Gemm."""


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
        samples = choose_samples(function, self.calibration(function))
        for channels, factors in _planned(function, sets, samples.inputs[: samples.fitted]):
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


def _planned(
    function: FuncOp, sets: Sequence[_Channels], samples: Sequence[Sequence[Array]]
) -> list[tuple[_Channels, Array]]:
    """The sets that gain by rescaling, each with its factors."""
    stored = [x for channels in sets for x in channels.values if not is_inner(x)]
    if not stored:
        return []
    peaks, counts = _channel_peaks(function, stored, samples)
    planned: list[tuple[_Channels, Array]] = []
    for channels in sets:
        ranges = np.array([peaks[x] for x in channels.values if x in peaks])
        count = max(counts[x] for x in channels.values)
        if count > _VALUES_PER_FACTOR and np.isfinite(ranges).all() and ranges.any():
            planned.append((channels, _factors(ranges, count)))
    return planned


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
        # A channel is raised only within the range of its tensor, where Quantize saturates anyway.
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


def _channel_peaks(
    function: FuncOp, values: Sequence[Value], samples: Sequence[Sequence[Array]]
) -> tuple[dict[Value, Array], Counter[Value]]:
    """Also returns how many values each channel's peak is the largest of."""
    probe = Probe(function, values, len(samples))
    peaks: dict[Value, Array] = {}
    counts = Counter[Value]()
    for inputs in samples:
        for x, array in zip(values, probe.run(inputs), strict=True):
            peak = np.abs(array).max(axis=(0, *range(2, rank(x) or 0)), initial=0)
            peaks[x] = np.maximum(peaks.get(x, 0), peak)
            counts[x] += array.size // max(peak.size, 1)
    return peaks, counts


def _factors(peaks: Array, count: int) -> Array:
    """From `peaks[tensor, channel]`. No factor is below 1, and no tensor's range grows."""
    shares = (peaks / np.maximum(peaks.max(axis=1, keepdims=True), 1e-30)).max(axis=0)
    factors = np.maximum(shares, 1e-30) ** -_STRENGTH
    largest = min(count / _VALUES_PER_FACTOR, _LARGEST_FACTOR)
    return np.where(shares > 0, np.minimum(factors, largest), 1).astype(F32)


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
