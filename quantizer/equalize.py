"""Cross-layer equalization: weak channels are scaled up, so that they get more of the codes.

The layers that write a channel multiply it by a factor, and those that read it divide it again.
With weights quantized per channel, that is free for the writers and for depthwise readers.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from ..dialects import nn
from ..dialects.modules import is_inner
from ..dialects.names import node_names
from ..dialects.tensor_types import Value, rank, shape
from ..kernels.arrays import F32, Array
from .layers import Layer, layer_of
from .probe import Probe, computed_ops
from .qdq import building, drop_unused_constants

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


@dataclass
class Equalization:
    """The sets of channels that gain by rescaling, each with its factors."""

    function: FuncOp
    sets: Sequence[tuple[_Channels, Array]] = ()
    applied: set[int] = field(default_factory=set[int])

    def apply(self, wide: Collection[Value] = ()) -> None:
        """Rescale every set, but for those whose tensors are all `wide`, which are put back.

        Sixteen bits have codes to spare, so there it would only make a Relu6 saturate earlier.
        """
        for index, (channels, factors) in enumerate(self.sets):
            wanted = not all(x in wide or is_inner(x) for x in channels.values)
            if wanted != (index in self.applied):
                _rescale(channels, factors if wanted else 1 / factors)
                self.applied ^= {index}
        drop_unused_constants(self.function)


def plan_equalization(
    function: FuncOp, samples: Sequence[Sequence[Array]], keep_float: Collection[str]
) -> Equalization:
    sets = [
        channels
        for channels in _scalable_channels(function)
        if not any(name in keep_float for x in channels.values for name in _touching(x))
    ]
    stored = [x for channels in sets for x in channels.values if not is_inner(x)]
    if not stored:
        return Equalization(function)
    peaks, counts = _channel_peaks(function, stored, samples)
    planned: list[tuple[_Channels, Array]] = []
    for channels in sets:
        ranges = np.array([peaks[x] for x in channels.values if x in peaks])
        count = max(counts[x] for x in channels.values)
        if count > _VALUES_PER_FACTOR and np.isfinite(ranges).all() and ranges.any():
            planned.append((channels, _factors(ranges, count)))
    return Equalization(function, planned)


def _touching(x: Value) -> Iterable[str]:
    ops = (x.owner, *(use.operation for use in x.uses))
    return (name for op in ops if isinstance(op, Operation) for name in node_names(op))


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
    x, y = shape(op.operands[0]) if op.operands else None, shape(op.out)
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
    probe, peaks = Probe(function, values, len(samples)), dict[Value, Array]()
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
