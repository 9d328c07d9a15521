"""Estimated cycles of the layers on an NPU. docs/report.md gives the method and its errors.

The parts of an NPU work side by side, so a layer takes as long as the busiest part needs.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import U8
from ...kernels.extents import ceil_div
from ...targets.hardware import Hardware
from ..partition import region_number
from .sizes import activations, elements, layers_of, live_bytes, multiply_adds, total_bytes

_IN_PLACE = (nn.Reshaping, nn.Split, nn.Slice, nn.Concat)
"""The layers around these read and write the data where it belongs."""
_CHANNEL_BYTES = 10
"""The bias, multiplier and shift that come with the weights of each output channel."""
_BINARY_COST = 3
"""An op on two tensors rescales each of them, and then the result."""
_TABLE_COST = 2
"""An output that is looked up in a table takes this many times as long."""
_PASS_CHANNELS = 64
"""A product reads a spilled input again for each group of this many output channels."""
_POOL_TAPS = 2
"""How many taps a pool combines in the time of one output."""


class Estimate(NamedTuple):
    cycles: int
    bound: str | None
    """The part of the hardware that takes longest; None if there is nothing to do."""


def estimate_cycles(function: FuncOp, hardware: Hardware) -> dict[Operation, Estimate]:
    """For each layer of a partitioned function that runs on the NPU."""
    return {
        op: _estimate(op, hardware, hardware.spills and live > hardware.sram_bytes)
        for op, live in zip(layers_of(function), live_bytes(function), strict=True)
        if region_number(op) is not None
    }


def _estimate(op: nn.NN, hardware: Hardware, spilled: bool) -> Estimate:
    if isinstance(op, _IN_PLACE):
        return Estimate(0, None)
    traffic = total_bytes([*activations(op), *op.results])
    external = _weight_bytes(op, hardware) + (traffic + _reread_bytes(op) if spilled else 0)
    reduced = elements(op.x) if isinstance(op, npu.Reduce) else 0
    busy = {
        "MAC array": _padded_multiply_adds(op, hardware) / hardware.macs_per_cycle,
        "output stage": _output_work(op) / hardware.outputs_per_cycle,
        "reduction": reduced / hardware.reduced_per_cycle,
        "SRAM": 0 if spilled else traffic / hardware.sram_bytes_per_cycle,
        "external memory": external / hardware.external_bytes_per_cycle,
    }
    bound = max(busy, key=busy.__getitem__)
    afterwards = _binary_work(op, hardware) / hardware.outputs_per_cycle
    return Estimate(round(hardware.layer_cycles + busy[bound] + afterwards), bound)


def _padded_multiply_adds(op: nn.NN, hardware: Hardware) -> int:
    """With those that are lost where a layer does not fill the MAC array."""
    if not isinstance(op, npu.Product):
        return multiply_adds(op)
    *positions, features = extents(op.out)
    if isinstance(op, npu.MatMul):
        taps, depth = 1, extents(op.a)[-1]
    else:
        taps, depth = prod(op.kernel_shape), extents(op.w)[-2] if isinstance(op, npu.Conv) else 1
    block = hardware.channel_block
    if taps > 1:
        taps = _whole(taps, hardware.tap_block if depth > block else hardware.shallow_tap_block)
    passes = dtype(op.operands[0]).itemsize  # The array takes a 16-bit code byte by byte.
    return passes * prod(positions) * taps * _whole(depth, block) * _whole(features, block)


def _whole(count: int, block: int) -> int:
    return ceil_div(count, block) * block


def _output_work(op: nn.NN) -> float:
    """In units of one output."""
    outputs = sum(map(elements, op.results))
    if isinstance(op, npu.Pool):
        return outputs * max(prod(op.kernel_shape) / _POOL_TAPS, 1)
    steps = op.epilogue.ops if isinstance(op, npu.Kernel) else [op]
    return outputs * (_TABLE_COST if any(isinstance(s, quant.Table) for s in steps) else 1)


def _binary_work(op: nn.NN, hardware: Hardware) -> int:
    """The passes that follow the kernel's own: one for each further tensor in its epilogue."""
    if not isinstance(op, npu.Kernel) or hardware.chains_elementwise:
        return 0
    tensors = sum(nn.constant_value(extra) is None for extra in op.extras)
    if isinstance(op, npu.Elementwise):  # Its own pass is counted already.
        return max((tensors - 1) * _BINARY_COST - 1, 0) * elements(op.out)
    return tensors * _BINARY_COST * elements(op.out)


def _reread_bytes(op: nn.NN) -> int:
    if not isinstance(op, npu.Conv | npu.MatMul):
        return 0
    further_passes = (extents(op.out)[-1] - 1) // _PASS_CHANNELS
    return further_passes * total_bytes(op.operands[:1])


def _weight_bytes(op: nn.NN, hardware: Hardware) -> float:
    if not isinstance(op, npu.Product):
        return total_bytes(value for value in op.operands if nn.constant_value(value) is not None)
    weights = op.b if isinstance(op, npu.MatMul) else op.w
    return _stored_bytes(weights, hardware) + _CHANNEL_BYTES * extents(op.out)[-1]


def _stored_bytes(weights: Value, hardware: Hardware) -> float:
    """Compressed weights take about as many bits as their entropy."""
    if (array := nn.constant_value(weights)) is None:
        return 0
    if not hardware.compresses_weights:
        return array.nbytes
    counts = np.bincount(np.ascontiguousarray(array).view(U8).ravel())
    counts = counts[counts > 0]
    return float(counts @ np.log2(array.nbytes / counts)) / 8
