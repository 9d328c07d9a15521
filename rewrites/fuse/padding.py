"""Folding an explicit border into the op that slides over it."""

from ...dialects.bounds import float_bounds
from ...dialects.nn import NN, AveragePool, Conv, MaxPool, Pad, ints
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import Ints, is_float
from ..examples import rand
from ..legality import runnable
from ..matching import Miss, known_array, producer, require
from ..rule import Context, rule


def _match_border(op: Conv | MaxPool | AveragePool) -> tuple[Value, float, Ints]:
    """What the Pad before `op` pads, the value that it fills in, and the pads of both together."""
    pad = producer(op.x, Pad)
    require(pad.mode == "constant", "the border is not constant")
    widths, window = pad.widths, op.window
    if widths is None or window is None:
        raise Miss("the padding is not known")
    require(widths[:2] == [(0, 0)] * 2, "the batch or the channels are padded")
    added = [width[side] for side in (0, 1) for width in widths[2:]]
    require(min(added) >= 0, "the Pad crops")
    fill = 0 if pad.constant_value is None else known_array(pad.constant_value, "the fill").item()
    return pad.x, fill, tuple(map(sum, zip(added, window.pads, strict=True)))


def _padded(x: Value) -> Value:
    return Pad(x, ints([0, 0, 1, 0, 0, 0, 1, 2])).out


def _padded_conv(x: Value) -> NN:
    return Conv(_padded(x), rand(3, 2, 3, 3), pads=(1, 1, 0, 0))


@rule(_padded_conv, (1, 2, 5, 5))
def fuse_pad_conv(op: Conv, context: Context) -> Value:
    """Conv(Pad(x, 0)) -> Conv(x, pads)"""
    x, fill, pads = _match_border(op)
    require(fill == 0, "the border is not zero")
    return runnable(op.replacing(x=x, pads=pads, auto_pad="NOTSET"), context).out


def _padded_average(x: Value) -> NN:
    return AveragePool(_padded(x), kernel_shape=(3, 3))


@rule(_padded_average, (1, 2, 5, 5))
def fuse_pad_pool(op: MaxPool | AveragePool, context: Context) -> Value:
    """MaxPool(Pad(x, -inf)), AveragePool(Pad(x, 0)) -> Pool(x, pads)

    For MaxPool, any border will do that is known not to exceed x, such as zeros after a Relu.
    """
    x, fill, pads = _match_border(op)
    require(is_float(dtype(x)), "the operand is not a float")
    require(not op.ceil_mode, "ceil_mode treats padding and data differently")
    narrow = all(pad < kernel for pad, kernel in zip(pads, op.kernel_shape * 2, strict=True))
    require(narrow and set(op.dilations or [1]) == {1}, "a window may hold nothing but padding")
    if isinstance(op, MaxPool):
        require(len(op.results) == 1, "the indices would change")
        require(fill <= float_bounds(x)[0], "the border may be the maximum")
        return runnable(op.replacing(x=x, pads=pads, auto_pad="NOTSET"), context).out
    require(fill == 0, "the border is not zero")
    unpadded = op.window is not None and not any(op.window.pads)
    require(op.count_include_pad or unpadded, "the pool does not count its own padding")
    fused = op.replacing(x=x, pads=pads, auto_pad="NOTSET", count_include_pad=True)
    return runnable(fused, context).out
