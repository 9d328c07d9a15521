"""Where the buffers of a planned function lie at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..dialects.tensor import Tensor
from ..kernels.arrays import U8, Array, aligned_empty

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
    inputs: int
    outputs: Sequence[Tensor]
    constants: Sequence[Array]

    @property
    def first_constant(self) -> int:
        return 2 + self.inputs + len(self.outputs)

    def new_workspace(self, threads: int) -> list[Array]:
        sizes = self.arena_bytes, self.private_bytes * threads
        return [aligned_empty((size,), U8) for size in sizes]

    def new_outputs(self) -> list[Array]:
        return [np.empty(type.static_shape or (), type.dtype) for type in self.outputs]
