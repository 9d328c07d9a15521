"""Checking the options that several public functions take."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from ..errors import Error
from ..lowering.passes import switches
from ..lowering.to_npu import LOWERING_RULES
from ..rewrites.library import RULES

ALL_RULES = RULES | {rule.name: rule for rule in LOWERING_RULES}
"""The built-in rules of every stage, by name."""


def one_of(what: str, name: str, known: Collection[str], page: str = "") -> str:
    if isinstance(name, str) and name in known:  # pyright: ignore[reportUnnecessaryIsInstance]
        return name
    close = get_close_matches(str(name), known, n=1)
    reference = f"see docs/{page}.md" if page else "see `npuc rules`"
    hint = f"did you mean {close[0]!r}?" if close else reference
    listed = f"choose from {', '.join(sorted(known))}" if len(known) < 10 else hint
    raise Error(f"unknown {what} {name!r}; {listed}")


def disabled_names(disable: Iterable[str]) -> frozenset[str]:
    known = switches()
    if not isinstance(disable, Iterable):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"disable must list rules, routes or passes, not {disable!r}")
    names = [disable] if isinstance(disable, str) else disable
    return frozenset(one_of("rule, route or pass", name, known) for name in names)
