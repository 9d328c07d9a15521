"""GREEDY mixed precision: which tensors gain the outputs most by having 16 bits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import Rewriter

from ..dialects import nn
from ..dialects.function import main_function, returned
from ..dialects.tensor_types import Tensor, Value, to_attribute
from ..errors import Error
from ..kernels.arrays import F32, I8, Array
from ..progress import with_progress
from .calibrate import RANGES, choice, widen
from .equalize import undo_equalization
from .grid import Grid, grids_of
from .integer_ops import Group, in_integers, integer_modules, scale_groups
from .noise import decibels
from .observe import observations
from .probe import Probe, copy_of
from .qdq import round_values
from .report import SENSITIVE, worst_output
from .tuning import FitLayers


@dataclass(frozen=True)
class WidenSensitive(FitLayers):
    """Give the costliest tensors 16 bits and fit again, until `goal_db` or the end of `budget`."""

    name = "widen-sensitive"

    ranges: str = "auto"
    goal_db: float | int = 30.0
    budget: float | int = 0.2

    def run(self, module: ModuleOp) -> None:
        check_goal(self.goal_db, self.budget)
        ranges = choice("ranges", self.ranges, RANGES)
        function = main_function(module)
        if worst_output(function) >= self.goal_db:
            return
        tuner = self.tuner(function)
        seen = observations(function)
        grids = grids_of(function)
        narrow = {g: grids[g[0]] for g in scale_groups(function) if grids[g[0]].code_type == I8}
        inputs = tuner.samples.inputs
        simulation = Simulation(function, narrow, inputs[: max(len(inputs) // 2, 1)])
        allowed = int(self.budget * len(integer_modules(function)) + 1e-9)
        order = _widening_order(simulation.sensitivities(), allowed) if self.budget else []
        best = function.clone()
        count = 0
        while (shortfall := self.goal_db - worst_output(function)) > 0 and count < len(order):
            # The simulation is quick but has float weights, so it only says when to try for real.
            enough = simulation.noise(order[:count]) * 10 ** (-shortfall / 10)
            counts = range(count + 1, len(order))
            count = next((n for n in counts if simulation.noise(order[:n]) <= enough), len(order))
            for group in order[:count]:
                widen(group, seen, ranges, SENSITIVE)
            # With codes to spare, it only makes a Relu6 saturate earlier. No range grows by this.
            undo_equalization(function, within={x for group in order[:count] for x in group})
            tuner.sweep()
            if worst_output(function) > worst_output(best):
                best = function.clone()
        Rewriter.replace_op(function, best)


def check_goal(goal_db: object, budget: float) -> None:
    if not _is_number(goal_db):
        raise Error(f"goal_db must be a number of decibels, not {goal_db!r}")
    if not _is_number(budget) or not 0 <= budget <= 1:
        raise Error(f"budget must be a share of the modules from 0 to 1, not {budget!r}")


def _is_number(given: object) -> bool:
    return not isinstance(given, bool) and isinstance(given, Real) and isfinite(given)


class Simulation:
    """The model with rounded activations. Their grids are inputs, so it is compiled only once."""

    def __init__(
        self, function: FuncOp, narrow: Mapping[Group, Grid], samples: Sequence[Sequence[Array]]
    ) -> None:
        copy, twins = copy_of(function)
        copy.arg_attrs = None
        body = copy.body.block
        scalar = to_attribute(Tensor(F32, ()))
        settings: dict[Value, list[Value]] = {}
        for group in narrow:
            arguments: list[Value] = [body.insert_arg(scalar, len(body.args)) for _ in range(3)]
            settings |= {twins[x]: arguments for x in group}
        round_values(settings, lambda x: _rounded(x, *settings[x]))
        self._narrow = narrow
        self._samples = samples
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


def _rounded(x: Value, step: Value, low: Value, high: Value) -> Value:
    steps = nn.Div(nn.Clip(x, low, high).out, step).out
    return nn.Mul(nn.Round(steps).out, step).out


def _fine(grid: Grid) -> tuple[float, float, float]:
    return grid.scale / 2**16, -np.inf, np.inf


def _widening_order(sensitivities: Mapping[Group, float], modules: int) -> list[Group]:
    """The most noise per module first, for as long as that many `modules` last."""
    costs = {g: len({x.owner for x in g if in_integers(x.owner)}) for g in sensitivities}
    order: list[Group] = []
    for group in sorted(costs, key=lambda group: -sensitivities[group] / max(costs[group], 1)):
        if costs[group] <= modules:
            order.append(group)
            modules -= costs[group]
    return order
