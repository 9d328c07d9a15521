"""The cycles of one job. docs/report.md gives the method and its errors.

The parts of an NPU work side by side, so a job takes as long as the busiest part needs.
"""

from collections.abc import Callable
from math import prod
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...formats.tosa.schema import Op, Operator, Tensor
from ...kernels.arrays import U8, Array, Ints
from ...kernels.extents import ceil_div
from ...targets.hardware import Hardware
from .jobs import ARITHMETIC, CONVOLUTIONS, Job, is_by_channel, is_wide
from .memory import ITEM_BYTES, Place, tensor_bytes

MAC_ARRAY, OUTPUT_STAGE, REDUCTION = "MAC array", "output stage", "reduction"
SRAM, EXTERNAL = "SRAM", "external memory"

_CHANNEL_BYTES = 10
"""The bias, multiplier and shift that come with the weights of each output channel."""
_CODING_OVERHEAD = 1.07
"""Of compressed weights over their entropy."""
_BRICK = 16
"""Tensors are stored, and elementwise work is done, in groups of this many channels."""
_PIXEL_BLOCK = 2
"""The MAC array computes this many neighbours in a row at once."""
_BLOCK_OUTPUTS = 2048
"""How many accumulators there are. A job fills them block by block."""
_BLOCK_SIDE = 10
"""About how many rows and columns of outputs a block has."""
_POINTWISE_DEPTH = 48
"""The channels of a block of a 1x1 convolution. Larger windows favour wide blocks, of one brick."""
_BURST_BYTES = 128
"""The external memory takes as long for any shorter run of bytes."""
_POOL_PASSES = 4
"""A pool's tap takes this many times as long as a depthwise one's, and it has at least as many."""
_SHUFFLE_PASSES = 4
"""What a transpose takes for each axis beyond the three of an image."""
_GATHER_CYCLES = 3
"""For each byte."""


class Estimate(NamedTuple):
    cycles: int
    bound: str
    """The part of the hardware that takes longest."""


class _Window(NamedTuple):
    kernel: Ints
    strides: Ints = (1, 1)
    dilations: Ints = (1, 1)

    @property
    def taps(self) -> int:
        return prod(self.kernel)


def job_cycles(job: Job, hardware: Hardware, place: Callable[[Tensor], Place]) -> Estimate:
    busy = _computing(job, hardware)
    if busy[MAC_ARRAY]:
        # The parts overlap in all blocks but one, which waits for the other part or for commands.
        lesser, greater = sorted((busy[MAC_ARRAY], busy[OUTPUT_STAGE]))
        lead_in = max(lesser, greater / 4) * min(_BLOCK_OUTPUTS / prod(job.output.shape), 1)
        busy[max(busy, key=busy.__getitem__)] += hardware.layer_cycles + lead_in
    inside = [x for x in (*job.inputs, job.output) if x.data is None and place(x) is Place.SRAM]
    busy[SRAM] = sum(_touched_bytes(job, x) for x in inside) / hardware.sram_bytes_per_cycle
    busy[EXTERNAL] = _external_cycles(job, hardware, place)
    bound = max(busy, key=busy.__getitem__)
    loading = len(job.applies(Op.TABLE)) * hardware.table_cycles
    return Estimate(round(_pieces(job, hardware) * busy[bound] + loading), bound)


def weight_bytes(convolution: Operator, hardware: Hardware) -> int:
    """With the bias and scale of each channel."""
    weights = convolution.inputs[1].data
    assert weights is not None
    return stored_bytes(weights, hardware) + _CHANNEL_BYTES * convolution.output.shape[-1]


def stored_bytes(weights: Array, hardware: Hardware) -> int:
    """Compressed weights take about as many bits as their entropy."""
    if not hardware.compresses_weights:
        return weights.nbytes
    counts = np.bincount(np.ascontiguousarray(weights).view(U8).ravel())
    counts = counts[counts > 0]
    bits = float(counts @ np.log2(weights.nbytes / counts))
    return round(bits / 8 * _CODING_OVERHEAD)


