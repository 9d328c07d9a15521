"""GREEDY mixed precision: which tensors gain the outputs most by having 16 bits."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import returned
from ..dialects.tensor_types import Tensor, Value, to_attribute
from ..kernels.arrays import F32, Array
from .grid import Grid
from .noise import decibels
from .placement import Group, Placement
from .probe import Probe, copy_of
from .progress import with_progress
from .qdq import after, building


class Simulation:
    """The model with rounded activations. Their grids are inputs, so it is compiled only once."""

    def __init__(
        self,
        function: FuncOp,
        placement: Placement,
        narrow: Mapping[Group, Grid],
        samples: Sequence[Sequence[Array]],
    ) -> None:
        copy, twins = copy_of(function)
        body, scalar = copy.body.block, to_attribute(Tensor(F32, ()))
        originals = {twin.owner: x.owner for x, twin in twins.items()}
        for group in narrow:
            step, low, high = (body.insert_arg(scalar, len(body.args)) for _ in range(3))
            for x in group:
                readers = [
                    use
                    for use in twins[x].uses
                    if placement.reads_rounded(originals.get(use.operation), x)
                ]
                with building(after(twins[x])):
                    steps = nn.Div(nn.Clip(twins[x], low, high).out, step).out
                    rounded = nn.Mul(nn.Round(steps).out, step).out
                for use in readers:
                    use.operation.operands[use.index] = rounded
        self._narrow, self._samples = narrow, samples
        self._probe = Probe(copy, returned(copy), runs=len(narrow) * len(samples))
        self._exact = self._outputs(narrow)

    def noise(self, wide: Collection[Group]) -> float:
        """Of the worst output, as a share of its signal, if all groups but `wide` are rounded."""
        pairs = zip(self._outputs(wide), self._exact, strict=True)
        return 10 ** (-min(decibels(got, exact) for got, exact in pairs) / 10)

    def sensitivities(self) -> dict[Group, float]:
        """The noise that each group causes when it alone is rounded."""
        groups = self._narrow.keys()
        return {
            group: self.noise(groups - {group})
            for group in with_progress(groups, len(groups), "ranking")
        }

    def _outputs(self, wide: Collection[Group]) -> list[tuple[Array, ...]]:
        settings = [
            np.asarray(number, F32)
            for group, grid in self._narrow.items()
            for number in (_fine(grid) if group in wide else (grid.scale, *grid.bounds))
        ]
        runs = [self._probe.run([*inputs, *settings]) for inputs in self._samples]
        return list(zip(*runs, strict=True))


def _fine(grid: Grid) -> tuple[float, float, float]:
    return grid.scale / 2**16, -np.inf, np.inf


def widening_order(
    sensitivities: Mapping[Group, float], placement: Placement, budget: float
) -> list[Group]:
    """The most noise per module first, for as long as the share `budget` of the modules lasts."""
    left = int(budget * len(integer_modules(placement)) + 1e-9)
    costs = {group: len(writers(group, placement)) for group in sensitivities}
    order: list[Group] = []
    for group in sorted(costs, key=lambda group: -sensitivities[group] / max(costs[group], 1)):
        if costs[group] <= left and budget:
            order.append(group)
            left -= costs[group]
    return order


def integer_modules(placement: Placement) -> list[Sequence[object]]:
    return [members for members in placement.modules if placement.is_integer(members[-1])]


def writers(group: Sequence[Value], placement: Placement) -> set[object]:
    return {x.owner for x in group if placement.is_integer(x.owner)}
