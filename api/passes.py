"""The dialects and passes of npuc, by name. Each is imported only when something asks for it."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

_DIALECTS = ("nn", "quant", "npu", "loop")
_PASS_LISTS = ("..rewrites.passes", "..quantizer.passes", "..lowering.passes")


def _dialect(name: str) -> Dialect:
    return import_module(f"..dialects.{name}", __package__).DIALECT


def all_dialects() -> dict[str, Callable[[], Dialect]]:
    return {name: partial(_dialect, name) for name in _DIALECTS}


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    lists = [import_module(name, __package__).PASSES for name in _PASS_LISTS]
    return {cls.name: (lambda cls=cls: cls) for passes in lists for cls in passes}


def new_context() -> Context:
    """A context with our dialects and xDSL's own; ours win if a name is in both."""
    all_passes()  # The modules of the passes declare the attributes that they leave in the IR.
    context = Context()
    for name, factory in (get_all_dialects() | all_dialects()).items():
        context.register_dialect(name, factory)
    return context
