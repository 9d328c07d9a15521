"""Enlarging an image of codes: by the hardware's own mode, or by a convolution for each phase.

Channels-last, phases interleave for free: those of a row lie side by side along the channels, those
of a column side by side along the width, and a reshape makes one image of them. Each convolution
can so write straight into the result.
"""

from collections.abc import Sequence
from math import gcd, prod

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, I8, U8, Array, Ints
from ...kernels.extents import ceil_div
from ...kernels.resample import Taps
from ...rewrites.legality import known_window, runnable
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.pieces import Cut, cut_out, sliced
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel, require_kernel_operands
from .codes import as_codes, rounded
from .fixed_point import fixed, parameters, real_constant, require_integer_only
from .support import channels_first, channels_last, reshaped, supported

_MAX_PHASES = 16
"""Along one axis."""


def _require_rounded_next(value: Value) -> None:
    """quant-move-codes can then bring that Quantize to each phase, before they are joined."""
    while not isinstance(user := value.get_user_of_unique_use(), quant.Quantize):
        if isinstance(user, nn.Elementwise):
            others = [nn.constant_value(x) for x in user.operands if x is not value]
            require(all(x is not None and x.size == 1 for x in others), "it is not rounded next")
        elif not isinstance(user, nn.Concat):
            raise Miss("it is not rounded next")
        value = user.out
    require(user.is_per_tensor, "the next scale varies within the tensor")


def _joined(pieces: Sequence[Value], axis: int) -> Value:
    return pieces[0] if len(pieces) == 1 else nn.Concat(pieces, axis=axis).out


