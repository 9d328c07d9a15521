"""From a float function and calibration data to the same function in QDQ form."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import prod
from random import Random

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import nn
from ..dialects.function import output_names, returned
from ..dialects.modules import module_holds
from ..dialects.tensor_types import Value, dtype
from ..errors import Error
from ..kernels.arrays import I8, I16, Array, DType, is_float
from ..rewrites.evaluate import evaluate, evaluate_function
from ..targets.target import Target
from .data import Calibration
from .equalize import Equalization, plan_equalization
from .grid import Grid
from .mixed_precision import Simulation, integer_modules, widening_order, writers
from .noise import decibels
from .placement import (
    Group,
    Placement,
    data_operands,
    mark_biased_products,
    place,
    stored_results,
)
from .probe import Probe, arguments, computed_ops
from .qdq import write_qdq
from .ranges import RANGE_METHODS, Histogram, cautious_least_squares, has_outliers, min_max
from .report import QuantizationReport, layer_report
from .tuning import Samples, Tuned, Tuner

ACTIVATION_TYPES: dict[str, DType] = {"W8-A8": I8, "W8-A16": I16}

_TUNING_ELEMENTS = 3e8
"""Layers are fitted on as many samples as compute about this many values, within these bounds."""
_FEWEST_FITTED, _MOST_FITTED = 2, 256


@dataclass(frozen=True)
class Settings:
    """`npuc.quantize` says what each means."""

    scheme: str
    target: Target
    keep_float: Collection[str]
    ranges: str
    equalize: bool
    correct_bias: bool
    compensate_rounding: bool
    greedy: bool
    goal_db: float
    budget: float


def quantize_function(
    function: FuncOp, calibration: Calibration, settings: Settings
) -> tuple[QuantizationReport, int]:
    """Rewrite `function`. Also returns how many sets of channels were equalized."""
    mark_biased_products(function)
    samples = _tuning_samples(function, calibration)
    measured = [evaluate_function(function, one) for one in samples.inputs[samples.measured]]
    equalization = Equalization(function)
    if settings.equalize and ACTIVATION_TYPES[settings.scheme] == I8:
        fitted = samples.inputs[: samples.fitted]
        equalization = plan_equalization(function, fitted, settings.keep_float)
        equalization.apply()
    seen = _observe(function, calibration)
    placement = place(function, settings.target, seen, settings.keep_float)
    if not placement.groups:
        reasons = "; ".join(list(dict.fromkeys(placement.left_float.values()))[:3])
        raise Error(f"nothing in the model can be quantized: {reasons or 'it has no ops'}")
    float_outputs = list(zip(*measured, strict=True))
    job = _Job(function, settings, placement, equalization, seen, samples, float_outputs)
    result = job.attempt(wide=())
    if settings.greedy and result.worst < settings.goal_db:
        result = job.widen(result)
        equalization.apply(wide=set(chain(*result.wide)))  # The best may not be the last attempt.
    report = job.report(result, len(calibration))
    write_qdq(function, placement, result.grids, result.tuned.layers)
    return report, len(equalization.applied)


def _tuning_samples(function: FuncOp, calibration: Calibration) -> Samples:
    """Evenly spaced, since data is often sorted by class. Some more are set aside to measure on."""
    first = dict[Value, Array](
        zip(function.args, arguments(function, next(iter(calibration))), strict=True)
    )
    tensors = evaluate([y for op in computed_ops(function) for y in op.results], first)
    elements = sum(prod(getattr(y, "shape", ())) for y in tensors)
    affordable = int(np.clip(_TUNING_ELEMENTS / max(elements, 1), _FEWEST_FITTED, _MOST_FITTED))
    fitted = min(affordable, len(calibration))
    total = min(fitted + max(fitted // 4, 2), len(calibration))
    places = np.linspace(0, len(calibration) - 1, total).round()
    chosen = [arguments(function, feeds) for i, feeds in enumerate(calibration) if i in places]
    Random(0).shuffle(chosen)
    return Samples(chosen, fitted)


def _observe(function: FuncOp, calibration: Calibration) -> dict[Value, Histogram]:
    ops = computed_ops(function)
    seen = {x: Histogram() for op in ops for x in (*data_operands(op), *stored_results(op))}
    varying: list[Value] = []
    for x, histogram in seen.items():
        if (known := nn.constant_value(x)) is None:
            varying.append(x)
        else:
            histogram.add(known)
    if varying:
        probe = Probe(function, varying, len(calibration))
        for feeds in calibration.progress("calibrating"):
            for x, array in zip(varying, probe.run(arguments(function, feeds)), strict=True):
                seen[x].add(array)
    return seen


@dataclass(frozen=True)
class _Attempt:
    wide: Sequence[Group]
    grids: Mapping[Value, Grid]
    tuned: Tuned
    outputs: Mapping[str, float]

    @property
    def worst(self) -> float:
        return min(self.outputs.values(), default=np.inf)


@dataclass(frozen=True)
class _Job:
    function: FuncOp
    settings: Settings
    placement: Placement
    equalization: Equalization
    seen: Mapping[Value, Histogram]
    samples: Samples
    float_outputs: Sequence[Sequence[Array]]

    @cached_property
    def stretched(self) -> list[Group]:
        """Those that outliers would wipe out at 8 bits, as in a transformer's residual stream.

        Around convolutions, equalization and clipping deal with outliers at no cost in speed.
        """
        if ACTIVATION_TYPES[self.settings.scheme] != I8:
            return []
        return [
            group
            for group in self.placement.groups
            if not any(module_holds(op, nn.Conv | nn.ConvTranspose) for op in _ends(group))
            and has_outliers([self.seen[x] for x in group])
        ]

    def attempt(self, wide: Sequence[Group]) -> _Attempt:
        self.equalization.apply(wide=set(chain(*wide)))  # No range grows, so `seen` still holds.
        usual = ACTIVATION_TYPES[self.settings.scheme]
        grids: dict[Value, Grid] = {}
        for group in self.placement.groups:
            code_type = I16 if group in wide or group in self.stretched else usual
            grids |= dict.fromkeys(group, self._grid(group, code_type))
        options = self.settings.correct_bias, self.settings.compensate_rounding
        tuned = Tuner(self.placement, grids, self.samples, *options).sweep(self.function)
        names, values = output_names(self.function), returned(self.function)
        outputs = {
            name: round(decibels(got, exact), 2)
            for name, y, got, exact in zip(
                names, values, tuned.outputs, self.float_outputs, strict=True
            )
            if dtype(y).kind in "biu" or is_float(dtype(y))
        }
        return _Attempt(wide, grids, tuned, outputs)

    def widen(self, best: _Attempt) -> _Attempt:
        """Widen one group at a time, until the goal is met or the budget is spent."""
        groups = (group for group in self.placement.groups if group not in self.stretched)
        narrow = {group: best.grids[group[0]] for group in groups}
        inputs = self.samples.inputs[: max(len(self.samples.inputs) // 2, 1)]
        simulation = Simulation(self.function, self.placement, narrow, inputs)
        order = widening_order(simulation.sensitivities(), self.placement, self.settings.budget)
        latest, goal = best, self.settings.goal_db
        while latest.worst < goal and (count := len(latest.wide)) < len(order):
            # The simulation is quick but has float weights, so it only says when to try for real.
            enough = simulation.noise(latest.wide) * 10 ** ((latest.worst - goal) / 10)
            counts = range(count + 1, len(order))
            count = next((n for n in counts if simulation.noise(order[:n]) <= enough), len(order))
            latest = self.attempt(order[:count])
            best = max(best, latest, key=lambda attempt: attempt.worst)
        return best

    def report(self, result: _Attempt, samples: int) -> QuantizationReport:
        placement, settings = self.placement, self.settings
        widened = {op for group in result.wide for op in writers(group, placement)}
        stretched = {op for group in self.stretched for op in writers(group, placement)}
        layers = [
            layer_report(members, placement, result.grids, result.tuned.decibels)
            for members in placement.modules
        ]
        for members, layer in zip(placement.modules, layers, strict=True):
            if members[-1] in widened:
                layer["reason"] = "the outputs are sensitive to it"
            elif members[-1] in stretched:
                layer["reason"] = "outliers would wipe out the rest of its result"
        return QuantizationReport(
            scheme=settings.scheme,
            target=settings.target.name,
            samples=samples,
            held_out=self.samples.fitted < len(self.samples.inputs),
            modules=len(integer_modules(placement)),
            widened=len(widened),
            goal_met=result.worst >= settings.goal_db if settings.greedy else None,
            outputs=dict(result.outputs),
            layers=layers,
        )

    def _grid(self, group: Group, code_type: DType) -> Grid:
        method = RANGE_METHODS.get(self.settings.ranges)
        if method is None:
            clips = code_type == I8 and self._may_clip(group)
            method = cautious_least_squares if clips else min_max
        return Grid.covering(*method([self.seen[x] for x in group]), code_type)

    def _may_clip(self, group: Group) -> bool:
        """Not inputs, constants or what leaves the integer ops: the top score is what matters."""
        return all(map(self.placement.is_integer, _ends(group)))


def _ends(group: Group) -> list[object]:
    """What writes and what reads its tensors."""
    return [op for x in group for op in (x.owner, *(use.operation for use in x.uses))]
