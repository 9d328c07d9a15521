"""Where the tensors between a region's jobs lie, and how many bytes of them exist at once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from itertools import accumulate
from math import prod

from ...formats.tosa.schema import Op, Tensor, Type
from ...targets.hardware import Hardware
from .jobs import CONVOLUTIONS, Job

ITEM_BYTES = {Type.INT8: 1, Type.INT16: 2, Type.INT32: 4, Type.INT48: 8}
_STRIPED = (*CONVOLUTIONS, Op.MAX_POOL2D, Op.AVG_POOL2D)
"""A chain of these can run stripe by stripe, so that the tensors between them are never whole."""


class Place(Enum):
    SRAM = auto()
    SPILLED = auto()
    """In the external memory, laid out as suits the NPU."""
    EDGE = auto()
    """In the external memory, pixel by pixel as the CPU wants it."""


def tensor_bytes(tensor: Tensor) -> int:
    return prod(tensor.shape) * ITEM_BYTES[tensor.type]


class Memory:
    def __init__(
        self,
        jobs: Sequence[Job],
        homes: Mapping[Tensor, Tensor],
        edges: Iterable[Tensor],
        hardware: Hardware,
    ) -> None:
        """`homes` has the tensor in which each view lies; `edges` the inputs and outputs."""
        self._jobs, self._homes = jobs, homes
        self._times = defaultdict[Tensor, list[int]](list)
        for time, job in enumerate(jobs):
            for x in (x for x in (*job.inputs, job.output) if x.data is None):
                self._times[self._home(x)].append(time)
        self._places: dict[Tensor, Place] = {}
        if hardware.spills:  # The SRAM is only a cache then, and the CPU finds nothing in it.
            self._places = dict.fromkeys(map(self._home, edges), Place.EDGE)
            self._spill(hardware.sram_bytes)

    def place(self, x: Tensor) -> Place:
        return self._places.get(self._home(x), Place.SRAM)

    def live_bytes(self) -> list[int]:
        """For each job, with every tensor whole."""
        return self._live(self._times)

    def _home(self, x: Tensor) -> Tensor:
        while x in self._homes:
            x = self._homes[x]
        return x

    def _live(self, tensors: Iterable[Tensor]) -> list[int]:
        changes = [0] * (len(self._jobs) + 1)
        for x in tensors:
            changes[self._times[x][0]] += tensor_bytes(x)
            changes[self._times[x][-1] + 1] -= tensor_bytes(x)
        return list(accumulate(changes[:-1]))

    def _spill(self, room: int) -> None:
        """The largest tensors leave the SRAM, until the rest fit in it at all times."""
        held = [x for x in self._times if x not in self._places and not self._is_striped(x)]
        live = self._live(held)
        for x in sorted(held, key=tensor_bytes, reverse=True):
            span = slice(self._times[x][0], self._times[x][-1] + 1)
            if max(live[span]) > room:
                self._places[x] = Place.SPILLED
                live[span] = [size - tensor_bytes(x) for size in live[span]]

    def _is_striped(self, x: Tensor) -> bool:
        times = self._times[x]
        is_passed_on = times == [times[0], times[0] + 1]
        return is_passed_on and all(self._jobs[time].head.op in _STRIPED for time in times)