def _cells_by_phase(taps: Taps | None, extent: int) -> tuple[Array, int]:
    """Integer weights as `[phase, 3]`, of a cell and its neighbours; and the weight that is 1."""
    if taps is None:
        return np.array([[0, 1, 0]]), 1
    indices, weights = taps
    factor, rest = divmod(len(indices), extent)
    require(not rest and factor <= _MAX_PHASES, "it does not enlarge by a small whole factor")
    require(extent >= 3, "no cell has two neighbours")
    cells = np.arange(len(indices))[:, None]
    matrix = np.zeros((len(indices), extent))
    np.add.at(matrix, (cells, indices), weights)
    one = 2 * factor
    phases = np.rint(matrix[factor : 2 * factor, :3] * one)
    neighbours = (cells // factor + np.arange(-1, 2)).clip(0, extent - 1)
    np.subtract.at(matrix, (cells, neighbours), np.tile(phases, (extent, 1)) / one)
    require(np.abs(matrix).max() < 1e-5, "its weights do not repeat from cell to cell")
    common = int(np.gcd.reduce(phases.astype(int), axis=None))
    return phases // common, one // common


def _with_edges(x: Value, axis: int) -> list[Value]:
    extent = extents(x)[axis]
    return [cut_out(x, axis, 0, 1), x, cut_out(x, axis, extent - 1, extent)]


def _row_filter(phases: Array) -> Array:
    """What gives all `phases` when it slides over rows that are repeated once for each.

    Its taps start one whole cell before the row that it gives. From one phase to the next, one tap
    leaves the previous cell and one enters the next, which tells the weight of each.
    """
    previous, own, following = phases.T
    leaving = -np.diff(previous, append=0)[::-1]
    entering = np.diff(following, prepend=0)[::-1]
    middle = own[0] - entering[:-1].sum()
    return np.array([*leaving, middle, *entering])


def _positions(taps: Taps | None, old: int) -> tuple[int, int, int]:
    """The unit, step and offset with which `quant.interpolate` weighs cells as `taps` do."""
    if taps is None:
        return 1, 1, 0
    indices, weights = taps
    new = len(indices)
    found = (indices * weights).sum(axis=1)
    require(np.ptp(indices, axis=1).max() <= 1, "it weighs more than two cells")
    centres, starts, corners = (2 * new, 2 * old, old - new), (new, old, 0), (new - 1, old - 1, 0)
    for geometry in (centres, starts, corners) if min(old, new) > 1 else ():
        unit, step, offset = (number // gcd(*geometry) for number in geometry)
        positions = ((np.arange(new) * step + offset) / unit).clip(0, old - 1)
        if np.allclose(positions, found, rtol=1e-6, atol=1e-5):
            require(unit <= 2048 and step < 16 * unit, "its ratio is too fine or too steep")
            require(max(old, new) < 2**14 and unit <= 256 * step, "it is too large")
            return unit, step, offset
    raise Miss("its cells are not evenly spaced")


def _image_taps(op: nn.Resize, context: Context) -> tuple[quant.Dequantize, Sequence[Taps | None]]:
    """The source of a bilinear Resize of 8-bit codes, and its taps for the rows and the columns."""
    require_integer_only(context)
    source = producer(op.x, quant.Dequantize)
    require(source.is_per_tensor, "the parameters vary within the tensor")
    require(op.mode == "linear" and dtype(source.x) in (I8, U8), "it is not linear in bytes")
    supported(require_integer_kernel, op, context.target)
    taps = op.taps() or []
    require(len(taps) == 4 and taps[0] is taps[1] is None, "it does not resize an image")
    return source, taps[2:]


def _doubled(x: Value) -> Value:
    return as_codes(nn.Resize(rounded(x), None, nn.constant([1, 1, 2, 2.0]), mode="linear").out)


@rule(_doubled, (1, 2, 3, 4), exactness="approximate", stage="lowering", target="ethos-u85")
def quant_interpolate(op: nn.Resize, context: Context) -> Value:
    """Q(Resize(DQ(x))), bilinear, on one grid -> quant.interpolate, and a rescale"""
    source, taps = _image_taps(op, context)
    target = context.target
    require(target.export == "tosa" and target.has(quant.Interpolate), "it has no bilinear mode")
    after = op.out.get_user_of_unique_use()
    if not isinstance(after, quant.Quantize) or after.code_type != dtype(source.x):
        raise Miss("it is not rounded next")
    require(parameters(after) == parameters(source), "its result has another grid")
    units, steps, offsets = zip(*map(_positions, taps, extents(op.x)[2:]), strict=True)
    sums = quant.Interpolate(
        channels_last(source.x),
        sizes=extents(op.out)[2:],
        units=units,
        steps=steps,
        offsets=offsets,
    )
    codes = fixed(sums.out, 1 / prod(units), after.code_type, context)
    return source.replacing(x=channels_first(codes)).out


@rule(_doubled, (1, 2, 3, 4), exactness="approximate", stage="lowering", target="npu")
def quant_resize_to_depthwise(op: nn.Resize, context: Context) -> Value:
    """Resize(DQ(x)), linear, by whole factors -> repeated rows, a depthwise Conv for each column"""
    source, taps = _image_taps(op, context)
    _require_rounded_next(op.out)
    batch, channels, height, width = extents(op.x)
    rows, row_one = _cells_by_phase(taps[0], height)
    require((rows.sum(axis=1) == row_one).all(), "its weights do not add up to 1")
    columns, column_one = _cells_by_phase(taps[1], width)
    row_taps = _row_filter(rows)
    (used_rows,) = row_taps.nonzero()

    # Copies cost more than the convolutions, so one Concat both repeats the rows and pads them.
    tall = _joined(_with_edges(channels_last(source.x), 1), 1)
    repeated = _joined(_with_edges(tall, 2) * len(rows), 2)
    padded = reshaped(repeated, (batch, (height + 2) * len(rows), width + 2, channels))
    step = nn.constant(1 / (row_one * column_one), F32)

    def phase(column_taps: Array) -> Value:
        top, bottom = int(used_rows[0]), int(used_rows[-1])
        left, right = (int(end) for end in column_taps.nonzero()[0][[0, -1]])
        weights = np.outer(row_taps[top : bottom + 1], column_taps[left : right + 1])
        codes = nn.constant(np.tile(weights, (channels, 1, 1, 1)), I8)
        cuts = {1: Cut(top, bottom + height * len(rows)), 2: Cut(left, right + width)}
        x = source.replacing(x=channels_first(sliced(padded, cuts))).out
        conv = nn.Conv(x, quant.Dequantize(codes, step).out, group=channels)
        return channels_last(runnable(conv, context).out)

    y = _joined([*map(phase, columns)], 3)
    return channels_first(reshaped(y, (batch, *extents(op.out)[2:], channels)))


def _filters_by_phase(codes: Array, groups: int, strides: Ints, dilations: Ints) -> Array:
    """A ConvTranspose's weights as `[row phase, column phase, filter, channel, row, column]`."""
    filters = np.concatenate([group.swapaxes(0, 1) for group in np.split(codes, groups)])
    spans = [(k - 1) * d + 1 for k, d in zip(codes.shape[2:], dilations, strict=True)]
    rows, columns = map(ceil_div, spans, strides)
    dense = np.zeros((*filters.shape[:2], rows * strides[0], columns * strides[1]), codes.dtype)
    dense[..., : spans[0] : dilations[0], : spans[1] : dilations[1]] = filters
    split = dense.reshape(*filters.shape[:2], rows, strides[0], columns, strides[1])
    return split.transpose(3, 5, 0, 1, 2, 4)[..., ::-1, ::-1]


def _transposed_conv(x: Value) -> Value:
    codes, scales = nn.constant(np.arange(72).reshape(3, 2, 4, 3), I8), nn.constant([0.01, 0.02])
    w = quant.Dequantize(codes, scales).out
    return rounded(nn.ConvTranspose(rounded(x), w, strides=(2, 2), pads=(1, 0, 1, 1)).out)


@rule(_transposed_conv, (1, 3, 2, 2), stage="lowering", target="npu")
def quant_convtranspose_to_phases(op: nn.ConvTranspose, context: Context) -> Value:
    """ConvTranspose(DQ(x), DQ(w)) -> a Conv for each row of its strides, interleaved"""
    require_integer_only(context)
    producer(op.x, quant.Dequantize)
    w = producer(op.w, quant.Dequantize)
    supported(require_kernel_operands, op)
    _require_rounded_next(op.out)
    window = known_window(op.window)
    require(len(window.kernel) == 2, "it does not enlarge an image")
    require(max(window.strides) <= _MAX_PHASES, "its strides make too many phases")
    require(min(window.before) >= 0, "its padding is negative")
    along_filters = not w.block_size and w.axis % 4 == 1
    require(w.is_per_tensor or along_filters, "the scale varies within a filter")
    require(quant.is_zero(w.zero_point), "the weights have a zero point")
    codes = known_array(w.x, "the weight")
    filters = _filters_by_phase(codes, op.group, window.strides, window.dilations)
    batch, features, *outputs = extents(op.out)
    scales = np.resize(known_array(w.scale, "the scale"), features)

    heads, tails, cuts = list[int](), list[int](), dict[int, Cut]()
    geometry = zip(filters.shape[4:], window.strides, window.before, outputs, strict=True)
    for axis, (taps, stride, before, count) in enumerate(geometry):
        skipped = min(before // stride, taps - 1)
        heads.append(taps - 1 - skipped)
        tails.append(max(ceil_div(before + count, stride) - extents(op.x)[2 + axis], 0))
        start = before - skipped * stride
        cuts[1 + axis] = Cut(start, start + count)

    def conv(phases: Array) -> Value:
        weights = quant.Dequantize(
            nn.constant(np.concatenate(phases)), nn.constant(np.tile(scales, len(phases))), axis=0
        )
        bias = op.bias and nn.constant(np.tile(real_constant(op.bias), len(phases)), F32)
        conv = nn.Conv(op.x, weights.out, bias, group=op.group, pads=(*heads, *tails))
        return channels_last(runnable(conv, context).out)

    # Groups fix the order of the filters, so their phases cannot share a Conv.
    parts = 1 if op.group == 1 else window.strides[1]
    rows = [_joined([*map(conv, np.split(row, parts))], 3) for row in filters]
    sizes = [n * stride for n, stride in zip(extents(rows[0])[1:3], window.strides, strict=True)]
    y = reshaped(_joined(rows, 2), (batch, *sizes, features))
    return channels_first(y if sizes == outputs else sliced(y, cuts))
