"""Register blocks for a microcontroller, which has few registers and little room for code."""

from math import prod

from ..dialects import loop
from ..dialects.loop import Schedule
from ..kernels.arrays import Ints, is_float
from ..targets.machine import Machine
from .register_blocks import register_block, typical

_HEIGHTS = 6, 5, 4
_SHALLOW_SUM = 128
"""Up to so many terms, Helium gains less from pairs of rows than it loses to an odd one."""


def small_block(op: loop.TileOp, order: Ints, machine: Machine) -> Schedule:
    if isinstance(op, loop.MatMul):
        return _matmul(op, machine)
    if isinstance(op, loop.Compressed):
        return Schedule(block=(1, 4))
    if not isinstance(op, loop.Accumulating):
        return _map(op, machine)
    usual = register_block(op, order, machine)
    lanes = machine.lanes(op.accumulator.itemsize)
    if len(usual.block) == 1:
        return Schedule(block=(lanes,))
    height = _even_height(typical(op.shape[-2]) if op.shape[1:] else 1, lanes)
    return Schedule(block=(height, lanes), unroll=usual.unroll)


def _even_height(pixels: int, lanes: int) -> int:
    """One that divides them if there is one, since a second height doubles the code."""
    heights = sorted(_HEIGHTS) if lanes > 1 else _HEIGHTS  # Helium has only eight registers.
    return next((height for height in heights if pixels % height == 0), min(heights[0], pixels))


def _matmul(op: loop.MatMul, machine: Machine) -> Schedule:
    rows, columns = typical(prod(op.shape[:-1])), typical(op.shape[-1])
    has_vectors = machine.lanes(4) > 1
    run = loop.layout_of(op.a)
    if op.has_short_runs and typical(run.shape[-1]) * run.dtype.itemsize <= machine.vector_bytes:
        depth = typical(prod(axis.extent for axis in op.axes()[1]))
        is_odd = typical(op.shape[-2]) % 2 if rows > 1 else True
        is_low = rows == 1 or (has_vectors and is_odd and depth <= _SHALLOW_SUM)
        height, width = (1, 4) if is_low else (2, 4) if has_vectors else (2, 2)
        unroll = 32 if rows == 1 else 9 if height * width == 8 else 16
        return Schedule(block=(height, min(width, columns)), unroll=unroll, across=1)
    if has_vectors:
        height, width = (3, 8) if rows > 1 else (1, 16)
    elif is_float(op.accumulator):  # The FPU has 32 registers of its own.
        height, width = (4, 4) if rows > 1 else (1, 8)
    else:
        height, width = 2, 2
    return Schedule(block=(height, min(width, columns)), unroll=4)


def _map(op: loop.TileOp, machine: Machine) -> Schedule:
    """As wide as the values that it is made of, apart from those of a rescale."""
    sizes = [min(instruction.dtype.itemsize, 4) for instruction in op.formula.instructions]
    is_move = len(sizes) == 1
    return Schedule(block=(machine.lanes(max(sizes)) * (4 if is_move else 1),))
