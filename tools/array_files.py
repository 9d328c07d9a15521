"""Inputs and outputs as NumPy's .npy and .npz files."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from ..errors import Error
from ..formats.files import writing
from ..formats.stacked_arrays import reading_arrays
from ..kernels.arrays import F32, I8, Array, is_integer


def read_array(path: Path, name: str) -> Array:
    """The array of an .npy file, or the one called `name` in an .npz file."""
    with reading_arrays(path) as file:
        contents: Array | NpzFile = np.load(file, allow_pickle=False)
        if isinstance(contents, np.ndarray):
            return contents
        if name not in contents.files:
            raise Error(f"{path} has no array named {name!r}; it has {contents.files}")
        return np.asarray(contents[name])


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
