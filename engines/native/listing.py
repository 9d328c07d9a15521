"""The native code of a planned `loop` function as text, with symbols named after their steps."""

from collections.abc import Iterator

from xdsl.dialects.func import FuncOp

from ...errors import Error
from ..program_layout import ProgramLayout, describe_step
from .codegen import Generator, step_prefix
from .compiler import obstacle, preamble
from .host import Cpu
from .instructions import instruction_set
from .jit import compile_assembly
from .phases import phases_of


class Listing:
    """The code of every step, or of the step `only`."""

    def __init__(self, function: FuncOp, cpu: Cpu, only: int | None = None) -> None:
        self._cpu = cpu
        self._layout = ProgramLayout(function)
        self._generator = Generator(instruction_set(cpu))
        numbers = range(len(self._layout.steps))
        if only is not None and only not in numbers:
            raise Error(f"there is no step {only}; the module has {len(numbers)}, counted from 0")
        chosen = numbers if only is None else [only]
        self._contents = [line for number in chosen for line in self._generate(number)]

    def llvm(self) -> str:
        return self._commented(";") + str(self._generator.module) + "\n"

    def assembly(self) -> str:
        text = preamble(self._layout) + str(self._generator.module)
        marker = "#" if self._cpu.triple.startswith("x86") else "//"
        return self._commented(marker) + compile_assembly(text, self._cpu)

    def _generate(self, number: int) -> Iterator[str]:
        """Yields the step's lines in the table of contents."""
        step = self._layout.steps[number]
        yield f"step {number}: {describe_step(step)}"
        if why := obstacle(step, self._generator.isa):
            yield f"  runs in the interpreter: {why}"
            return
        for phase in phases_of(step, self._layout.places):
            routine = self._generator.task(phase.task, step_prefix(number, step))
            yield f"  {phase.tasks} x {routine.function.name}"

    def _commented(self, marker: str) -> str:
        """Escaped, so that no name can end its comment."""
        lines = (line.encode("unicode_escape").decode() for line in self._contents)
        return "".join(f"{marker} {line}\n" for line in lines)
