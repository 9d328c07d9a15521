"""What a module is compiled for, as attributes of the module. Every pass reads it from there."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from xdsl.dialects.builtin import DictionaryAttr, ModuleOp
from xdsl.ir import Attribute

from ..dialects.attributes import declare
from ..dialects.properties import CODECS, Strings
from ..errors import Error, blaming
from ..targets.files import load_target, parse_target
from ..targets.machine import Machine
from ..targets.target import Target
from .rule import Context

_TYPES: dict[str, object] = {
    "target": str,
    "target_file": str,  # The text of one that is not shipped, so that the IR needs no other file.
    "disable": Strings,
    "round_activations": bool,
    "optimize_for": str,
    "arena_bytes": int,
}
_MACHINE_TYPES = {field.name: field.type for field in fields(Machine)}
_MACHINE = declare("npuc.machine", _MACHINE_TYPES, on=ModuleOp)
for _name, _type in _TYPES.items():
    declare(f"npuc.{_name}", _type, on=ModuleOp)


def context_of(module: ModuleOp, default_target: str = "cpu") -> Context:
    """The target and the switches that `module` is compiled for."""
    name = _read(module, "target") or default_target
    text = _read(module, "target_file")
    return Context(
        disabled=frozenset(_read(module, "disable") or ()),
        target=parse_target(text, name) if text else load_target(name),
        round_activations=bool(_read(module, "round_activations")),
        optimize_for=_read(module, "optimize_for") or "time",
        arena_bytes=_read(module, "arena_bytes"),
    )


def set_context(module: ModuleOp, context: Context) -> None:
    set_target(module, context.target)
    set_disabled(module, context.disabled)
    _write(module, "round_activations", context.round_activations)
    _write(module, "optimize_for", context.optimize_for != "time" and context.optimize_for)
    _write(module, "arena_bytes", context.arena_bytes)


def set_target(module: ModuleOp, target: Target) -> None:
    _write(module, "target", target.name)
    _write(module, "target_file", target.text)


def set_disabled(module: ModuleOp, names: Iterable[str]) -> None:
    _write(module, "disable", sorted(names))


def machine_of(module: ModuleOp) -> Machine:
    """The vectors, registers, caches and threads that `module` is compiled for."""
    stated = module.attributes.get(_MACHINE, DictionaryAttr({}))
    with blaming(_MACHINE):
        if not isinstance(stated, DictionaryAttr) or stated.data.keys() - _MACHINE_TYPES.keys():
            raise Error(f"expected a dictionary of {', '.join(_MACHINE_TYPES)}")
        return Machine(**{k: _decoded(k, v, _MACHINE_TYPES[k]) for k, v in stated.data.items()})


def set_machine(module: ModuleOp, machine: Machine) -> None:
    entries = {
        name: CODECS[type].encode(getattr(machine, name)) for name, type in _MACHINE_TYPES.items()
    }
    module.attributes[_MACHINE] = DictionaryAttr(entries)


def _read(module: ModuleOp, name: str) -> Any:
    attr = module.attributes.get(f"npuc.{name}")
    return None if attr is None else _decoded(f"npuc.{name}", attr, _TYPES[name])


def _decoded(name: str, attr: Attribute, type: object) -> Any:
    try:
        return CODECS[type].decode(attr)
    except (AttributeError, TypeError):
        raise Error(f"{name} cannot be {attr}") from None


def _write(module: ModuleOp, name: str, value: object) -> None:
    module.attributes.pop(f"npuc.{name}", None)
    if value:
        module.attributes[f"npuc.{name}"] = CODECS[_TYPES[name]].encode(value)
