"""Where the bytes of large tensors are kept while the text names them by digest.

A file has them in a sidecar: `m.mlir.weights` is an uncompressed zip with a member per digest.
A pipe has no place for one, so there they follow the module as comments, in base64.
"""

import hashlib
import re
import zipfile
from base64 import b64decode, b64encode
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import Error
from ..kernels.arrays import Array
from .tensor_text import raw_bytes

_COMMENT = re.compile(r"\n// weights ([0-9a-f]{64}) ([A-Za-z0-9+/=]*)")


def digest_of(array: Array) -> str:
    return hashlib.sha256(raw_bytes(array).data).hexdigest()


def sidecar_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.weights")


def write_sidecar(stream: IO[bytes], tensors: Mapping[str, Array]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for digest, array in tensors.items():
            with archive.open(zipfile.ZipInfo(digest), "w", force_zip64=True) as member:
                member.write(raw_bytes(array).data)


def write_comments(stream: IO[str], tensors: Mapping[str, Array]) -> None:
    for digest, array in tensors.items():
        stream.write(f"// weights {digest} {b64encode(raw_bytes(array).data).decode()}\n")


class TensorStore:
    """Finds the large tensors of `text`, which was read from the file `name`.

    `at_hand` has the bytes of those that need no search.
    """

    def __init__(self, text: str, name: str, at_hand: Mapping[str, Array] | None = None) -> None:
        self._text, self._sidecar = text, sidecar_of(Path(name).resolve())
        self._fetched = dict(at_hand or {})

    def fetch(self, digest: str) -> Array:
        """The bytes that have this digest."""
        if digest not in self._fetched:
            try:
                raw = np.frombuffer(self._read(digest), np.uint8)
            except (FileNotFoundError, KeyError):
                raise Error(
                    f"these weights are neither in the text nor in {self._sidecar}"
                ) from None
            except (OSError, EOFError, ValueError, zipfile.BadZipFile) as error:
                raise Error(f"the stored weights are damaged: {error}") from error
            if digest_of(raw) != digest:
                raise Error("the stored weights are damaged: they do not match their digest")
            self._fetched[digest] = raw
        return self._fetched[digest]

    def _read(self, digest: str) -> bytes:
        if digest in self._comments:
            return b64decode(self._text[self._comments[digest]])
        return self._archive.read(digest)

    @cached_property
    def _comments(self) -> dict[str, slice]:
        return {found[1]: slice(*found.span(2)) for found in _COMMENT.finditer(self._text)}

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._sidecar)
