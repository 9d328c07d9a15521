"""Reading NumPy's .npy and .npz files a few rows at a time, so that their size does not matter."""

import shutil
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from tempfile import TemporaryFile
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from ..errors import Error
from ..kernels.arrays import Array, DType, Ints
from ..limits import check_allocation
from .files import reading

UNNAMED = "arr_0"
"""What NumPy calls an array that was saved without a name."""

_DAMAGED = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)


@contextmanager
def reading_arrays(path: Path) -> Generator[IO[bytes]]:
    try:
        with reading(path) as file:
            yield file
    except MemoryError as error:
        raise Error(f"{path} declares an array that does not fit in memory") from error
    except _DAMAGED as error:
        raise Error(f"{path} is not a complete .npy or .npz file of numbers") from error


@dataclass(frozen=True)
class StoredArray:
    path: Path
    member: str | None
    """Its file within an .npz archive."""
    shape: Ints
    dtype: DType

    def slices(self, rows: int) -> Iterator[Array]:
        """The whole groups of `rows` entries along the first axis."""
        shape, count = (rows, *self.shape[1:]), self.shape[0] // rows
        check_allocation(shape, self.dtype.itemsize)
        with _opened(self.path, self.member) as stream:
            _, column_major, _ = _header(stream)
            if self.dtype.hasobject:  # Objects are pickles, which can run code.
                raise ValueError("not an array of numbers")
            if not column_major:
                for _ in range(count):
                    data = stream.read(prod(shape) * self.dtype.itemsize)
                    yield np.frombuffer(data, self.dtype).reshape(shape)
                return
            with TemporaryFile() as copy:  # Each row is spread over the whole file.
                shutil.copyfileobj(stream, copy)
                copy.flush()
                whole = np.memmap(copy, self.dtype, "r", shape=self.shape, order="F")
                for start in range(0, count * rows, rows):
                    yield np.array(whole[start : start + rows], order="C")


def stored_arrays(path: Path) -> dict[str, StoredArray]:
    """The arrays in a file, by name. Only their headers are read."""
    members: dict[str, str | None] = {UNNAMED: None}
    with reading_arrays(path) as file:
        if file.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
            with zipfile.ZipFile(file) as archive:
                members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    arrays: dict[str, StoredArray] = {}
    for name, member in members.items():
        with _opened(path, member) as stream:
            shape, _, dtype = _header(stream)
        arrays[name] = StoredArray(path, member, shape, dtype)
    return arrays


@contextmanager
def _opened(path: Path, member: str | None) -> Generator[IO[bytes]]:
    with reading_arrays(path) as file:
        if member is None:
            yield file
        else:
            with zipfile.ZipFile(file) as archive, archive.open(member) as stream:
                yield stream


def _header(stream: IO[bytes]) -> tuple[Ints, bool, DType]:
    first_version = npy.read_magic(stream) == (1, 0)
    read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, column_major, dtype = read(stream)
    if min(shape, default=0) < 0:
        raise ValueError("an extent is negative")
    return shape, column_major, dtype
