"""The passes that run the model on data, and the samples that they can afford to hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects.tensor_types import Value
from ..kernels.arrays import Array
from ..rewrites.evaluate import every_tensor
from ..rewrites.pipeline import Pass
from .data import Calibration, Feeds, open_calibration
from .integer_ops import computed_ops
from .probe import Probe, arguments

_TUNING_ELEMENTS = 3e8
"""Layers are fitted on as many samples as compute about this many values, within these bounds."""
_FEWEST_FITTED = 2
_MOST_FITTED = 256
_FEWEST_TO_SPLIT = 4
_HOLD_OUT_ONE_IN = 8
_MOST_HELD_OUT = 256


@dataclass(frozen=True)
class DataPass(Pass):
    data: str | Calibration
    """A folder of images or an .npy or .npz file; or data that is open already."""

    def calibration(self, function: FuncOp) -> Calibration:
        return opened(self.data, function)


def opened(data: str | Calibration, function: FuncOp) -> Calibration:
    return open_calibration(data, function) if isinstance(data, str) else data


@dataclass(frozen=True)
class Samples:
    """Arguments for the function: the first `fitted` to fit to, and the rest to measure on."""

    inputs: Sequence[Sequence[Array]]
    fitted: int
    places: Sequence[int]
    """Where each is in the calibration data."""

    @property
    def held_out(self) -> bool:
        return self.fitted < len(self.inputs)

    @property
    def measured(self) -> slice:
        return slice(self.fitted if self.held_out else 0, None)


class Split(NamedTuple):
    """Places in the calibration data, in an order that depends only on what the samples hold."""

    fitting: list[int]
    held_out: list[int]
    """Nothing is fitted to these, not even a range, so they stand for unseen inputs."""


def split_samples(calibration: Calibration) -> Split:
    """Ordering by digest shuffles data that is sorted by class, and keeps copies on one side."""
    digests = [_digest(feeds) for feeds in calibration]
    distinct = sorted(set(digests))
    can_spare = len(digests) >= _FEWEST_TO_SPLIT and len(distinct) > 1
    count = min(max(len(distinct) // _HOLD_OUT_ONE_IN, 1), _MOST_HELD_OUT) if can_spare else 0
    spared = distinct[:count]
    places = sorted(range(len(digests)), key=digests.__getitem__)
    return Split(
        fitting=[place for place in places if digests[place] not in spared],
        held_out=[digests.index(digest) for digest in spared],
    )


def choose_samples(function: FuncOp, calibration: Calibration, effort: float = 1) -> Samples:
    """As many from each side of the split as can be held with all their live tensors."""
    split = split_samples(calibration)
    (first,) = arguments_at(function, calibration, split.fitting[:1])
    computed = set(computed_ops(function))
    tensors = every_tensor(function, first)
    elements = sum(prod(getattr(array, "shape", ())) for y, array in tensors if y.owner in computed)
    allowed = effort * _TUNING_ELEMENTS
    affordable = int(np.clip(allowed / max(elements, 1), _FEWEST_FITTED, _MOST_FITTED))
    fitted = split.fitting[:affordable]
    places = fitted + split.held_out[: max(affordable // 4, 2)]
    return Samples(arguments_at(function, calibration, places), len(fitted), places)


def fitting_tensors(
    function: FuncOp, values: Sequence[Value], calibration: Calibration, label: str
) -> Iterator[tuple[Value, Array]]:
    """Each of `values` on each sample that is not held out, with a progress bar."""
    if not values:
        return
    fitting = set(split_samples(calibration).fitting)
    probe = Probe(function, values, len(fitting))
    for place, feeds in enumerate(calibration.progress(label)):
        if place in fitting:
            yield from zip(values, probe.run(arguments(function, feeds)), strict=True)


def arguments_at(
    function: FuncOp, calibration: Calibration, places: Sequence[int]
) -> list[list[Array]]:
    needed = calibration.first(max(places, default=-1) + 1)
    found = {place: feeds for place, feeds in enumerate(needed) if place in places}
    return [arguments(function, found[place]) for place in places]


def _digest(feeds: Feeds) -> bytes:
    digest = sha256()
    for _, array in sorted(feeds.items()):
        digest.update(repr(array.shape).encode())
        digest.update(repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes())
    return digest.digest()
