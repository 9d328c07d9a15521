"""Reshapes and transposes cost nothing until an operator needs its operand in another order.

So an image stays channels-last from one convolution to the next, whatever lies between them.
"""

from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ....kernels.arrays import Array, Ints
from .subgraph import Subgraph, Tensor

_USUAL_RANK = 4
"""Kernels and NPUs differ in what they take beyond it."""


class _Run(NamedTuple):
    extent: int
    stride: int


@dataclass(frozen=True)
class View:
    """The elements of a value, somewhere in a tensor."""

    tensor: Tensor
    shape: Ints
    runs: tuple[_Run, ...]
    """Nested loops over the tensor that meet the elements in row-major order."""
    given_order: Ints | None = None

    @classmethod
    def of(cls, tensor: Tensor, shape: Ints, order: Ints | None = None) -> Self:
        """`tensor` holds the value with its axes in `order`."""
        order = tuple(range(len(shape))) if order is None else order
        strides = {axis: prod(shape[a] for a in order[i + 1 :]) for i, axis in enumerate(order)}
        runs = (_Run(extent, strides[axis]) for axis, extent in enumerate(shape))
        return cls(tensor, shape, _merged(runs), order)

    def reshaped(self, shape: Ints) -> Self:
        return self if shape == self.shape else replace(self, shape=shape, given_order=None)

    def transposed(self, perm: Ints) -> Self | None:
        """None if an axis starts within a run, as after some reshapes of a transpose."""
        if (axes := self._runs_by_axis()) is None:
            return None
        runs = _merged(run for axis in perm for run in axes[axis])
        order = self.given_order and tuple(map(perm.index, self.given_order))
        return type(self)(self.tensor, tuple(self.shape[axis] for axis in perm), runs, order)

    @property
    def order(self) -> Ints:
        """That of the axes in the tensor. Where there is none, the value's own."""
        axes = self._runs_by_axis()
        if self.given_order or axes is None or any(len(runs) > 1 for runs in axes):
            return self.given_order or tuple(range(len(self.shape)))
        strides = [np.inf]
        for runs in axes:  # An axis of one cell follows the one before it.
            strides.append(runs[0].stride if runs else strides[-1])
        return tuple(sorted(range(len(axes)), key=lambda axis: -strides[axis + 1]))

    def unmerged(self, whole: Container[int]) -> tuple[Self, list[int]]:
        """With an axis for each run, but for the `whole` axes; and where each old axis starts."""
        axes = self._runs_by_axis() or [[] for _ in self.shape]
        parts = [
            [run.extent for run in runs] if runs and axis not in whole else [self.shape[axis]]
            for axis, runs in enumerate(axes)
        ]
        starts = list(accumulate(map(len, parts), initial=0))
        return self.reshaped(tuple(extent for part in parts for extent in part)), starts

    def positions(self) -> Array:
        """Where in the tensor each element is."""
        steps = np.ix_(*(np.arange(extent) * stride for extent, stride in self.runs))
        return sum(steps, np.zeros((), int)).reshape(self.shape)

    def laid_out(self, graph: Subgraph, order: Ints, shape: Ints) -> Tensor:
        """A tensor of `shape` that holds the value with its axes in `order`."""
        view = self.transposed(order)
        if view is None:
            plain = View.of(self._gathered(graph, self.shape), self.shape)
            return plain.laid_out(graph, order, shape)
        return view._gathered(graph, shape)

    def _gathered(self, graph: Subgraph, shape: Ints) -> Tensor:
        if len(self.runs) < 2:
            return graph.reshaped(self.tensor, shape)
        source = sorted(self.runs, key=lambda run: -run.stride)
        x, perm = self.tensor, _perm_of(self.tensor.shape, self.reshaped(shape)._runs_by_axis())
        if perm is None:
            x = graph.reshaped(x, [run.extent for run in source])
            perm = [source.index(run) for run in self.runs]
        moved = [x.shape[axis] for axis in perm]
        version = 4 if len(perm) > _USUAL_RANK else 1
        y = graph.emit("TRANSPOSE", [x, graph.ints(perm)], moved, version=version)
        return graph.reshaped(y, shape)

    def _runs_by_axis(self) -> list[list[_Run]] | None:
        left, axes = list(self.runs), list[list[_Run]]()
        for extent in self.shape:
            axes.append([])
            while extent > 1:
                cells, stride = left.pop(0)
                if cells > extent and cells % extent == 0:
                    left.insert(0, _Run(cells // extent, stride))
                    cells, stride = extent, stride * cells // extent
                if extent % cells:
                    return None
                axes[-1].append(_Run(cells, stride))
                extent //= cells
        return axes


def _merged(runs: Iterable[_Run]) -> tuple[_Run, ...]:
    merged: list[_Run] = []
    for run in runs:
        if merged and merged[-1].stride == run.extent * run.stride:
            merged[-1] = _Run(merged[-1].extent * run.extent, run.stride)
        elif run.extent > 1:
            merged.append(run)
    return tuple(run for run in merged if run.extent > 1)


def _perm_of(shape: Ints, axes: Sequence[Sequence[_Run]] | None) -> list[int] | None:
    """The transpose that gives these `axes` from a tensor of `shape`, with no reshape around it."""
    if axes is None or not len(axes) == len(shape) <= _USUAL_RANK:
        return None
    own = [_merged([_Run(extent, prod(shape[i + 1 :]))]) for i, extent in enumerate(shape)]
    if sorted(own) != sorted(map(tuple, axes)):
        return None
    places = {runs: iter([i for i, other in enumerate(own) if other == runs]) for runs in own}
    return [next(places[tuple(runs)]) for runs in axes]


@dataclass(frozen=True)
class Frame:
    """How an operator sees the axes of its values: which of them make up each of its own."""

    groups: tuple[Ints, ...]

    @classmethod
    def of(cls, order: Ints, kinds: Sequence[Hashable], least_rank: int = 1) -> Self:
        """With too many axes, neighbours of one kind merge. The kind None goes with any."""
        frame = cls(tuple((axis,) for axis in order))
        return (frame.merged(kinds) if len(order) > _USUAL_RANK else frame).padded(least_rank)

    @classmethod
    def around(cls, view: View, kinds: Sequence[Hashable]) -> Self:
        """The one in which `view` need not move, nor its tensor lose leading ones."""
        frame = cls.of(view.order, kinds)
        padded = frame.padded(len(view.tensor.shape))
        fits = len(padded.groups) <= _USUAL_RANK and padded.shape(view.shape) == view.tensor.shape
        return padded if fits else frame

    def merged(self, kinds: Sequence[Hashable]) -> Self:
        last = next((kinds[axis] for axis in self.order if kinds[axis] is not None), None)
        labels = {
            axis: (last := last if kinds[axis] is None else kinds[axis]) for axis in self.order
        }
        return type(self)(tuple(tuple(axes) for _, axes in groupby(self.order, labels.get)))

    def padded(self, rank: int) -> Self:
        return type(self)(((),) * (rank - len(self.groups)) + self.groups)

    @property
    def order(self) -> Ints:
        return tuple(axis for group in self.groups for axis in group)

    def shape(self, dims: Ints) -> Ints:
        return tuple(prod(dims[axis] for axis in group) for group in self.groups)

    def position(self, axis: int) -> int:
        return next(i for i, group in enumerate(self.groups) if axis in group)
