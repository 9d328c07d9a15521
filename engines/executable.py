"""A planned `loop` function, ready to run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ..errors import Error
from ..kernels.arrays import Array
from .memory import Memory, Place
from .plan import Step

KEPT_SHAPES = 16
"""How many specializations of a program, or of each of its segments, are kept."""

Stage: TypeAlias = Callable[[Sequence[Array], list[float] | None], None]
"""Runs some consecutive steps on an array per slot, and appends their times if asked to."""


@dataclass(eq=False)
class Executable:
    memory: Memory
    stages: Sequence[Stage]
    plan: Sequence[Step]
    threads: int
    checks: Sequence[tuple[Place, str]]
    """Flags that native steps raise in place of errors, and the messages of those."""
    applied: Counter[str] = field(default_factory=Counter[str])
    """The rules that fired on the way from the graph."""
    _idle_workspaces: list[list[Array]] = field(default_factory=list[list[Array]])

    def run(
        self,
        inputs: Sequence[Array],
        seconds: list[float] | None = None,
        into: Sequence[Array] = (),
    ) -> list[Array]:
        """The arrays must be dense and of the function's types. Any number of threads may call."""
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            workspace = self.memory.new_workspace(self.threads)
        outputs = list(into) or self.memory.new_outputs()
        slots = [*workspace, *inputs, *outputs, *self.memory.constants]
        for stage in self.stages:
            stage(slots, seconds)
        failed = [message for (slot, at), message in self.checks if slots[slot][at]]
        self._idle_workspaces.append(workspace)
        if failed:
            raise Error(failed[0])
        return outputs
