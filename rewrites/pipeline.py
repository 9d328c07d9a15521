"""Passes and lists of passes. The API, the commands and `npuc-opt` all run them through here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from xdsl.context import Context as XdslContext
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ..progress import note_stage
from .settings import context_of

_Pass = TypeVar("_Pass", bound=ModulePass)


@dataclass(frozen=True)
class Pass(ModulePass):
    """One step from IR to IR. It knows only its options and what the module says."""

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        written = str(spec)
        try:
            return super().from_spec(spec)
        except ValueError as error:  # xDSL's message names neither the pass nor the option.
            raise ValueError(f"{written}: {error}") from None

    def configure(self, module: ModuleOp) -> None:
        """Write into the module those options that hold for the later passes too."""

    def run(self, module: ModuleOp) -> Counter[str] | None:
        """Rewrite `module` in place. A pass that applies rules counts those that fired."""
        raise NotImplementedError

    def apply(self, ctx: XdslContext, op: ModuleOp) -> None:
        run_passes(op, [self])


@dataclass(frozen=True)
class Pipeline(Pass):
    """A pass that stands for a list of others, less those that the module disables."""

    def passes(self) -> Sequence[Pass]:
        raise NotImplementedError


def stages(module: ModuleOp, passes: Iterable[_Pass]) -> Iterator[_Pass | Pass]:
    """The passes that do the work, in order. Run each before asking for the next."""
    for step in passes:
        if isinstance(step, Pass):
            step.configure(module)
        if isinstance(step, Pipeline):
            disabled = context_of(module).disabled
            yield from stages(module, [p for p in step.passes() if p.name not in disabled])
        else:
            yield step


def run_passes(module: ModuleOp, passes: Iterable[Pass]) -> Counter[str]:
    """Run `passes` on `module`, and count the rules that fired."""
    applied = Counter[str]()
    for stage in stages(module, passes):
        note_stage(stage.name)
        applied.update(stage.run(module))
    return applied
