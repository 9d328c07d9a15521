"""Finding the images in a folder, and reading each at its true range."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from ..errors import Error
from ..inputs import note_input
from ..kernels.arrays import F32, Array

if TYPE_CHECKING:
    from PIL.Image import Image

MODES = {1: "L", 3: "RGB"}
"""Pillow's mode for each number of channels."""
_NOT_PICTURES = ("BUFR", "GRIB", "HDF5", "MPEG")
"""Pillow recognizes these formats, but cannot decode them."""
_DETOURS = {"LAB": "RGB", "P": "RGBA"}
"""Pillow converts these modes directly only in part, or with a warning."""
_BITS_PER_SAMPLE = 258
_PHOTOMETRIC = 262
_SAMPLE_FORMAT = 339
_SIGNED = 2
_WHITE_IS_ZERO = 0
_NAMES_SHOWN = 5

_log = logging.getLogger("npuc")


def image_files(folder: Path) -> list[Path]:
    """The images in `folder` and below it. A warning names everything else."""
    images: list[Path] = []
    skipped: list[str] = []
    for path in _entries(folder, {folder.resolve()}):
        if not _is_hidden(path) and path.is_file() and _is_image(path):
            images.append(path)
        else:
            skipped.append(str(path.relative_to(folder)))
    if skipped:
        more = len(skipped) - _NAMES_SHOWN
        names = ", ".join(skipped[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        _log.warning(
            "%s: ignoring what is hidden, a repeated folder or no image: %s", folder, names
        )
    if not images:
        raise Error("the folder holds no images")
    return images


def _entries(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """What lies below `folder`, in order. A folder that is not entered is itself an entry."""
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise Error(f"cannot read the folder {folder}: {error.strerror}") from error
    for path in paths:
        if _is_hidden(path):
            yield path
        elif not os.path.exists(path):
            raise Error(f"cannot read {path}: it leads to nothing that can be opened")
        elif path.is_dir() and path.resolve() not in visited:
            visited.add(path.resolve())
            yield from _entries(path, visited)
        else:
            yield path


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def _is_image(path: Path) -> bool:
    """By its suffix, so that a damaged image is an error; or else by its content."""
    pillow = _pillow()
    named = pillow.registered_extensions().get(path.suffix.lower())
    if named in pillow.OPEN and named not in _NOT_PICTURES:
        return True
    try:
        with pillow.open(path) as image:
            return image.format not in _NOT_PICTURES
    except pillow.DecompressionBombError:
        return True
    except (OSError, ValueError, SyntaxError):
        return False


def _pillow() -> ModuleType:
    try:
        from PIL import Image
    except ImportError:
        raise Error("reading images needs Pillow: pip install 'npuc[images]'") from None
    return Image


def read_pixels(path: Path, channels: int, size: tuple[int | None, int | None]) -> Array:
    """Height x width x channels, from 0 to 255."""
    pillow = _pillow()
    from PIL.ImageOps import exif_transpose

    note_input(path)
    try:
        with pillow.open(path) as stored:
            if (frames := getattr(stored, "n_frames", 1)) > 1 and stored.format != "MPO":
                raise ValueError(f"it has {frames} frames; save each as an image of its own")
            ends = _black_and_white(stored)
            image = exif_transpose(stored)
        if ends is None:
            image = image.convert(_DETOURS.get(image.mode, image.mode)).convert(MODES[channels])
        else:
            image = pillow.fromarray(_scaled(np.asarray(image, F32), *ends))
        height = size[0] or image.height
        width = size[1] or image.width
        image = image.resize((width, height), pillow.Resampling.BILINEAR)
    except (OSError, ValueError, SyntaxError, EOFError, pillow.DecompressionBombError) as error:
        raise Error(f"cannot read the image {path}: {error}") from error
    return np.broadcast_to(np.atleast_3d(np.asarray(image, F32)), (height, width, channels))


def _black_and_white(image: "Image") -> tuple[int, int] | None:
    """Their values in a deep grey image, which Pillow would clip to 255. It scales the others."""
    tags = getattr(image, "tag_v2", {})
    if _SIGNED in tags.get(_SAMPLE_FORMAT, ()):
        raise ValueError("its signed pixels have no fixed range; scale them into an .npy file")
    if image.mode == "F":
        return 0, 1
    if not image.mode.startswith("I"):
        return None
    sixteen_bits = image.mode.startswith("I;16") and image.format != "FITS"
    if not sixteen_bits and image.format != "PPM":  # Pillow stretches a deep PGM to 16 bits.
        raise ValueError("its integer pixels have no fixed range; scale them into an .npy file")
    top = 2 ** tags.get(_BITS_PER_SAMPLE, (16,))[0] - 1
    return (top, 0) if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else (0, top)


def _scaled(pixels: Array, black: int, white: int) -> Array:
    shares = (pixels.astype(float) - black) / (white - black)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(
            f"its pixels are not from {black} to {white}; scale them into an .npy file"
        )
    return (shares * 255).astype(F32)
