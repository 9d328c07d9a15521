"""What one run of a program executed."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.names import node_names
from ..dialects.tensor_types import dtype
from ..kernels.arrays import Array
from .executable import Executable
from .plan import Step


class Trace:
    """Lists each executable and boundary op once, however often a loop ran it."""

    def __init__(self, *, timed: bool = False) -> None:
        self._timed = timed
        self._pieces: dict[Executable | Operation, list[float]] = {}

    @classmethod
    def of(cls, executable: Executable) -> Self:
        trace = cls()
        trace.note(executable, [])
        return trace

    def run(self, executable: Executable, inputs: Sequence[Array]) -> list[Array]:
        seconds: list[float] = []
        outputs = executable.run(inputs, seconds if self._timed else None)
        self.note(executable, seconds)
        return outputs

    def note(self, piece: Executable | Operation, seconds: list[float]) -> None:
        earlier = self._pieces.get(piece)
        self._pieces[piece] = np.add(earlier, seconds).tolist() if earlier else seconds

    @property
    def plan(self) -> list[Step]:
        return [
            step
            for piece in self._pieces
            for step in (piece.plan if isinstance(piece, Executable) else [_boundary_step(piece)])
        ]

    @property
    def seconds(self) -> list[float]:
        return [time for times in self._pieces.values() for time in times]

    @property
    def applied(self) -> Counter[str]:
        return sum((p.applied for p in self._pieces if isinstance(p, Executable)), Counter[str]())


def _boundary_step(op: Operation) -> Step:
    engine, reason = "numpy", "its result shapes depend on data"
    if isinstance(op, nn.Opaque):
        engine, reason = "reference", "npuc has no op for it"
    elif isinstance(op, nn.ControlFlow):
        reason = "it only decides which steps run"
    precision = dtype((*op.operands, *op.results)[0]).name
    return Step(op.name, node_names(op), "generic", precision, "cpu", engine, reason)
