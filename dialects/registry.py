"""The dialects that IR is parsed with: xDSL's, ours, and the ops of plugins."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect, Operation

from ..extensions import added_classes

_DIALECTS = ("nn", "quant", "npu", "loop")


def _dialect(name: str) -> Dialect:
    return import_module(f".{name}", __package__).DIALECT


def all_dialects() -> dict[str, Callable[[], Dialect]]:
    return {name: partial(_dialect, name) for name in _DIALECTS}


def built_in_ops() -> list[str]:
    return [op.name for name in _DIALECTS for op in _dialect(name).operations]


def parsing_context(others: Mapping[str, Callable[[], Dialect]] | None = None) -> Context:
    """Our dialects win if xDSL or `others` have one of the same name."""
    context = Context()
    for name, factory in {**(others or {}), **get_all_dialects(), **all_dialects()}.items():
        context.register_dialect(name, factory)
    for op in added_classes(Operation):
        context.load_op(op)
    return context