def _computing(job: Job, hardware: Hardware) -> dict[str, float]:
    """The cycles of each part that computes."""
    head, x = job.head, job.inputs[0]
    busy: dict[str, float] = {MAC_ARRAY: 0, REDUCTION: 0}
    busy[OUTPUT_STAGE] = _output_steps(job, hardware) / hardware.outputs_per_cycle
    match head.op:
        case Op.CONV2D | Op.DEPTHWISE_CONV2D:
            busy[MAC_ARRAY] = _convolution(head, hardware)
        case Op.MATMUL if hardware.multiplies_tensors:
            sums = _pixels(head.output.shape) * _whole(head.output.shape[-1], _BRICK)
            busy[MAC_ARRAY] = sums * _whole(x.shape[-1], _BRICK) / hardware.macs_per_cycle
        case Op.MATMUL:  # Each column takes a multiplication and a sum.
            batch, rows, columns = head.output.shape
            products = rows * (x.shape[-1] + _POOL_PASSES)
            multiplying = products * hardware.multiply_steps / hardware.outputs_per_cycle
            busy[OUTPUT_STAGE] = batch * columns * (multiplying + hardware.layer_cycles / 4)
        case Op.REDUCE_SUM:
            busy[REDUCTION] = prod(x.shape) / hardware.reduced_per_cycle + hardware.layer_cycles
        case Op.REDUCE_MAX | Op.REDUCE_MIN | Op.ARGMAX:
            axis = _number(head, "axis")
            rows = (prod(x.shape[:axis]), 1, prod(x.shape[axis + 1 :]))
            passes = hardware.arg_max_passes if head.op == Op.ARGMAX else 1
            busy[MAC_ARRAY] = passes * _pool(rows, x.shape[axis], x, hardware)
        case Op.MAX_POOL2D | Op.AVG_POOL2D:
            busy[MAC_ARRAY] = _pool(head.output.shape, _window(head).taps, x, hardware)
        case Op.GATHER:
            busy[MAC_ARRAY] = _GATHER_CYCLES * tensor_bytes(head.output)
        case Op.TRANSPOSE if hardware.transposed_per_cycle:
            busy[MAC_ARRAY] = _transposed_bytes(x, hardware) / hardware.transposed_per_cycle
        case Op.RESIZE if hardware.resized_per_cycle:
            busy[MAC_ARRAY] = _in_bricks(head.output.shape) / hardware.resized_per_cycle
        case _ if _is_arithmetic(head, hardware):
            pass
        case _:  # It goes through the array as a pool of one tap.
            busy[MAC_ARRAY] = _copy(head, x, hardware)
    return busy


def _is_arithmetic(head: Operator, hardware: Hardware) -> bool:
    """Whether the output stage does it alone."""
    return head.op in ARITHMETIC or (head.op == Op.RESCALE and not hardware.rescales_operands)


def _convolution(head: Operator, hardware: Hardware) -> float:
    """With the multiply-adds that are lost where it does not fill the array."""
    x, shape, taps = head.inputs[0], head.output.shape, _window(head).taps
    block = hardware.channel_block
    if head.op == Op.DEPTHWISE_CONV2D:  # Each output channel uses one input lane.
        lanes = hardware.lane_block or block
        weights = _whole(taps, hardware.shallow_tap_block) * _whole(shape[-1], lanes)
        slots, decoded = weights * block, weights * lanes
    else:
        slots = decoded = _products(taps, x.shape[-1], hardware) * _whole(shape[-1], block)
    passes = ITEM_BYTES[x.type]  # The array takes a 16-bit code byte by byte.
    multiplying = passes * _pixels(shape) * slots / hardware.macs_per_cycle
    return max(multiplying, hardware.weights_per_cycle and decoded / hardware.weights_per_cycle)


