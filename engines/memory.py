"""Where the buffers of a planned function lie at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..kernels.arrays import CACHE_LINE, Array, DType
from ..kernels.extents import Extent
from .calculator import Cell

ARENA, PRIVATE = 0, 1
NUMBERS, IOTA = 2, 3
"""The calculator's results, and the whole numbers from 0 on."""
FIRST_INPUT = 4
"""The slots of the inputs come next, then those of the outputs, then those of the constants."""


class Place(NamedTuple):
    slot: int
    offset: Extent
    """In bytes."""


@dataclass(frozen=True)
class Memory:
    arena_ends: Sequence[Cell]
    """Where each buffer in the arena ends."""
    private_ends: Sequence[Cell]
    """The same for each thread's own arena."""
    iota_counts: Sequence[Cell]
    inputs: int
    outputs: Sequence[tuple[DType, Sequence[Cell]]]
    constants: Sequence[Array]

    @property
    def first_constant(self) -> int:
        return FIRST_INPUT + self.inputs + len(self.outputs)

    def arena_bytes(self, numbers: Sequence[int]) -> tuple[int, int]:
        """Of the shared arena, and of each thread's."""
        ends = self.arena_ends, self.private_ends
        shared, private = (max([0, *(numbers[cell] for cell in cells)]) for cells in ends)
        return shared + -shared % CACHE_LINE, private + -private % CACHE_LINE
