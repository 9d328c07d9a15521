"""A folder of images as calibration data, prepared the way that the model's input asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from pathlib import Path

import numpy as np

from ..dialects.tensor import Tensor
from ..errors import Error
from ..kernels.arrays import F32, U8, Array, is_float
from ..limits import check_allocation
from .image_files import MODES, image_files, read_pixels

_LARGEST_SCALED = 10  # A mean or std above this was meant for pixels from 0 to 255.


@dataclass(frozen=True)
class ImageFolder:
    """A float input gets `(pixel / 255 - mean) / std`; a uint8 input gets the pixels themselves."""

    path: Path
    resize: tuple[int, int] | None = None
    """Height and width. By default the model's, or else each image's own."""
    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)

    @staticmethod
    def prepared(
        path: Path,
        resize: Sequence[int] | None,
        mean: Sequence[float] | None,
        std: Sequence[float] | None,
    ) -> "ImageFolder":
        """From options as a user gives them: None is the default, and one extent a square."""
        if not path.is_dir():
            raise Error(f"resize, mean and std are for a folder of images, which {path} is not")
        if resize is not None and (len(resize) not in (1, 2) or min(resize) < 1):
            raise Error(f"resize takes a height and a width above zero, not {list(resize)}")
        mean, std = mean or (0.0,), std or (1.0,)
        if not all(map(isfinite, (*mean, *std))) or min(std) <= 0:
            raise Error("mean and std must be finite, and std above zero")
        if max(*mean, *std) > _LARGEST_SCALED:
            raise Error("mean and std apply to pixels from 0 to 1; divide them by 255")
        size = None if resize is None else (resize[0], resize[-1])
        check_allocation((*(size or ()), max(MODES)), F32.itemsize)
        return ImageFolder(path, size, mean, std)

    def files(self) -> list[Path]:
        return self._files

    @cached_property
    def _files(self) -> list[Path]:
        """Listed once, so that the images and their labels agree."""
        return image_files(self.path)

    def batches(self, files: Sequence[Path], declared: Tensor) -> Iterator[Array]:
        """The images as values of an input. The last full batch is topped up from the first."""
        layout = _Layout.of(declared)
        size = self._size(layout)
        self._check_scaling(declared, layout.channels)
        for start in range(0, len(files), layout.batch):
            chosen = (files[(start + i) % len(files)] for i in range(layout.batch))
            images = [read_pixels(path, layout.channels, size) for path in chosen]
            if len({image.shape for image in images}) > 1:
                raise Error("the images of a batch differ in size; give a size to resize them to")
            batch = np.stack(images)
            if is_float(declared.dtype):
                batch = (batch / 255 - np.array(self.mean, F32)) / np.array(self.std, F32)
            else:
                batch = np.rint(batch)
            batch = batch if layout.channels_last else batch.transpose(0, 3, 1, 2)
            yield (batch if layout.batched else batch[0]).astype(declared.dtype)

    def _size(self, layout: "_Layout") -> tuple[int | None, int | None]:
        for asked, fixed in zip(self.resize or (), layout.size, strict=False):
            if fixed not in (None, asked):
                raise Error(f"cannot resize to {asked} pixels where the model takes {fixed}")
        return self.resize or layout.size

    def _check_scaling(self, declared: Tensor, channels: int) -> None:
        for name, values in ("mean", self.mean), ("std", self.std):
            if len(values) not in (1, channels):
                raise Error(f"{name} has {len(values)} values, for {channels}-channel images")
        if declared.dtype == U8 and (any(self.mean) or set(self.std) != {1}):
            raise Error(f"the input is {declared}, so it takes pixels without a mean or std")


@dataclass(frozen=True)
class _Layout:
    batched: bool
    batch: int
    channels: int
    channels_last: bool
    size: tuple[int | None, int | None]

    @staticmethod
    def of(declared: Tensor) -> "_Layout":
        dims = [dim if isinstance(dim, int) else None for dim in declared.shape or ()]
        if len(dims) in (3, 4) and (is_float(declared.dtype) or declared.dtype == U8):
            batched, (batch, first, middle, last) = len(dims) == 4, [1, *dims][-4:]
            if first in MODES:
                return _Layout(batched, batch or 1, first, False, (middle, last))
            if last in MODES:
                return _Layout(batched, batch or 1, last, True, (first, middle))
        raise Error(f"the input is {declared}, not an image of 1 or 3 channels; use an .npz file")
