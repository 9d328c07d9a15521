"""Running a plugin's code, so that its faults are reported as its own."""

import logging
import sysconfig
import traceback
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ..dialects.names import describe
from ..dialects.verification import verify_module
from ..errors import Error, ShapeError, blaming
from ..lowering.to_loop.routes import Route
from ..rewrites.examples import build_example
from ..rewrites.matching import Miss
from ..rewrites.optimizer import apply_alone
from ..rewrites.pipeline import Pass, Pipeline
from ..rewrites.rule import Context, Replacement, Rule
from ..targets.emitters import Emitter, Region
from ..targets.files import load_target
from .passes import new_context

_log = logging.getLogger("npuc")
_PACKAGE = Path(__file__).parents[1]


@contextmanager
def running(what: str) -> Generator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise Error(f"{what} failed: {located(error)}") from error


def guarded_class(cls: type[ModulePass]) -> type[ModulePass]:
    """For `npuc-opt`, which gives the options and verifies the IR itself."""
    apply = running(f"pass {cls.name}")(cls.apply)
    return type(cls.__name__, (cls,), {"__doc__": cls.__doc__, "apply": apply})


def guarded_pass(cls: type[ModulePass]) -> Pass:
    """With its default options. The IR is verified after it, since later passes trust it."""
    with running(f"making pass {cls.name} with its default options"):
        theirs = cls()

    class Guarded(Pass):
        name = cls.name

        def run(self, module: ModuleOp) -> Counter[str] | None:
            applied = None
            with running(f"pass {self.name}"):
                if isinstance(theirs, Pass) and not isinstance(theirs, Pipeline):
                    theirs.configure(module)
                    applied = theirs.run(module)
                else:
                    theirs.apply(new_context(), module)
            with blaming(f"after {self.name}"):
                verify_module(module)
            return applied if isinstance(applied, Counter) else None

    return Guarded()


def guarded_route(route: Route) -> Route:
    guard = running(f"route {route.name}")
    return replace(route, supports=guard(route.supports), body=guard(route.body))


def guarded_emitter(emitter: Emitter) -> Emitter:
    def emit(region: Region) -> bytes | str:
        with running(f"emitter {emitter.name}"):
            content = cast(object, emitter.emit(region))
        if not isinstance(content, bytes | str):
            given = type(content).__name__
            raise Error(f"emitter {emitter.name} must return bytes or a string, not {given}")
        return content

    return replace(emitter, emit=emit)


def guarded_rule(rule: Rule) -> Rule:
    def rewrite(op: Operation, context: Context) -> Replacement:
        try:
            replacement = rule.rewrite(op, context)
        except (Miss, ShapeError):
            raise
        except Exception as error:
            raise Error(f"rule {rule.name} failed on {describe(op)}: {located(error)}") from error
        if rule.stage == "marking":
            if replacement:
                raise Error(f"rule {rule.name} is a marking rule, so it cannot replace a value")
        elif not _is_replacement(replacement):
            raise Error(
                f"rule {rule.name} must return a value, such as `nn.Relu(x).out`, "
                f"not {type(replacement).__name__}; it declines with `require`"
            )
        return replacement

    return replace(rule, rewrite=rewrite)


def _is_replacement(result: object) -> bool:
    if isinstance(result, Mapping):
        pairs = cast(Mapping[object, object], result)
        result = [*pairs, *pairs.values()]
    values = cast(Sequence[object], result if isinstance(result, Sequence) else [result])
    return all(isinstance(value, SSAValue) for value in values)


def try_example(rule: Rule) -> None:
    if rule.example is None:
        return
    try:
        module = build_example(rule)
    except Exception as error:
        raise Error(f"the example of rule {rule.name} failed: {located(error)}") from error
    context = Context(target=load_target(rule.target))
    report = apply_alone(module, rule, context, verify=rule.stage == "graph")
    if not report.applied and not report.rejected:
        reasons = "; ".join(report.explain()) or "it has no op that the rule is for"
        _log.warning("rule %s does not fire on its own example: %s", rule.name, reasons)


def located(error: Exception) -> str:
    """The error, after the line in the user's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not _is_ours(Path(f.filename))]
    where = f"{theirs[0].filename}:{theirs[0].lineno}: " if theirs else ""
    return f"{where}{type(error).__name__}: {error}"


def _is_ours(file: Path) -> bool:
    """Whether it is npuc's, or one of Python's own that npuc calls a plugin through."""
    if file.is_relative_to(_PACKAGE):
        return not {"examples", "tests", "site-packages"} & {*file.relative_to(_PACKAGE).parts}
    is_standard = file.is_relative_to(sysconfig.get_path("stdlib")) or file.name.startswith(
        "<frozen"
    )
    return is_standard and "site-packages" not in file.parts