def _products(taps: int, depth: int, hardware: Hardware) -> int:
    """For one output. The array is filled with several taps, or with more channels of one."""
    block = hardware.channel_block
    channels = block if depth <= block else _whole(depth, max(block, _BRICK))
    if depth <= (hardware.shallow_channels or block):
        return _whole(taps, hardware.shallow_tap_block) * channels
    by_taps = _whole(taps, hardware.tap_block) * channels
    if not hardware.depth_block:
        return by_taps if taps > 1 else channels
    return min(by_taps, taps * _whole(depth, hardware.depth_block))


def _pool(shape: Ints, taps: int, x: Tensor, hardware: Hardware) -> float:
    lanes = _whole(_depth(shape), hardware.lane_block or hardware.channel_block)
    slots = max(taps, _POOL_PASSES) * _POOL_PASSES * hardware.channel_block
    return _pixels(shape) * lanes * slots * ITEM_BYTES[x.type] / hardware.macs_per_cycle


def _transposed_bytes(x: Tensor, hardware: Hardware) -> float:
    """Where it takes many passes, each axis is the channels of some, however short it is."""
    axes = [extent for extent in x.shape if extent > 1]
    if len(axes) <= 3:
        return tensor_bytes(x)
    lanes = hardware.lane_block or hardware.channel_block
    padding = fmean(_whole(extent, lanes) / extent for extent in axes)
    return _SHUFFLE_PASSES * (len(axes) - 3) * padding * tensor_bytes(x)


def _copy(head: Operator, x: Tensor, hardware: Hardware) -> float:
    shape = x.shape if head.op == Op.CONCAT else head.output.shape
    if head.op in (Op.RESCALE, Op.TABLE, Op.CLAMP) and _depth(shape) == 1:
        shape = (prod(shape),)
    further_images = prod(shape[:-3]) - 1  # Each is started alone, while the last one ends.
    return max(_pool(shape, 1, x, hardware), further_images * hardware.layer_cycles * 2 / 3)


def _output_steps(job: Job, hardware: Hardware) -> float:
    head, x = job.head, job.inputs[0]
    chained = job.applies(*ARITHMETIC)
    if head.op == Op.RESCALE and not hardware.rescales_operands:
        # It is a multiplication, after an addition that widens narrow codes.
        steps = hardware.wide_steps + (0 if is_wide(x) else hardware.add_steps)
    elif not chained and head.op not in CONVOLUTIONS:
        return 0  # The MAC array is always slower.
    elif not chained:
        steps = hardware.table_steps if job.applies(Op.TABLE) else 1
        lanes = _whole(_depth(job.output.shape), hardware.channel_block)
        return steps * prod(job.output.shape[:-1]) * lanes
    elif len(chained) > 1 or is_wide(x):
        steps = hardware.wide_steps * len(chained)
    else:
        steps = hardware.multiply_steps if head.op == Op.MUL else hardware.add_steps
    return steps * _in_bricks(job.output.shape)


def _external_cycles(job: Job, hardware: Hardware, place: Callable[[Tensor], Place]) -> float:
    """Weights, scales, inputs and outputs each have a channel of their own."""
    head, speed = job.head, hardware.external_bytes_per_cycle
    outside = [x for x in job.inputs if x.data is None and place(x) is not Place.SRAM]
    read = sum(_fetched_bytes(job, x, place(x)) for x in outside)
    if not hardware.rescales_operands:
        constants = [x for x in job.inputs if x.data is not None]
        if head.op == Op.RESCALE and is_by_channel(head):
            constants.append(head.inputs[1])
        read += sum(_broadcast_bytes(x, job.output.shape) for x in constants)
    else:
        read += sum(tensor_bytes(x) for x in job.inputs if x.data is not None)
    written = 0 if place(job.output) is Place.SRAM else _touched_bytes(job, job.output)
    channels = [read / speed, written / (hardware.external_writes_per_cycle or speed)]
    if head.op in CONVOLUTIONS:
        blocks = ceil_div(_pixels(head.output.shape) * _block_depth(head), _BLOCK_OUTPUTS)
        channels.append(blocks * _depth(head.output.shape) * hardware.channel_cycles)
        channels.append(weight_bytes(head, hardware) / speed)
    return max(channels) + (hardware.external_latency if head.op in CONVOLUTIONS or outside else 0)


