"""Calibration data from any source, as checked feeds that can be read many times over."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeAlias, cast

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names
from ..dialects.tensor_types import UNKNOWN, Tensor, type_of
from ..errors import Error, blaming
from ..formats.stacked_arrays import UNNAMED, StoredArray, stored_arrays
from ..kernels.arrays import BOOL, Array, DType, is_float, is_integer
from ..progress import with_progress
from ..yaml_reader import suggestion
from .images import ImageFolder

Feeds: TypeAlias = dict[str, Array]
CalibrationSource: TypeAlias = "str | PathLike[str] | ImageFolder | Iterable[Mapping[str, Array]]"
_Reader: TypeAlias = Callable[[], Iterator[Feeds]]

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class Calibration:
    """Feeds that suit a model. Each iteration reads them anew, one at a time."""

    read: _Reader
    count: int
    labels: Sequence[Array] = ()
    """Those of each sample, if a metric asked for them."""

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Feeds]:
        return islice(self.read(), self.count)

    def first(self, count: int) -> Calibration:
        return Calibration(self.read, min(count, self.count), self.labels[:count])

    def progress(self, label: str) -> Iterator[Feeds]:
        """The feeds, with a progress bar on stderr."""
        return with_progress(self, self.count, label)


def open_calibration(
    source: CalibrationSource,
    inputs: FuncOp | Mapping[str, Tensor],
    *,
    optional: Collection[str] = (),
    besides: Collection[str] = (),
) -> Calibration:
    """Check all of `source` against the `inputs` of a model, of which `optional` need no data.

    `source` is a folder of images, an .npy or .npz file with samples along the first axis, or an
    iterable of feeds. A function brings its own optional inputs. `besides` names the arrays of
    a file that are there for another purpose.
    """
    if isinstance(inputs, FuncOp):
        optional = input_defaults(inputs)
        inputs = dict(zip(input_names(inputs), map(type_of, inputs.args), strict=True))
    model = _Inputs(inputs, [name for name in inputs if name not in optional])
    if isinstance(source, str | PathLike):
        path = Path(source)
        source = ImageFolder(path) if path.is_dir() else path
    if isinstance(source, Path):
        arrays = stored_arrays(source)
        arrays = {name: x for name, x in arrays.items() if name in inputs or name not in besides}
        with blaming(str(source)):
            return _counted(_from_arrays(arrays, model))
    if isinstance(source, ImageFolder):
        with blaming(str(source.path)):
            return _counted(_from_images(source, model))
    with blaming("calibration"):
        return _counted(_from_feeds(source, model))


def spilled(samples: Iterable[Feeds]) -> Calibration:
    """Feeds that need no checking, and that can be computed only once."""
    spill = _Spill(samples)
    return Calibration(spill.read, len(spill))


def _counted(read: _Reader) -> Calibration:
    """Reading everything once finds a bad sample before any work is spent on the others."""
    if (count := sum(1 for _ in read())) == 0:
        raise Error("the data is empty: there are no samples")
    return Calibration(read, count)


@dataclass(frozen=True)
class _Inputs:
    types: Mapping[str, Tensor]
    required: Sequence[str]

    def only(self, what: str) -> str:
        if len(self.required) != 1:
            raise Error(
                f"{what} can feed one input, but the model has {list(self.required)}; "
                "use an .npz file with an array for each"
            )
        return self.required[0]

    def check_names(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.types:
                raise Error(f"the model has no input {name!r}{suggestion(str(name), self.types)}")
        for name in self.required:
            if name not in names:
                raise Error(f"there is no data for input {name!r} ({self.types[name]})")

    def checked(self, samples: Iterable[object]) -> Iterator[Feeds]:
        for number, sample in enumerate(samples):
            with blaming(f"sample {number}"):
                feeds = self._feeds(sample)
            yield feeds

    def _feeds(self, sample: object) -> Feeds:
        if not isinstance(sample, Mapping):
            raise Error(f"a feed maps input names to arrays; got a {type(sample).__name__}")
        given = cast(Mapping[str, object], sample)
        self.check_names(given)
        feeds: Feeds = {}
        for name in filter(given.__contains__, self.types):
            with blaming(f"input {name!r}"):
                feeds[name] = _conformed(given[name], self.types[name])
        return feeds


def _conformed(value: object, declared: Tensor) -> Array:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"this is not an array: {error}") from None
    if not declared.compatible(Tensor(declared.dtype, array.shape)):
        if not declared.compatible(Tensor(declared.dtype, (1, *array.shape))):
            raise Error(f"the model takes {declared}, not the shape {list(array.shape)}")
        array = array[np.newaxis]
    if is_float(array.dtype) and not np.isfinite(array).all():
        raise Error(f"it holds {'NaN' if np.isnan(array).any() else 'infinity'}")
    return _converted(array, array.dtype if declared.dtype == UNKNOWN else declared.dtype)


def _converted(array: Array, dtype: DType) -> Array:
    if array.dtype == dtype:
        return np.asarray(array, order="C")
    whole = all(is_integer(kind) or kind == BOOL for kind in (array.dtype, dtype))
    if not whole and not (is_float(array.dtype) and is_float(dtype)):
        # Integers for a float input are nearly always pixels that have yet to be scaled.
        raise Error(
            f"the model takes {dtype.name}, not {array.dtype.name}; "
            "convert the data, and scale it as the model expects"
        )
    with np.errstate(over="ignore"):
        converted = array.astype(dtype, order="C")
    if not (np.equal(converted, array) if whole else np.isfinite(converted)).all():
        raise Error(f"it holds values that do not fit in {dtype.name}")
    return converted


def _from_images(folder: ImageFolder, model: _Inputs) -> _Reader:
    name, files = model.only("images"), folder.files()
    return lambda: model.checked({name: x} for x in folder.batches(files, model.types[name]))


def _from_arrays(arrays: dict[str, StoredArray], model: _Inputs) -> _Reader:
    if not arrays:
        raise Error("the data is empty: there are no arrays")
    if list(arrays) == [UNNAMED] and UNNAMED not in model.types:
        arrays = {model.only("an array without a name"): arrays[UNNAMED]}
    if all(name in arrays for name in model.required):
        for name in [name for name in arrays if name not in model.types]:
            _log.warning("ignoring the array %r: the model has no such input", name)
            del arrays[name]
    model.check_names(arrays)
    rows = {name: _rows_per_sample(name, x, model.types[name]) for name, x in arrays.items()}
    counts = {name: x.shape[0] // (rows[name] or 1) for name, x in arrays.items()}
    if len(set(counts.values())) > 1:
        raise Error(f"the arrays differ in their number of samples: {counts}")

    def samples(name: str) -> Iterator[Array]:
        slices = arrays[name].slices(rows[name] or 1)
        return slices if rows[name] else (sample[0] for sample in slices)

    return lambda: model.checked(
        dict(zip(arrays, sample, strict=True)) for sample in zip(*map(samples, arrays), strict=True)
    )


def _rows_per_sample(name: str, array: StoredArray, declared: Tensor) -> int | None:
    """How many rows make a batch; None where each row is a whole value of the input."""
    if array.shape[:1] == (0,):
        raise Error(f"the data is empty: input {name!r} has no samples")
    batch = next((dim for dim in (declared.shape or ())[:1] if isinstance(dim, int)), 1) or 1
    if array.shape and declared.compatible(Tensor(declared.dtype, (batch, *array.shape[1:]))):
        if array.shape[0] < batch:
            raise Error(f"input {name!r} is {declared}, but there are only {array.shape[0]} rows")
        if spare := array.shape[0] % batch:
            _log.warning("ignoring the last %d rows of %r: they fill no batch", spare, name)
        return batch
    if array.shape and declared.compatible(Tensor(declared.dtype, array.shape[1:])):
        return None
    raise Error(
        f"input {name!r} is {declared}, but the data has the shape {list(array.shape)}; "
        "samples go along the first axis"
    )


def _from_feeds(source: object, model: _Inputs) -> _Reader:
    if isinstance(source, Mapping | np.ndarray) or not isinstance(source, Iterable):
        raise Error(
            "expected a folder of images, an .npy or .npz file, or an iterable of feeds such as "
            f"[{{name: array}}, ...]; got {type(cast(object, source)).__name__}"
        )
    samples = cast(Iterable[object], source)
    if isinstance(source, Sequence | Calibration):
        return lambda: model.checked(samples)
    return _Spill(model.checked(samples)).read  # Anything else may not give the same feeds twice.


class _Spill:
    """Feeds kept in a temporary file, which goes when they are no longer needed."""

    def __init__(self, samples: Iterable[Feeds]) -> None:
        self._index: list[dict[str, tuple[int, DType, tuple[int, ...]]]] = []
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for feeds in samples:
            self._index.append({n: (self._store(x), x.dtype, x.shape) for n, x in feeds.items()})

    def __len__(self) -> int:
        return len(self._index)

    def read(self) -> Iterator[Feeds]:
        for places in self._index:
            yield {name: self._load(*place) for name, place in places.items()}

    def _store(self, array: Array) -> int:
        offset = self._file.tell()
        try:
            self._file.write(array.tobytes())
            self._file.flush()
        except OSError as error:
            raise Error(f"cannot keep the samples in a temporary file: {error}") from error
        return offset

    def _load(self, offset: int, dtype: DType, shape: tuple[int, ...]) -> Array:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(prod(shape) * dtype.itemsize), dtype).reshape(shape)
