"""The dialects and passes of npuc, by name. Each is imported only when something asks for it."""

from collections.abc import Callable, Mapping
from importlib import import_module

from xdsl.context import Context
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from ..dialects.registry import parsing_context
from ..extensions import added, added_classes
from .plugins import load_installed

_PASS_LISTS = ("..rewrites.passes", "..quantizer.passes", "..lowering.passes")


def built_in_passes() -> list[type[ModulePass]]:
    return [cls for name in _PASS_LISTS for cls in import_module(name, __package__).PASSES]


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    """Ours, and those of the active plugins."""
    from ..rewrites.passes import rule_pass
    from ..rewrites.rule import Rule

    passes = [*built_in_passes(), *added_classes(ModulePass), *map(rule_pass, added(Rule))]
    return {cls.name: (lambda cls=cls: cls) for cls in passes}


def new_context(others: Mapping[str, Callable[[], Dialect]] | None = None) -> Context:
    """A context with our dialects, xDSL's, the `others` and the ops of plugins."""
    load_installed()
    built_in_passes()  # The modules of the passes declare the attributes that they leave in the IR.
    return parsing_context(others)
