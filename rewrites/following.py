"""Following values through the rewrites of any pass, for facts that the ops no longer state."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from xdsl.ir import Operation

from ..dialects.tensor_types import Value

Follower: TypeAlias = Callable[[Sequence[Operation], Mapping[Value, Value]], None]
"""Is shown the new ops of a rewrite, and the new value for each old one."""

_follower = ContextVar[Follower | None]("follower", default=None)


@contextmanager
def following(follower: Follower) -> Generator[None]:
    token = _follower.set(follower)
    try:
        yield
    finally:
        _follower.reset(token)


def show_rewrite(built: Sequence[Operation], replacements: Mapping[Value, Value]) -> None:
    if follower := _follower.get():
        follower(built, replacements)
