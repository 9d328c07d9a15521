"""Attributes with a dialect's prefix, such as `npu.region`, which annotate an op.

Other people's are carried along, as in MLIR. Ours are declared by the module that reads them, so
that a misspelt or misplaced one is an error.
"""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Final, NamedTuple, TypeAlias, cast

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Attribute, Operation

from ..errors import Error
from .properties import CODECS

OUR_PREFIXES = ("nn.", "quant.", "npu.", "loop.", "module.", "npuc.", "onnx.")


class Argument:
    """Stands for a function's argument, as the holder of an attribute."""


class Result:
    """Stands for a function's result, as the holder of an attribute."""


Holders: TypeAlias = type | tuple[type, ...]


class _Declaration(NamedTuple):
    kind: object
    holders: Holders


_DECLARED: Final[dict[str, _Declaration]] = {}


def declare(name: str, kind: object, *, on: Holders = Operation) -> str:
    """Let ops of the classes `on` carry the attribute `name`, and return that name.

    `kind` is the type of an op's field such as `Ints`, an attribute class, a dict of kinds for a
    dictionary with those keys, or a function that says whether an attribute will do.
    """
    _DECLARED[name] = _Declaration(kind, on)
    return name


def check_prefixed(attributes: Mapping[str, Attribute], holder: type) -> None:
    """Refuse those of our own `attributes` that nothing would read."""
    for name, attr in attributes.items():
        if not name.startswith(OUR_PREFIXES):
            continue
        if name not in _DECLARED:
            guesses = "".join(f"; did you mean {g}?" for g in get_close_matches(name, _DECLARED, 1))
            raise Error(f"unknown attribute {name}{guesses}")
        if not issubclass(holder, _DECLARED[name].holders):
            raise Error(f"{name} has no meaning here")
        if not _fits(attr, _DECLARED[name].kind):
            raise Error(f"{name} cannot be {attr}")


def check_all_prefixed(attributes: Mapping[str, Attribute]) -> None:
    for name in attributes:
        if "." not in name:
            raise Error(f"unknown attribute {name}; one of your own needs a dialect's prefix")


def _fits(attr: Attribute, kind: object) -> bool:
    if isinstance(kind, dict):
        kinds = cast(dict[str, object], kind)
        return isinstance(attr, DictionaryAttr) and all(
            key in kinds and _fits(entry, kinds[key]) for key, entry in attr.data.items()
        )
    if kind in CODECS:
        return CODECS[kind].accepts(attr)
    if isinstance(kind, type):
        return isinstance(attr, kind)
    return cast(Callable[[Attribute], bool], kind)(attr)
