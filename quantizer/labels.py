"""The labels of calibration data: among the samples, in the names of folders, or given apart."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_names
from ..errors import Error, blaming
from ..formats.stacked_arrays import StoredArray, stored_arrays
from ..kernels.arrays import Array
from ..yaml_reader import read_text, suggestion
from .data import Calibration, CalibrationSource, Feeds, open_calibration
from .images import ImageFolder

LabelSource: TypeAlias = "str | PathLike[str] | ArrayLike"
LABEL_FILES = (".npy", ".txt")

_USUAL_KEYS = ("labels", "label")


def open_labelled(
    source: CalibrationSource, function: FuncOp, labels: "LabelSource | None" = None
) -> Calibration:
    """As `open_calibration`, with a label for each sample.

    `labels` is their key in the feeds or the .npz file, an array or an .npy file of them, or for
    images a .txt file with the names of the subfolders in the order of the model's classes.
    """
    if isinstance(source, Calibration) and source.labels and labels is None:
        return source
    if isinstance(source, str | PathLike):
        path = Path(source)
        source = ImageFolder(path) if path.is_dir() else path
    file = _file(labels)
    key = labels if isinstance(labels, str) and file is None else None
    if isinstance(source, ImageFolder) and key is not None:
        raise Error(f"labels for images are a .txt file of classes or an .npy file, not {key!r}")
    if file and file.suffix.lower() == ".txt":
        if not isinstance(source, ImageFolder):
            raise Error(f"{file} would name the subfolders of images; give the labels as .npy")
        rows = _folder_labels(source, read_text(file).splitlines())
    elif file:
        rows = _whole(next(iter(stored_arrays(file).values())))
    elif labels is not None and key is None:
        rows = _array(labels)
    elif isinstance(source, ImageFolder):
        rows = _folder_labels(source, None)
    else:
        return _with_own_labels(source, function, key)
    data = open_calibration(source, function)
    return _labelled(data, rows, wraps=isinstance(source, ImageFolder))


def batch_of(feeds: Feeds) -> int:
    """How many examples a sample holds."""
    return next((len(x) for x in feeds.values() if x.ndim > 1), 1)


def _file(labels: object) -> Path | None:
    if isinstance(labels, str) and labels.lower().endswith(LABEL_FILES):
        return Path(labels)
    return Path(cast(PathLike[str], labels)) if isinstance(labels, PathLike) else None


def _with_own_labels(source: CalibrationSource, function: FuncOp, key: str | None) -> Calibration:
    inputs = input_names(function)
    if isinstance(source, Path):
        arrays = stored_arrays(source)
        with blaming(str(source)):
            key = _key_among(list(arrays), key)
        data = open_calibration(source, function, besides=[key])
        return _labelled(data, _whole(arrays[key]), wraps=False)
    if isinstance(source, Mapping | np.ndarray) or not isinstance(source, Iterable):
        return open_calibration(cast(CalibrationSource, source), function)  # It says what is wrong.
    found: list[Array] = []

    def unlabelled(samples: Iterable[Feeds]) -> Iterator[Feeds]:
        for number, feeds in enumerate(samples):
            if isinstance(feeds, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
                with blaming(f"sample {number}"):
                    own = _key_among(list(feeds), key)
                    found.append(_array(feeds[own]))
                feeds = {name: x for name, x in feeds.items() if name != own or name in inputs}
            yield feeds

    data = open_calibration(unlabelled(cast(Iterable[Feeds], source)), function)
    return replace(data, labels=found)


def _key_among(names: Sequence[str], key: str | None) -> str:
    for wanted in _USUAL_KEYS if key is None else [key]:
        if wanted in names:
            return wanted
    if key is None:
        raise Error(f"a metric needs labels, but {names} has no 'labels'; say where they are")
    raise Error(f"there are no labels called {key!r}{suggestion(key, names)}")


def _array(given: object) -> Array:
    try:
        array = np.array(given)
    except (TypeError, ValueError) as error:
        raise Error(f"the labels are not an array: {error}") from None
    return array


def _whole(stored: StoredArray) -> Array:
    if not stored.shape or not stored.shape[0]:
        raise Error(f"{stored.path}: the labels are empty, or a single value")
    (rows,) = stored.slices(stored.shape[0])
    return rows


def _folder_labels(folder: ImageFolder, classes: Sequence[str] | None) -> Array:
    """An image's class is its subfolder: by its line in `classes`, its number or its rank."""
    paths = [file.relative_to(folder.path) for file in folder.files()]
    for path in paths:
        if len(path.parts) == 1:
            raise Error(f"{folder.path / path} has no label; put each class in a subfolder")
    names = [path.parts[0] for path in paths]
    if classes is None and all(map(str.isdecimal, names)):
        return np.array(list(map(int, names)))
    listed = sorted(set(names)) if classes is None else map(str.strip, classes)
    numbers = {name: number for number, name in enumerate(listed)}
    for name in sorted(set(names) - numbers.keys()):
        hint = suggestion(name, numbers)
        raise Error(f"{folder.path}: the subfolder {name!r} is not among the classes{hint}")
    return np.array([numbers[name] for name in names])


def _labelled(data: Calibration, rows: Array, *, wraps: bool) -> Calibration:
    """`rows` has an entry for each sample, or for each example in their batches.

    An incomplete last batch was dropped, or if the data `wraps`, topped up from the start.
    """
    count = len(rows) if rows.ndim else 0
    if count == len(data):
        return replace(data, labels=list(map(np.asarray, rows)))
    sizes = list(map(batch_of, data))
    spare = count - sum(sizes)
    if not 0 <= (-spare if wraps else spare) < sizes[-1]:
        raise Error(f"there are {count} labels for {sum(sizes)} samples")
    filled = rows[np.arange(sum(sizes)) % count]
    return replace(data, labels=np.split(filled, np.cumsum(sizes)[:-1]))
