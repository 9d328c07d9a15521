"""Rules that users bring: finding them, and reporting their faults as theirs."""

import logging
import sys
import traceback
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TypeAlias, cast

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import RewritePattern

from ..dialects.names import describe
from ..errors import Error, ShapeError
from ..formats.files import reading
from ..rewrites.driver import apply_rules
from ..rewrites.examples import build_example
from ..rewrites.matching import Miss
from ..rewrites.patterns import as_rule
from ..rewrites.rule import Context, Replacement, Rule, rules_in
from ..targets.files import load_target
from .options import ALL_RULES

RuleSource: TypeAlias = Rule | RewritePattern | ModuleType | str | PathLike[str]

_log = logging.getLogger("npuc")
_PACKAGE = Path(__file__).parents[1]


def load_rules(sources: RuleSource | Iterable[RuleSource]) -> list[Rule]:
    """The rules and xDSL patterns given, and those in the modules and Python files given."""
    many = isinstance(sources, Iterable) and not isinstance(sources, str)
    listed = cast(Iterable[object], sources if many else [sources])
    rules: dict[str, Rule] = {}
    for rule in (rule for source in listed for rule in _rules_of(source)):
        if ALL_RULES.get(rule.name) is rule:  # Imported by the user's module.
            continue
        if rule.name in ALL_RULES or rules.setdefault(rule.name, rule) is not rule:
            raise Error(f"there is already a rule named {rule.name}; rename the function")
        if rule.stage != "graph":
            raise Error(f"rule {rule.name}: only rules of the graph stage can be added")
    guarded = [_guarded(rule) for rule in rules.values()]
    for rule in guarded:
        _try_example(rule)
    return guarded


def _rules_of(source: object) -> list[Rule]:
    if isinstance(source, Rule):
        return [source]
    if isinstance(source, RewritePattern):
        return [as_rule(source)]
    if isinstance(source, str | PathLike):
        source = _run_file(Path(cast(str, source)))
    if not isinstance(source, ModuleType):
        raise Error(
            f"rules: expected a @rule, a RewritePattern, a module or a path, not {source!r}"
        )
    patterns = [member for member in vars(source).values() if isinstance(member, RewritePattern)]
    if not (rules := [*rules_in(source), *map(as_rule, patterns)]):
        raise Error(f"{source.__name__} has no function with @rule")
    return rules


def _run_file(path: Path) -> ModuleType:
    with reading(path) as stream:
        code = stream.read()
    module = ModuleType(str(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Where annotations in its classes are looked up.
    try:
        exec(compile(code, str(path), "exec"), vars(module))
    except SyntaxError as error:
        raise Error(f"{path}:{error.lineno or 1}: {error.msg}") from error
    except Exception as error:
        raise Error(_located(error)) from error
    return module


def _guarded(rule: Rule) -> Rule:
    def rewrite(op: Operation, context: Context) -> Replacement:
        try:
            replacement = rule.rewrite(op, context)
        except (Miss, ShapeError):
            raise
        except Exception as error:
            raise Error(f"rule {rule.name} failed on {describe(op)}: {_located(error)}") from error
        if not _is_replacement(replacement):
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


def _try_example(rule: Rule) -> None:
    if rule.example is None:
        return
    try:
        module = build_example(rule)
    except Exception as error:
        raise Error(f"the example of rule {rule.name} failed: {_located(error)}") from error
    report = apply_rules(module, [rule], Context(target=load_target(rule.target)), verify=True)
    if not report.applied and not report.rejected:
        reasons = "; ".join(report.explain()) or "it has no op that the rule is for"
        _log.warning("rule %s does not fire on its own example: %s", rule.name, reasons)


def _located(error: Exception) -> str:
    """The error, after the line in the user's code that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not Path(f.filename).is_relative_to(_PACKAGE)]
    where = f"{theirs[0].filename}:{theirs[0].lineno}: " if theirs else ""
    return f"{where}{type(error).__name__}: {error}"
