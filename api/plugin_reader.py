"""Finding the parts of a plugin, and checking that they fit in."""

import sys
from collections.abc import Iterable, Sequence
from hashlib import sha256
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, cast

from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import RewritePattern

from ..dialects.registry import built_in_ops
from ..errors import Error
from ..extensions import Plugin, active_plugins, only_plugins
from ..formats.files import reading
from ..lowering.passes import SWITCHES
from ..lowering.to_loop.routes import Route
from ..rewrites.patterns import as_rule
from ..rewrites.pipeline import Placement
from ..rewrites.rule import Rule
from ..targets.emitters import Emitter
from .options import ALL_RULES, one_of
from .passes import built_in_passes
from .plugin_faults import (
    guarded_class,
    guarded_emitter,
    guarded_pass,
    guarded_route,
    guarded_rule,
    located,
    try_example,
)

Part: TypeAlias = Rule | RewritePattern | Route | Emitter | type[ModulePass] | type[Operation]
PluginSource: TypeAlias = Part | Sequence[Part] | ModuleType | str | PathLike[str]

_NEVER_SCHEDULED = {"refine-types", "mark-modules", *ALL_RULES}
"""Passes that only `npuc-opt` runs."""


def read_plugin(source: PluginSource) -> Plugin:
    if isinstance(source, str | PathLike):
        plugin = _of_file(Path(cast(str, source)))
    elif isinstance(source, ModuleType):
        plugin = _of_module(source)
    else:
        plugin = _of_parts(source if isinstance(source, list | tuple) else [source])
    others = [other for other in active_plugins() if other.origin != plugin.origin]
    _check_names(plugin, others)
    with only_plugins([*others, plugin]):
        for part in plugin.parts:
            if isinstance(part, Rule):
                try_example(part)
    return plugin


def with_rules(sources: PluginSource | Iterable[PluginSource]) -> list[Plugin]:
    """The active plugins, and those that the argument `rules` gives for one call."""
    many = isinstance(sources, Iterable) and not isinstance(sources, str)
    plugins = {plugin.origin: plugin for plugin in active_plugins()}
    given: dict[str, object] = {}
    for source in cast("Iterable[PluginSource]", sources if many else [sources]):
        with only_plugins(plugins.values()):
            plugin = read_plugin(source)
        if (
            not isinstance(source, str | PathLike)
            and given.setdefault(plugin.origin, source) is not source
        ):
            raise Error(f"there is already a rule named {plugin.name}; rename the function")
        for part in plugin.parts:
            if isinstance(part, Rule) and part.stage == "lowering":
                raise Error(f"rule {part.name}: optimizing lowers nothing; use npuc.load_plugin")
        plugins[plugin.origin] = plugin
    return list(plugins.values())


def _of_file(path: Path) -> Plugin:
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
        raise Error(located(error)) from error
    return Plugin(path.stem, str(path.resolve()), sha256(code).hexdigest(), _parts_in(module))


def _of_module(module: ModuleType) -> Plugin:
    """It has no digest: its file may have changed since the import."""
    file = getattr(module, "__file__", None)
    origin = str(Path(file).resolve()) if file else module.__name__
    return Plugin(module.__name__, origin, None, _parts_in(module))


def _of_parts(given: Sequence[object]) -> Plugin:
    for part in given:
        if not _is_part(part):
            raise Error(
                "expected a @rule, a RewritePattern, a pass, an op, a @route, an @emitter, "
                f"a module or a path, not {part!r}"
            )
    parts = _prepared(given)
    name = "+".join(dict.fromkeys(cast(Any, part).name for part in parts))
    return Plugin(name, name, None, parts)


def _parts_in(module: ModuleType) -> tuple[object, ...]:
    if not (parts := _prepared(filter(_is_part, vars(module).values()))):
        raise Error(
            f"{module.__name__} has no function with @rule, @route or @emitter, no pass and no op"
        )
    return parts


def _is_part(member: object) -> bool:
    if isinstance(member, type):
        is_imported = member.__module__.partition(".")[0] in ("npuc", "xdsl")
        is_named = "name" in vars(member)  # Unlike a base class.
        return issubclass(member, ModulePass | Operation) and is_named and not is_imported
    return isinstance(member, Rule | RewritePattern | Route | Emitter)


def _prepared(members: Iterable[object]) -> tuple[object, ...]:
    """Each once, and guarded so that its faults are reported as the plugin's."""
    parts: list[object] = []
    for member in {id(member): member for member in members}.values():
        if isinstance(member, RewritePattern):
            parts.append(guarded_rule(as_rule(member)))
        elif isinstance(member, Rule):
            parts += [] if ALL_RULES.get(member.name) is member else [guarded_rule(member)]
        elif isinstance(member, Route):
            parts.append(guarded_route(member))
        elif isinstance(member, Emitter):
            parts.append(guarded_emitter(member))
        elif isinstance(member, type) and issubclass(member, ModulePass):
            parts += [guarded_class(member), *_placements(member)]
        else:
            parts.append(cast(object, member))
    return tuple(parts)


def _placements(cls: type[ModulePass]) -> list[Placement]:
    before, after = getattr(cls, "before", None), getattr(cls, "after", None)
    if before is None and after is None:
        return []
    if before is not None and after is not None:
        raise Error(f"pass {cls.name} gives both `before` and `after`; it can have one place")
    return [Placement(cls.name, guarded_pass(cls), before, after)]


def _check_names(plugin: Plugin, others: Sequence[Plugin]) -> None:
    """Rules, routes and passes share their names, since `disable` and `-p` take them alike."""
    passes = {cls.name for cls in built_in_passes()}
    anchors = passes - _NEVER_SCHEDULED
    switches, ops, formats = {*SWITCHES, *passes}, set(built_in_ops()), {"none", "tosa"}
    for part in (part for each in (*others, plugin) for part in each.parts):
        if isinstance(part, Placement):
            # Only an earlier pass can be named, so there is no cycle.
            one_of(
                f"place for pass {part.name}:", part.before or part.after or "", anchors, "passes"
            )
            anchors.add(part.name)
        elif isinstance(part, Emitter):
            _claim(formats, part.name, "an emitter")
        elif isinstance(part, Rule):
            _claim(switches, part.name, "a rule")
        elif isinstance(part, type) and issubclass(part, Operation):
            _claim(ops, part.name, "an op")
        else:
            _claim(switches, cast(Any, part).name, "a pass, rule or route")


def _claim(taken: set[str], name: str, what: str) -> None:
    if name in taken:
        raise Error(f"there is already {what} named {name}; rename it")
    taken.add(name)