def _broadcast_bytes(constant: Tensor, shape: Ints) -> int:
    """A constant operand is fetched again for every element, a block's depth at a time."""
    if prod(constant.shape) == 1:
        return _BURST_BYTES // 2
    pixels = min(prod(shape[:-2]), 4) * prod(shape[-2:-1])
    run = _whole(ceil_div(_BLOCK_OUTPUTS // 2, pixels), _BRICK) * ITEM_BYTES[constant.type]
    return _in_bricks(shape) * ITEM_BYTES[constant.type] * max(_BURST_BYTES // run, 1)


def _fetched_bytes(job: Job, x: Tensor, place: Place) -> int:
    """With the rest of each burst, the rims of blocks, and again for each block of channels."""
    head, fetched, run = job.head, float(_touched_bytes(job, x)), _whole(_depth(x.shape), _BRICK)
    if head.op in (*CONVOLUTIONS, Op.MAX_POOL2D, Op.AVG_POOL2D):
        kernel, strides, _ = _window(head)
        for taps, stride, extent in zip(kernel, strides, head.output.shape[1:3], strict=True):
            rim = max(taps - stride, 0) if extent > 1 else 0
            fetched *= 1 + rim / (stride * min(extent, _BLOCK_SIDE))
        if head.op == Op.CONV2D:
            fetched *= ceil_div(_depth(head.output.shape), _POINTWISE_DEPTH)
        else:
            run = _BRICK
    if place is Place.EDGE:
        unpadded = prod(x.shape) / _in_bricks(x.shape)
        fetched *= unpadded * max(_BURST_BYTES / (run * ITEM_BYTES[x.type]), 1)
    return round(fetched)


def _touched_bytes(job: Job, x: Tensor) -> int:
    """A job that copies or slices touches no more than it moves."""
    shape = x.shape
    if job.head.op in (Op.SLICE, Op.CONCAT):
        shape = min(job.inputs[0].shape, job.output.shape, key=prod)
    elif job.head.op in ARITHMETIC and prod(shape) > 1:
        shape = job.output.shape
    return _in_bricks(shape) * ITEM_BYTES[x.type]


def _pieces(job: Job, hardware: Hardware) -> int:
    """A wider dilation takes a convolution for each offset. Vela counts each of them whole."""
    if job.head.op not in CONVOLUTIONS or not hardware.widest_dilation:
        return 1
    return prod(d for d in _window(job.head).dilations if d > hardware.widest_dilation)


def _block_depth(head: Operator) -> int:
    is_pointwise = head.op == Op.CONV2D and _window(head).taps == 1
    return min(_depth(head.output.shape), _POINTWISE_DEPTH if is_pointwise else _BRICK)


def _window(head: Operator) -> _Window:
    if head.op in (Op.MAX_POOL2D, Op.AVG_POOL2D):
        return _Window(_numbers(head, "kernel"), _numbers(head, "stride"))
    weights = head.inputs[1].shape
    kernel = weights[:2] if head.op == Op.DEPTHWISE_CONV2D else weights[1:3]
    return _Window(kernel, _numbers(head, "stride"), _numbers(head, "dilation"))


def _number(operator: Operator, name: str) -> int:
    field = operator.fields[name]
    assert isinstance(field, int)
    return field


def _numbers(operator: Operator, name: str) -> Ints:
    field = operator.fields[name]
    assert isinstance(field, tuple)
    return field


def _depth(shape: Ints) -> int:
    return prod(shape[-1:])


def _pixels(shape: Ints) -> int:
    return prod(shape[:-2]) * _whole(prod(shape[-2:-1]), _PIXEL_BLOCK)


def _in_bricks(shape: Ints) -> int:
    """How many elements, with the padding. A tensor of one channel is reshaped to need none."""
    depth = _depth(shape)
    return prod(shape[:-1]) * (_whole(depth, _BRICK) if depth > 1 else 1)


def _whole(count: int, block: int) -> int:
    return ceil_div(count, block) * block
