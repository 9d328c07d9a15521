"""Compiled code on disk. Whatever goes wrong with an entry, the caller just compiles again.

An entry is one file, written under another name and renamed: the SHA-256 of its key and of all
that follows, the length of a JSON header, the header, and arrays that start on cache lines.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite  # pyright: ignore[reportMissingTypeStubs]
import numpy as np

from ..errors import Error
from ..formats.files import writing
from ..kernels.arrays import CACHE_LINE, U8, Array, aligned_empty, dtype_named

DEFAULT_MEGABYTES = 2048
_DIGEST_BYTES, _LENGTH_BYTES = 32, 8


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("NPUC_CACHE_DIR") or Path(home, "npuc"))


def capacity() -> int:
    """In bytes; 0 switches the cache off."""
    setting = os.environ.get("NPUC_CACHE_MB", str(DEFAULT_MEGABYTES))
    if not setting.isdecimal():
        raise Error(f"NPUC_CACHE_MB must be a whole number of megabytes, not {setting!r}")
    return int(setting) << 20


@cache
def _compiler_version() -> str:
    """Changes with any edit to npuc itself, so a working copy never runs its own stale code."""
    root = Path(__file__).parent.parent
    packages = [folder for folder in root.iterdir() if (folder / "__init__.py").is_file()]
    files = [
        *root.glob("*.py"),
        *(f for p in packages for f in p.rglob("*") if f.suffix in (".py", ".yaml")),
    ]
    stamps = [(str(f), (status := f.stat()).st_size, status.st_mtime_ns) for f in sorted(files)]
    return repr((stamps, getattr(llvmlite, "__version__", ""), np.__version__))


def key_of(*parts: object) -> str:
    """`parts` are bytes, or values that their `repr` describes fully."""
    digest = hashlib.sha256(_compiler_version().encode())
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(data).to_bytes(_LENGTH_BYTES))
        digest.update(data)
    return digest.hexdigest()


def _padding(size: int) -> int:
    return -size % CACHE_LINE


def store(key: str, header: Any, arrays: Sequence[Array] = ()) -> None:
    text = json.dumps([header, [(array.dtype.name, array.shape) for array in arrays]]).encode()
    text += b" " * _padding(_DIGEST_BYTES + _LENGTH_BYTES + len(text))
    pieces: list[bytes | memoryview] = [len(text).to_bytes(_LENGTH_BYTES), text]
    for array in arrays:
        pieces += (
            np.ascontiguousarray(array).reshape(-1).view(U8).data,
            bytes(_padding(array.nbytes)),
        )
    if sum(map(len, pieces)) > capacity() // 2:
        return
    digest = hashlib.sha256(key.encode())
    for piece in pieces:
        digest.update(piece)
    with suppress(OSError, Error):
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds code that will run.
        with writing(_folder() / f"{key}.npuc") as stream:
            stream.writelines([digest.digest(), *pieces])
        _evict()


def fetch(key: str) -> tuple[Any, list[Array]] | None:
    if not capacity():
        return None
    try:
        with (path := _folder() / f"{key}.npuc").open("rb") as stream:
            data = aligned_empty((os.fstat(stream.fileno()).st_size,), U8)
            stream.readinto(data.data)
    except OSError:
        return None
    digest = hashlib.sha256(key.encode())
    digest.update(data[_DIGEST_BYTES:].data)
    if digest.digest() != data[:_DIGEST_BYTES].tobytes():
        return None
    with suppress(OSError):
        os.utime(path)
    start = _DIGEST_BYTES + _LENGTH_BYTES
    end = start + int.from_bytes(data[_DIGEST_BYTES:start].tobytes())
    header, layouts = json.loads(data[start:end].tobytes())
    arrays: list[Array] = []
    for name, shape in layouts:
        arrays.append(np.ndarray(shape, dtype_named(name), data, end))
        end += arrays[-1].nbytes + _padding(arrays[-1].nbytes)
    return header, arrays


def _evict() -> None:
    """Delete the entries that were used longest ago, until the rest fit."""
    entries: list[tuple[float, int, Path]] = []
    for path in _folder().glob("*.npuc"):
        with suppress(OSError):  # Another process may be evicting too.
            entries.append(((status := path.stat()).st_mtime, status.st_size, path))
    room = capacity()
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)
