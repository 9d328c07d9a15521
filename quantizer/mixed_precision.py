"""GREEDY mixed precision: which tensors gain the outputs most by having 16 bits."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from ..dialects import nn
from ..dialects.function import main_function, output_names, returned
from ..dialects.modules import members_of
from ..dialects.quant.grid import Grid
from ..dialects.quant.notes import BIAS, WEIGHTS, erase_notes
from ..dialects.tensor_types import Tensor, Value, to_attribute
from ..errors import Error
from ..kernels.arrays import F32, I8, Array
from ..progress import with_progress
from ..targets.target import Target
from .calibrate import RANGES, choice, widen
from .equalize import undo_equalization
from .float_ops import integer_target
from .goal import Goal, Shortfall, check_budget
from .grid import grids_of
from .integer_ops import Group, in_integers, integer_modules, scale_groups
from .labels import open_labelled
from .metrics import Metric, Scorer
from .observe import observations
from .output_errors import measured_errors, part_decibels, worst_part
from .placement import npu_use
from .probe import Probe, copy_of
from .qdq import round_values
from .ranges import Histogram
from .report import SENSITIVE
from .tuning import FitLayers

_log = logging.getLogger("npuc")


@dataclass(frozen=True)
class WidenSensitive(FitLayers):
    """Give the costliest tensors 16 bits and fit again, until the goal or the end of `budget`."""

    name = "widen-sensitive"

    ranges: str = "auto"
    goal_db: float | int | None = None
    budget: float | int = 0.2
    metric: str | Scorer | None = None
    max_drop: float | int | None = None

    def run(self, module: ModuleOp) -> None:
        check_budget(self.budget)
        goal = Goal.of(self.goal_db, self.max_drop)
        ranges = choice("ranges", self.ranges, RANGES)
        function = main_function(module)
        scorer = self._scorer(function)

        def remaining() -> Shortfall:
            return goal.shortfall(function, scorer.scores(function) if scorer else [])

        shortfall = remaining()
        if shortfall.is_none or not self.budget:
            return
        tuner = self.tuner(function)
        seen = observations(function)
        grids = grids_of(function)
        narrow = {g: grids[g[0]] for g in scale_groups(function) if grids[g[0]].code_type == I8}
        inputs = tuner.samples.inputs
        simulation = Simulation(function, narrow, inputs[: max(len(inputs) // 2, 1)])
        guard = _NpuGuard(function, integer_target(module), inputs[0], seen, ranges)
        allowed = int(self.budget * len(integer_modules(function)) + 1e-9)
        search = _Search(simulation, guard, allowed)
        best = function.clone()
        best_rank = shortfall, -worst_part(function)
        while not shortfall.is_none:
            # The simulation is quick but has float weights, so it only says when to try for real.
            if not search.widen_until(simulation.noise(search.wide) * shortfall.noise_to_keep):
                break
            # With codes to spare, it only makes a Relu6 saturate earlier. No range grows by this.
            undo_equalization(function, within={x for group in search.wide for x in group})
            tuner.sweep()
            shortfall = remaining()
            rank = shortfall, -worst_part(function)
            if rank < best_rank and guard.allows(function):
                best = function.clone()
                best_rank = rank
        if guard.has_refused and not best_rank[0].is_none:
            _log.warning("the goal is not met; some tensors keep 8 bits so as to stay on the NPU")
        Rewriter.replace_op(function, best)

    def _scorer(self, function: FuncOp) -> Scorer | None:
        if (self.metric is None) != (self.max_drop is None):
            raise Error("a metric is a goal only with a max_drop; give both or neither")
        if not isinstance(self.metric, str):
            return self.metric
        original = function.clone()
        undo_equalization(original)
        return Scorer(original, open_labelled(self.data, function), Metric.of(self.metric))


class _Search:
    """Which groups are wide so far, and which are still to be tried."""

    def __init__(self, simulation: "Simulation", guard: "_NpuGuard", modules: int) -> None:
        self.wide: list[Group] = []
        self._simulation = simulation
        self._guard = guard
        self._modules = modules
        self._untried = simulation.sensitivities()

    def widen_until(self, noise: float) -> bool:
        """Widen groups until the simulation has only that `noise`. Returns whether it found any."""
        count = len(self.wide)
        while order := _widening_order(self._untried, self._modules - sum(map(_cost, self.wide))):
            starts = (order[:n] for n in range(1, len(order)))
            enough = (s for s in starts if self._simulation.noise(self.wide + s) <= noise)
            wanted = next(enough, order)
            for group in wanted:
                del self._untried[group]
            granted = self._guard.widen_harmless(wanted)
            self.wide += granted
            if granted == wanted:
                break
        return len(self.wide) > count


class _NpuGuard:
    """Lets a tensor have 16 bits only if that takes no op off the NPU and splits no region."""

    def __init__(
        self,
        function: FuncOp,
        target: Target,
        sample: Sequence[Array],
        seen: Mapping[Value, Histogram],
        ranges: str,
    ) -> None:
        self._function = function
        self._target = target
        self._sample = sample
        self._seen = seen
        self._ranges = ranges
        self._before = npu_use(function, target, sample)
        self._refused: set[_Surroundings] = set()

    @property
    def has_refused(self) -> bool:
        return bool(self._refused)

    def allows(self, function: FuncOp) -> bool:
        return not npu_use(function, self._target, self._sample).is_worse_than(self._before)

    def widen_harmless(self, groups: Sequence[Group]) -> list[Group]:
        """Widen those that may be, and return them.

        A trial lowers the whole model. So they are tried together and then by halves, and one that
        lies between the same kinds of ops as a refused one is not tried.
        """
        groups = [group for group in groups if _surroundings(group) not in self._refused]
        if not groups:
            return []
        if self.allows(self._trial(groups)):
            for group in groups:
                widen(group, self._seen, self._ranges, SENSITIVE)
            return groups
        if len(groups) == 1:
            self._refused.add(_surroundings(groups[0]))
            return []
        half = len(groups) // 2
        return self.widen_harmless(groups[:half]) + self.widen_harmless(groups[half:])

    def _trial(self, groups: Sequence[Group]) -> FuncOp:
        copy, twins = copy_of(self._function)
        erase_notes(copy, WEIGHTS, BIAS)  # They were fitted to the narrow ranges.
        for group in groups:
            seen = {twins[x]: self._seen[x] for x in group}
            widen(tuple(seen), seen, self._ranges, SENSITIVE)
        return copy


_Surroundings: TypeAlias = tuple[frozenset[str], frozenset[str]]


def _surroundings(group: Group) -> _Surroundings:
    """The kinds of the modules that write it, and of those that read it."""

    def kinds(ops: Iterable[object]) -> frozenset[str]:
        modules = (members_of(op) for op in ops if isinstance(op, Operation))
        return frozenset(" ".join(op.name for op in members) for members in modules)

    return kinds(x.owner for x in group), kinds(use.operation for x in group for use in x.uses)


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
        names = output_names(function)
        errors = measured_errors(function).errors
        self._parts = [(names.index(error.output), error.part) for error in errors]
        self._narrow = narrow
        self._samples = samples
        self._probe = Probe(copy, returned(copy), runs=len(narrow) * len(samples))
        self._exact = self._outputs(narrow)

    def noise(self, wide: Collection[Group]) -> float:
        """Of the worst part, as a share of its signal, if all groups but `wide` are rounded."""
        got = self._outputs(wide)
        errors = (part_decibels(part, got[i], self._exact[i]) for i, part in self._parts)
        return 10 ** (-min(errors) / 10)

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


def _cost(group: Group) -> int:
    """How many modules write it."""
    return len({x.owner for x in group if in_integers(x.owner)})


def _widening_order(sensitivities: Mapping[Group, float], modules: int) -> list[Group]:
    """The most noise per module first, for as long as that many `modules` last."""
    costs = {group: _cost(group) for group in sensitivities}
    order: list[Group] = []
    for group in sorted(costs, key=lambda group: -sensitivities[group] / max(costs[group], 1)):
        if costs[group] <= modules:
            order.append(group)
            modules -= costs[group]
    return order
