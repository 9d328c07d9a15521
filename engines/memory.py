"""Where the buffers of a planned function lie at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.function import returned
from ..dialects.loop import Layout
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import CACHE_LINE, U8, Array, aligned_empty
from ..limits import check_allocation
from ..lowering.memory_plan import is_private

ARENA, PRIVATE = 0, 1
"""The first two slots. The inputs follow, then the outputs, then the constants."""


class Place(NamedTuple):
    slot: int
    offset: int
    """In bytes."""


@dataclass(frozen=True)
class Memory:
    arena_bytes: int
    private_bytes: int
    """For each thread."""
    inputs: Sequence[Layout]
    outputs: Sequence[Layout]
    constants: Sequence[Array]

    @property
    def first_constant(self) -> int:
        return 2 + len(self.inputs) + len(self.outputs)

    def new_workspace(self, threads: int) -> list[Array]:
        sizes = self.arena_bytes, self.private_bytes * threads
        return [aligned_empty((size,), U8) for size in sizes]

    def new_outputs(self) -> list[Array]:
        return [np.empty(layout.shape, layout.dtype) for layout in self.outputs]


def assign_places(function: FuncOp) -> tuple[Memory, dict[Value, Place]]:
    outputs = returned(function)
    own = (*function.args, *outputs)
    if len(set(own)) < len(own) or not all(isinstance(v.owner, loop.Alloc) for v in outputs):
        raise Error("each output must be a loop.alloc of its own")
    places = {buffer: Place(2 + position, 0) for position, buffer in enumerate(own)}
    sizes, constants = [0, 0], list[Array]()
    for op in function.walk():
        if isinstance(op, loop.Constant):
            places[op.results[0]] = Place(2 + len(own) + len(constants), 0)
            constants.append(np.ascontiguousarray(op.value.data))
        elif isinstance(op, loop.Alloc) and op.results[0].uses and op.results[0] not in places:
            if op.offset is None:
                raise Error("a buffer has no offset; run plan-memory first")
            slot = PRIVATE if is_private(op) else ARENA
            places[op.results[0]] = Place(slot, op.offset)
            end = op.offset + loop.layout_of(op.results[0]).nbytes
            sizes[slot] = max(sizes[slot], -(-end // CACHE_LINE) * CACHE_LINE)
    check_allocation((sizes[ARENA],), 1)
    layouts = [loop.layout_of(buffer) for buffer in own]
    split = len(function.args)
    return Memory(sizes[ARENA], sizes[PRIVATE], layouts[:split], layouts[split:], constants), places
