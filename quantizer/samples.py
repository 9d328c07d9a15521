"""The passes that run the model on data, and the samples that they can afford to hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from random import Random

import numpy as np
from xdsl.dialects.func import FuncOp

from ..kernels.arrays import Array
from ..rewrites.evaluate import every_tensor
from ..rewrites.pipeline import Pass
from .data import Calibration, open_calibration
from .integer_ops import computed_ops
from .probe import arguments

_TUNING_ELEMENTS = 3e8
"""Layers are fitted on as many samples as compute about this many values, within these bounds."""
_FEWEST_FITTED = 2
_MOST_FITTED = 256


@dataclass(frozen=True)
class DataPass(Pass):
    data: str | Calibration
    """A folder of images or an .npy or .npz file; or data that is open already."""

    def calibration(self, function: FuncOp) -> Calibration:
        return open_calibration(self.data, function) if isinstance(self.data, str) else self.data


@dataclass(frozen=True)
class Samples:
    """Arguments for the function: the first `fitted` to fit to, and the rest to measure on."""

    inputs: Sequence[Sequence[Array]]
    fitted: int

    @property
    def measured(self) -> slice:
        return slice(self.fitted if self.fitted < len(self.inputs) else 0, None)


def choose_samples(function: FuncOp, calibration: Calibration) -> Samples:
    """Evenly spaced, since data is often sorted by class. Some more are set aside to measure on."""
    computed = set(computed_ops(function))
    tensors = every_tensor(function, arguments(function, next(iter(calibration))))
    elements = sum(prod(getattr(array, "shape", ())) for y, array in tensors if y.owner in computed)
    affordable = int(np.clip(_TUNING_ELEMENTS / max(elements, 1), _FEWEST_FITTED, _MOST_FITTED))
    fitted = min(affordable, len(calibration))
    total = min(fitted + max(fitted // 4, 2), len(calibration))
    places = np.linspace(0, len(calibration) - 1, total).round()
    chosen = [arguments(function, feeds) for i, feeds in enumerate(calibration) if i in places]
    Random(0).shuffle(chosen)
    return Samples(chosen, fitted)
