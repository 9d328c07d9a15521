"""Compiled things on disk. Whatever goes wrong with an entry, the caller just compiles again."""

import hashlib
import os
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite  # pyright: ignore[reportMissingTypeStubs]
import numpy as np

from ..errors import Error
from ..formats import bundle
from ..formats.files import writing
from .pickling import from_parts, to_parts

DEFAULT_MEGABYTES = 2048

_is_bypassed = ContextVar("is_bypassed", default=False)


def folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NPUC_CACHE_DIR") or Path(home, "npuc"))


def capacity() -> int:
    """In bytes; 0 switches the cache off."""
    setting = os.environ.get("NPUC_CACHE_MB", str(DEFAULT_MEGABYTES))
    if not setting.isdecimal():
        raise Error(f"NPUC_CACHE_MB must be a whole number of megabytes, not {setting!r}")
    return int(setting) << 20


@cache
def build_digest() -> str:
    """Changes with any edit to npuc itself, so a working copy never runs its own stale code."""
    root = Path(__file__).parent.parent
    packages = [marker.parent for marker in root.glob("*/__init__.py")]
    packages = [each for each in packages if each.name != "benchmarks"]  # Not installed.
    files = [*root.glob("*.py"), *(file for p in packages for file in p.rglob("*"))]
    digest = hashlib.sha256(f"{getattr(llvmlite, '__version__', '')} {np.__version__}".encode())
    for file in sorted(file for file in files if file.suffix in (".py", ".yaml")):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def key_of(*parts: object) -> str:
    """`parts` are bytes, or values that their `repr` describes fully."""
    digest = hashlib.sha256(build_digest().encode())
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(data).to_bytes(8))
        digest.update(data)
    return digest.hexdigest()


@contextmanager
def bypassed() -> Generator[None]:
    """In the block, this thread neither stores nor fetches."""
    token = _is_bypassed.set(True)
    try:
        yield
    finally:
        _is_bypassed.reset(token)


def store(key: str, thing: object) -> None:
    if not capacity() or _is_bypassed.get():
        return
    parts = to_parts(thing)
    if sum(map(len, parts)) > capacity():
        return
    with suppress(OSError, Error):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds code that will run.
        with writing(path := folder() / f"{key}.npuc") as stream:
            stream.writelines(bundle.encode(bundle.Bundle(key, parts)))
        _seal(path)
        _evict()


def fetch(key: str) -> Any:
    """None if there is no such entry."""
    if not capacity() or _is_bypassed.get():
        return None
    try:
        with (path := folder() / f"{key}.npuc").open("rb") as stream:
            if os.fstat(stream.fileno()).st_mtime != _seal_time():
                bundle.check(stream)
            stored_key, parts = bundle.read(stream)
        thing = from_parts(parts) if stored_key == key else None
    except Exception:  # A damaged pickle can raise anything.
        return None
    with suppress(OSError):
        _seal(path)
    return thing


def _seal_time() -> int:
    """A moment before the machine started, to within a minute."""
    return int(time.time() - time.monotonic()) // 60 * 60 - 60


def _seal(path: Path) -> None:
    """Mark an entry as used now, and as whole: it is checked again only after a write or a boot."""
    os.utime(path, (time.time(), _seal_time()))


def _evict() -> None:
    """Delete the entries that were used longest ago, until the rest fit."""
    entries: list[tuple[float, int, Path]] = []
    for path in folder().glob("*.npuc"):
        with suppress(OSError):  # Another process may be evicting too.
            entries.append(((status := path.stat()).st_atime, status.st_size, path))
    room = capacity()
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
