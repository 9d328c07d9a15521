"""Passes and lists of passes. The API, the commands and `npuc-opt` all run them through here."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from xdsl.context import Context as XdslContext
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ..extensions import added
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
        """This pass alone, without those that plugins place around it."""
        self.configure(op)
        note_stage(self.name)
        self.run(op)


@dataclass(frozen=True)
class Pipeline(Pass):
    """A pass that stands for a list of others, less those that the module disables."""

    def passes(self) -> Sequence[Pass]:
        raise NotImplementedError

    def run(self, module: ModuleOp) -> Counter[str]:
        return _run(module, _inner_stages(module, self))


@dataclass(frozen=True)
class Placement:
    """A plugin's pass, and the name of the pass that it runs before or after."""

    name: str
    step: Pass
    before: str | None
    after: str | None


def stages(module: ModuleOp, passes: Iterable[_Pass]) -> Iterator[_Pass | Pass]:
    """The passes that do the work, in order. Run each before asking for the next."""
    for step in passes:
        if isinstance(step, Pass):
            step.configure(module)
        yield from _placed(module, before=step.name)
        if isinstance(step, Pipeline):
            yield from _inner_stages(module, step)
        else:
            yield step
        yield from _placed(module, after=step.name)


def _inner_stages(module: ModuleOp, pipeline: Pipeline) -> Iterator[Pass]:
    disabled = context_of(module).disabled
    for step in pipeline.passes():
        if step.name in disabled:
            yield from _placed_around(module, step.name)
        else:
            yield from stages(module, [step])


def _placed(
    module: ModuleOp, before: str | None = None, after: str | None = None
) -> Iterator[Pass]:
    for placement in added(Placement):
        if (placement.before, placement.after) != (before, after):
            continue
        if placement.name in context_of(module).disabled:
            yield from _placed_around(module, placement.name)
        else:
            yield from stages(module, [placement.step])


def _placed_around(module: ModuleOp, name: str) -> Iterator[Pass]:
    """A pass that is switched off still marks a place."""
    yield from _placed(module, before=name)
    yield from _placed(module, after=name)


def run_passes(module: ModuleOp, passes: Iterable[Pass]) -> Counter[str]:
    """Run `passes` on `module`, and count the rules that fired."""
    return _run(module, stages(module, passes))


def run_placed(
    module: ModuleOp, disabled: Iterable[str], before: str | None = None, after: str | None = None
) -> Counter[str]:
    """Run what plugins place there, for a caller that does the work of that pass itself."""
    return _run(module, (s for s in _placed(module, before, after) if s.name not in disabled))


def _run(module: ModuleOp, steps: Iterable[Pass]) -> Counter[str]:
    applied = Counter[str]()
    for stage in steps:
        note_stage(stage.name)
        applied.update(stage.run(module))
    return applied
