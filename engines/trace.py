"""What one run of a program executed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..kernels.arrays import Array
from .executable import Executable
from .plan import Step


class Trace:
    """Lists each executable and boundary op once, however often a loop ran it."""

    def __init__(self, *, timed: bool = False) -> None:
        self._timed = timed
        self._pieces: dict[Executable | Step, list[float]] = {}

    def run(self, executable: Executable, inputs: Sequence[Array]) -> list[Array]:
        seconds = np.zeros(len(executable.steps)) if self._timed else None
        outputs = executable.run(inputs, seconds)
        self.note(executable, [] if seconds is None else seconds.tolist())
        return outputs

    def note(self, piece: Executable | Step, seconds: list[float]) -> None:
        earlier = self._pieces.get(piece)
        self._pieces[piece] = np.add(earlier, seconds).tolist() if earlier else seconds

    @property
    def plan(self) -> list[Step]:
        return [
            step
            for piece in self._pieces
            for step in (piece.plan if isinstance(piece, Executable) else [piece])
        ]

    @property
    def seconds(self) -> list[float]:
        return [time for times in self._pieces.values() for time in times]

    @property
    def applied(self) -> Counter[str]:
        return sum((p.applied for p in self._pieces if isinstance(p, Executable)), Counter[str]())
