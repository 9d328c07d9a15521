"""Inputs and outputs as NumPy's .npy and .npz files."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib.npyio import NpzFile

from ..errors import Error
from ..formats.files import reading, writing
from ..kernels.arrays import F32, I8, Array, is_integer

_DAMAGED = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)


def read_array(path: Path, name: str) -> Array:
    """The array of an .npy file, or the one called `name` in an .npz file."""
    try:
        with reading(path) as file:
            contents: Array | NpzFile = np.load(file, allow_pickle=False)
            if isinstance(contents, np.ndarray):
                return contents
            if name not in contents.files:
                raise Error(f"{path} has no array named {name!r}; it has {contents.files}")
            return np.asarray(contents[name])
    except MemoryError as error:
        raise Error(f"{path} declares an array that does not fit in memory") from error
    except _DAMAGED as error:
        raise Error(f"{path} is not a complete .npy or .npz file of numbers") from error


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    # Not np.savez, whose own keywords would clash with an output called "file".
    with writing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, _storable(array), allow_pickle=False)


def _storable(array: Array) -> Array:
    """The format has no name for bfloat16, int4 and their kin, so those widen, exactly."""
    if array.dtype.type.__module__ == "numpy":
        return array
    return array.astype(I8 if is_integer(array.dtype) else F32)
