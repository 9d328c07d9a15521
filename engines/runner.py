"""Runs a program from leg to leg, and has a leg compiled when it first needs one."""

from collections.abc import Sequence
from copy import deepcopy
from threading import RLock
from time import perf_counter

import numpy as np

from ..errors import Error
from ..kernels.arrays import U8, Array
from .executable import KEPT_SHAPES
from .legs import (
    Body,
    Branch,
    Evaluate,
    Frame,
    Generality,
    Jump,
    Junction,
    Leg,
    NeedsCompiler,
    Return,
)
from .shapes import UnfitShapes
from .trace import Trace


class Runner:
    def __init__(self, main: Body) -> None:
        self.main = main
        self._lock = RLock()

    def prepare(self, trace: Trace) -> None:
        """Note the steps that are compiled before any run."""
        for leg in self.main.start.legs[Generality.ANY][:1]:
            if leg.executable:
                trace.note(leg.executable, [])

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        """The graph's results, none of which shares memory with anything else."""
        fresh: dict[int, Array] = {}
        results = self._run_body(self.main, inputs, Frame(), trace, fresh)
        return [x if fresh.pop(id(x), None) is x else deepcopy(x) for x in results]

    def _run_body(
        self,
        body: Body,
        inputs: Sequence[Array],
        frame: Frame,
        trace: Trace,
        fresh: dict[int, Array],
    ) -> list[Array]:
        values, junction = frame.values, body.start
        values.update(zip(body.arguments, inputs, strict=True))
        while True:
            leg, results = self._run_leg(junction, frame, trace)
            fresh.update((id(result), result) for result in results)
            values.update(zip(leg.results, results, strict=True))
            values.update(leg.constants)
            frame.constants.update(leg.constants)
            match leg.exit:
                case Return(returned):
                    return [values[value] for value in returned]
                case Jump(copies, junction):
                    values.update((new, values[old]) for new, old in copies)
                case Branch(condition, node, if_true, if_false):
                    if (size := values[condition].size) != 1:
                        raise Error(f"{node}: the condition has {size} elements, not 1")
                    junction = if_true if values[condition].item() else if_false
                case Evaluate() as whole:
                    values.update(
                        zip(whole.results, self._evaluate(whole, frame, trace), strict=True)
                    )
                    junction = whole.then

    def _evaluate(self, whole: Evaluate, frame: Frame, trace: Trace) -> Sequence[Array]:
        def run_body(number: int, inputs: Sequence[Array]) -> list[Array]:
            return self._run_body(whole.bodies[number], inputs, Frame(frame), trace, {})

        trace.note(whole.step, [0.0])
        began = perf_counter()
        results = whole.op([frame.values[value] for value in whole.operands], run_body)
        if not whole.bodies:  # Their own steps have their time.
            trace.note(whole.step, [perf_counter() - began])
        return results

    def _run_leg(self, junction: Junction, frame: Frame, trace: Trace) -> tuple[Leg, list[Array]]:
        unfit = UnfitShapes("the model cannot take these shapes")
        for generality in Generality:
            leg = _matching(junction, generality, frame) or self._compiled(
                junction, generality, frame
            )
            if leg.executable:
                try:
                    return leg, trace.run(leg.executable, _arguments(leg, frame))
                except UnfitShapes as error:
                    unfit = error
        raise unfit

    def _compiled(self, junction: Junction, generality: Generality, frame: Frame) -> Leg:
        if junction.compile is None:
            raise NeedsCompiler
        with self._lock:
            leg = _matching(junction, generality, frame)  # Another thread may have been first.
            if leg is None:
                leg = junction.compile(generality, frame)
                legs = junction.legs[generality]
                legs[:] = [leg, *legs[: KEPT_SHAPES - 1]]
            return leg


def _matching(junction: Junction, generality: Generality, frame: Frame) -> Leg | None:
    return next((leg for leg in junction.legs[generality] if _suits(leg, generality, frame)), None)


def _suits(leg: Leg, generality: Generality, frame: Frame) -> bool:
    values = frame.values
    try:
        if not all(each.is_met(values[each.value], generality) for each in leg.expectations):
            return False
        for value, constant in leg.expected_constants.items():
            if values[value] is not constant and not _same(values[value], constant):
                return False
    except KeyError:  # It was cut after another path through the branches.
        return False
    return not leg.decisions or leg.decisions.hold([x.shape for x in _arguments(leg, frame)])


def _same(a: Array, b: Array) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


def _arguments(leg: Leg, frame: Frame) -> list[Array]:
    values = frame.values
    return [
        np.asarray(values[value], order="C")
        if element is None
        else np.empty((0, values[value].item(element)), U8)
        for value, element in leg.arguments
    ]
