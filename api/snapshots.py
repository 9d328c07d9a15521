"""A model as it was when it was compiled, for a program that later needs more code."""

from __future__ import annotations

import hashlib
import mmap
import os
import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ..engines import cache
from ..errors import Error
from ..formats.files import FileContent, reading

if TYPE_CHECKING:
    from .graph import Graph, Source

_HELD_UP_TO = 16 << 20
"""A larger file is mapped, and is not read at all if the cache knows its digest."""
_SETTLED_SECONDS = 2
"""After this long, another write gives a file another time, even on the coarsest file system."""
_EXTERNAL_DATA = re.compile(rb"\n\x08location\x12([\x00-\x7f]|[\x80-\xff][\x00-\x7f])")
"""How ONNX names a file of weights, up to the length of the name."""


class Snapshot(Protocol):
    @cached_property
    def digest(self) -> str | None:
        """Of all that the model is made from. Without one, it is not cached."""
        ...

    def source(self) -> Source: ...


def snapshot_of(source: Source, outputs: Iterable[str] | None) -> Snapshot:
    """`outputs` are the tensors whose names must last."""
    if isinstance(source, bytes | bytearray | memoryview):
        return _Bytes(bytes(source))
    if not isinstance(source, str | PathLike):
        return _Object(source, outputs)
    path = Path(source)
    return _IrFile(path, outputs) if path.suffix.lower() == ".mlir" else _ModelFile(path)


@dataclass(frozen=True)
class _Bytes:
    content: bytes

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    def source(self) -> bytes:
        return self.content


class _Object:
    """A copy of a model in memory, which the caller may go on to change."""

    def __init__(self, source: Source, outputs: Iterable[str] | None) -> None:
        from .graph import open_source

        self._graph = open_source(source, outputs)

    @cached_property
    def digest(self) -> str | None:
        return None

    def source(self) -> Graph:
        return self._graph


class _IrFile(_Object):
    @cached_property
    def digest(self) -> str | None:
        from ..formats.ir import flatten_ir

        text, _ = flatten_ir(self._graph.module)  # It names the weights by their digests.
        return hashlib.sha256(text.encode()).hexdigest()


class _Fingerprint(NamedTuple):
    digest: str
    external_data: list[str]


class _ModelFile:
    """An ONNX, TFLite or `.pt2` file, which is known by its bytes and imported only when needed."""

    def __init__(self, path: Path) -> None:
        self._path, self._home = path, path.absolute()
        self._content, self._status = _content_of(path)

    @cached_property
    def _own(self) -> _Fingerprint:
        return _fingerprint(self._content, self._status)

    @cached_property
    def digest(self) -> str:
        return self._with_external_data()

    def _with_external_data(self) -> str:
        paths = [self._home.parent / name for name in self._own.external_data]
        others = [_fingerprint(*_content_of(path)).digest for path in paths if os.path.isfile(path)]
        return " ".join([self._own.digest, *others])

    def source(self) -> Path | FileContent:
        path = self._path if self._path.absolute() == self._home else self._home
        if self.digest != self._with_external_data():
            raise Error(f"the weights of {path} have changed since it was compiled")
        if isinstance(self._content, bytes):
            return FileContent(path, self._content)
        if path.exists() and _identity(path.stat()) == _identity(self._status):
            return path
        # It is deleted or replaced. The mapping still has it, unless it was written over.
        is_whole = self._content.size() == len(self._content)
        if not is_whole or hashlib.sha256(self._content).hexdigest() != self._own.digest:
            raise Error(f"{path} has been written over since it was compiled")
        return FileContent(path, self._content[:])


def _content_of(path: Path) -> tuple[bytes | mmap.mmap, os.stat_result]:
    with reading(path) as stream:
        status = os.fstat(stream.fileno())
        if status.st_size <= _HELD_UP_TO:
            return stream.read(), status
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), status


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _fingerprint(content: bytes | mmap.mmap, status: os.stat_result) -> _Fingerprint:
    if isinstance(content, bytes):
        return _scan(content)
    key = cache.key_of(_identity(status))
    if known := cache.fetch(key):
        return known
    is_settled = time.time() - status.st_ctime > _SETTLED_SECONDS
    found = _scan(content)
    if is_settled:
        cache.store(key, found)
    return found


def _scan(content: bytes | mmap.mmap) -> _Fingerprint:
    digest = hashlib.sha256()
    hashing = Thread(target=digest.update, args=[content])  # It needs no GIL, and the search does.
    hashing.start()
    names: dict[str, None] = {}
    for match in _EXTERNAL_DATA.finditer(content):
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(match[1]))
        names[os.fsdecode(content[match.end() : match.end() + length])] = None
    hashing.join()
    if isinstance(content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        content.madvise(mmap.MADV_DONTNEED)  # Or it would count as this process's memory.
    return _Fingerprint(digest.hexdigest(), list(names))
