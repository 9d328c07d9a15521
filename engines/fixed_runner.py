"""A program that needs no graph at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ..dialects.tensor import Tensor
from ..kernels.arrays import Array
from .executable import Executable
from .trace import Trace


@dataclass(frozen=True)
class FixedRunner:
    """Runs a whole graph, for one set of shapes, as one executable."""

    executable: Executable
    inputs: Sequence[int]
    """Which of the graph's inputs the executable takes."""
    outputs: Sequence[int]
    """Which of the executable's outputs the graph gives."""

    def specialized(self, inputs: Sequence[Tensor]) -> Self:
        return self

    def prepare(self, inputs: Sequence[Tensor], trace: Trace) -> None:
        trace.note(self.executable, [])

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        results = trace.run(self.executable, [inputs[position] for position in self.inputs])
        return [results[position] for position in self.outputs]
