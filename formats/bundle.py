"""A file of large parts that are mapped and not read. Saved and cached programs are bundles.

It holds a magic number, the format version, the SHA-256 of all the rest, the length of a JSON
header, the header, and then the parts, each on a cache line. Equal parts are stored once.
"""

import hashlib
import json
import mmap
import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import IO, Any, NamedTuple

import numpy as np

from ..errors import Error
from ..kernels.arrays import CACHE_LINE, U8, Array, aligned_empty

_MAGIC = b"\x89npuc\r\n\x1a"
_VERSION = 1
_START = struct.Struct("<8sQ32s")
_LENGTH = struct.Struct("<Q")
_MAPPED_FROM = 1 << 20
"""A mapping holds a file descriptor, which a small file is not worth."""


class Bundle(NamedTuple):
    header: Any
    """Anything that JSON can say."""
    parts: Sequence[Array]
    """Vectors of bytes."""


def encode(bundle: Bundle) -> list[bytes | memoryview]:
    """The pieces of the file, in order."""
    body: list[bytes | memoryview] = []
    written = defaultdict[tuple[int, bytes], list[tuple[Array, int]]](list)
    places: list[tuple[int, int]] = []
    end = 0
    for part in bundle.parts:
        similar = written[len(part), part[:: len(part) // 64 + 1].tobytes()]
        start = next((at for other, at in similar if np.array_equal(other, part)), None)
        if start is None:
            start = end
            similar.append((part, start))
            body += part.data, bytes(-len(part) % CACHE_LINE)
            end += len(part) + -len(part) % CACHE_LINE
        places.append((start, len(part)))
    text = json.dumps({"header": bundle.header, "parts": places}).encode()
    text += b" " * (-(_START.size + _LENGTH.size + len(text)) % CACHE_LINE)
    rest = [_LENGTH.pack(len(text)), text, *body]
    digest = hashlib.sha256()
    for piece in rest:
        digest.update(piece)
    return [_START.pack(_MAGIC, _VERSION, digest.digest()), *rest]


def check(stream: IO[bytes]) -> None:
    """Reads it all, and refuses anything but a whole bundle."""
    start = stream.read(_START.size)
    if not start.startswith(_MAGIC):
        raise Error("not a program that npuc saved")
    _, version, digest = _START.unpack(start.ljust(_START.size))
    if len(start) == _START.size and version != _VERSION:
        raise Error(f"the file has program format {version}; this npuc reads up to {_VERSION}")
    if hashlib.file_digest(stream, "sha256").digest() != digest:  # pyright: ignore[reportArgumentType]
        raise Error("the file is damaged or cut short: it does not match its checksum")


def read(stream: IO[bytes]) -> Bundle:
    """The bundle in a file that has been checked."""
    if stream.seek(0, 2) >= _MAPPED_FROM:
        return _parse(np.frombuffer(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), U8))
    stream.seek(0)
    return decode(stream.read())


def decode(content: bytes) -> Bundle:
    data = aligned_empty((len(content),), U8)
    data[:] = np.frombuffer(content, U8)
    return _parse(data)


def _parse(data: Array) -> Bundle:
    (length,) = _LENGTH.unpack_from(data.data, _START.size)
    text, body = np.split(data[_START.size + _LENGTH.size :], [length])
    table = json.loads(text.tobytes())
    return Bundle(table["header"], [body[at : at + size] for at, size in table["parts"]])
