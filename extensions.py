"""What plugins have added. Every stage asks here; `api/plugins.py` reads and checks them."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

_Part = TypeVar("_Part")


@dataclass(frozen=True, eq=False)
class Plugin:
    """In a `with` statement, it is unloaded at the end."""

    name: str
    origin: str
    """Loading another plugin from here replaces this one."""
    digest: str | None
    """Of its source, if it is one file."""
    parts: tuple[object, ...]

    def unload(self) -> None:
        if LOADED.get(self.origin) is self:
            del LOADED[self.origin]

    def __enter__(self) -> "Plugin":
        return self

    def __exit__(self, *_: object) -> None:
        self.unload()


LOADED: dict[str, Plugin] = {}
"""By origin, in the order of loading."""
_CHOSEN: ContextVar[tuple[Plugin, ...] | None] = ContextVar("plugins", default=None)


def active_plugins() -> tuple[Plugin, ...]:
    chosen = _CHOSEN.get()
    return tuple(LOADED.values()) if chosen is None else chosen


@contextmanager
def only_plugins(plugins: Iterable[Plugin]) -> Generator[None]:
    """Within it, this thread sees `plugins` and no others."""
    token = _CHOSEN.set(tuple(plugins))
    try:
        yield
    finally:
        _CHOSEN.reset(token)


def added(kind: type[_Part]) -> list[_Part]:
    return [part for plugin in active_plugins() for part in plugin.parts if isinstance(part, kind)]


def added_classes(base: type[_Part]) -> list[type[_Part]]:
    return [cls for cls in added(type) if issubclass(cls, base)]
