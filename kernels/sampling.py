"""Reading an image between its pixels, at coordinates that come from data."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from .arrays import I64, Array
from .resample import cubic, triangle

_FAR = 2.0**40
"""Beyond any image, and within what an index can hold."""


def sample(
    x: Array, coordinates: Sequence[Array], mode: str, padding: str, *, corners: bool = False
) -> Array:
    """`x[N, C, *spatial]` at one coordinate `[N, P]` per spatial axis gives `[N, C, P]`.

    Padding by reflection mirrors at the centres of the outer pixels if `corners`, else their edges.
    """
    batch, channels, *extents = x.shape
    pixels = x.reshape(batch, channels, prod(extents))
    axes = [
        [_padded(cells, weight, extent, padding, corners) for cells, weight in _taps(along, mode)]
        for along, extent in zip(coordinates, extents, strict=True)
    ]
    y = np.zeros((batch, channels, coordinates[0].shape[1]), x.dtype)
    for tap in product(*axes):
        cells, weights = zip(*tap, strict=True)
        places = np.asarray(np.ravel_multi_index(cells, extents))[:, None]
        weight = np.prod(weights, axis=0).astype(x.dtype)[:, None]
        y += np.where(weight == 0, 0, np.take_along_axis(pixels, places, 2) * weight)
    return y


def _taps(coordinates: Array, mode: str) -> list[tuple[Array, Array]]:
    """The cells around `coordinates`, each with its weight."""
    coordinates = np.clip(coordinates, -_FAR, _FAR)
    if mode == "nearest":
        return [(np.rint(coordinates).astype(I64), np.ones_like(coordinates))]
    weight, offsets = (triangle, range(2)) if mode == "linear" else (cubic, range(-1, 3))
    below = np.floor(coordinates)
    return [(below.astype(I64) + i, weight(coordinates - below - i)) for i in offsets]


def _padded(
    cells: Array, weight: Array, extent: int, padding: str, corners: bool
) -> tuple[Array, Array]:
    if padding == "reflection":
        period = max(2 * extent - 2, 1) if corners else 2 * extent
        cells = cells % period
        return np.where(cells < extent, cells, period - cells - (not corners)), weight
    inside = np.clip(cells, 0, extent - 1)
    return inside, weight if padding == "border" else weight * (inside == cells)
