"""Runs a program from leg to leg, and has a leg compiled when it first needs one."""

from collections.abc import Sequence
from copy import deepcopy
from time import perf_counter
from typing import Protocol

import numpy as np

from ..errors import Error
from ..kernels.arrays import Array
from .executable import KEPT_SHAPES, Executable
from .legs import (
    Body,
    Branch,
    Evaluate,
    Frame,
    Generality,
    Itinerary,
    Jump,
    Junction,
    Leg,
    Return,
)
from .lock import compiling
from .shapes import UnfitShapes
from .trace import Trace

_GENERALITIES = tuple(Generality)


class Compiler(Protocol):
    def leg(self, junction: Junction, generality: Generality, frame: Frame) -> Leg: ...

    def first_leg(self) -> Leg | None:
        """If the types of the inputs decide it."""
        ...


class NeedsCompiler(Exception):
    """A program without its graph has met something that it has no leg for."""


class Runner:
    def __init__(self, itinerary: Itinerary, compiler: Compiler | None = None) -> None:
        self.itinerary = itinerary
        self.compiler = compiler
        self.has_grown = True
        """Whether it has legs that are not stored yet."""

    def __getstate__(self) -> dict[str, object]:
        return {"itinerary": self.itinerary, "compiler": None, "has_grown": False}

    def take_over(self, fresh: "Runner") -> None:
        """Go on with the compiler of `fresh`, which is made from the same model."""
        if fresh.itinerary.graph != self.itinerary.graph:
            self.itinerary = fresh.itinerary
        self.compiler = fresh.compiler

    def prepare(self) -> None:
        """Compile as much as can be before any run."""
        if not self.compiler or not (leg := self.compiler.first_leg()):
            return
        is_all = isinstance(leg.exit, Return) and not any(e.is_open for e in leg.expectations)
        for generality in Generality if is_all else [Generality.ANY]:
            self.itinerary.legs[self.itinerary.main.start, generality] = [leg]
        if is_all:
            self.compiler = None

    def first_steps(self) -> Trace:
        """Those that are compiled before any run."""
        legs = self.itinerary.legs.get((self.itinerary.main.start, Generality.ANY), ())
        return Trace({leg.executable: None for leg in legs[:1] if leg.executable})

    def run(self, inputs: Sequence[Array], trace: Trace) -> list[Array]:
        """The graph's results, none of which shares memory with anything else."""
        return self._run_body(self.itinerary.main, inputs, None, trace)

    def _run_body(
        self, body: Body, inputs: Sequence[Array], outer: Frame | None, trace: Trace
    ) -> list[Array]:
        frame = Frame(outer)
        values, junction = frame.values, body.start
        values.update(zip(body.arguments, inputs))  # noqa: B905 (`strict` takes as long again)
        fresh: list[Array] = []
        while True:
            leg, results = self._run_leg(junction, frame, trace)
            exit = leg.exit
            if type(exit) is Return and exit.values == leg.results:
                if not outer and junction == body.start:
                    trace.again = leg.repeated(body.arguments, inputs)
                    if leg in self.itinerary.legs.get((junction, Generality.ANY), ()):
                        trace.resize = leg.resizing(body.arguments)
                return results
            fresh += results
            values.update(zip(leg.results, results, strict=True))
            values.update(leg.constants)
            frame.constants.update(leg.constants)
            if isinstance(exit, Return):
                returned = [values[value] for value in exit.values]
                return returned if outer else _unshared(returned, fresh)
            junction = self._follow(exit, frame, trace)

    def _follow(self, exit: Jump | Branch | Evaluate, frame: Frame, trace: Trace) -> Junction:
        values = frame.values
        if isinstance(exit, Jump):
            values.update([(new, values[old]) for new, old in exit.copies])
            return exit.to
        if isinstance(exit, Branch):
            if (size := values[exit.condition].size) != 1:
                raise Error(f"{exit.node}: the condition has {size} elements, not 1")
            return exit.if_true if values[exit.condition].item() else exit.if_false
        values.update(zip(exit.results, self._evaluate(exit, frame, trace), strict=True))
        return exit.then

    def _evaluate(self, whole: Evaluate, frame: Frame, trace: Trace) -> Sequence[Array]:
        from .boundaries import run_boundary  # On demand, as it imports xDSL.

        def run_body(number: int, inputs: Sequence[Array]) -> list[Array]:
            return self._run_body(whole.bodies[number], inputs, frame, trace)

        trace.setdefault(whole.step, [0.0])
        op, operands = whole.op.op, [frame.values[value] for value in whole.operands]
        began = perf_counter()
        results = run_boundary(op, operands, run_body)
        if trace.timed and not whole.bodies:  # Their own steps have their time.
            trace.add_seconds(whole.step, [perf_counter() - began])
        return results

    def _run_leg(self, junction: Junction, frame: Frame, trace: Trace) -> tuple[Leg, list[Array]]:
        why = "the model cannot take these shapes"
        for generality in _GENERALITIES:
            leg = self.itinerary.leg_for(junction, generality, frame.values)
            leg = leg or self._compile(junction, generality, frame)
            if not (executable := leg.executable):
                continue
            try:
                arguments = leg.arguments_from(frame.values)
                if trace.timed:
                    return leg, _run_timed(executable, arguments, trace)
                results = executable.run(arguments)
            except UnfitShapes as error:
                why = str(error)
            else:
                trace[executable] = None
                return leg, results
        raise UnfitShapes(why)

    def _compile(self, junction: Junction, generality: Generality, frame: Frame) -> Leg:
        with compiling():
            # Another thread may have been first.
            if leg := self.itinerary.leg_for(junction, generality, frame.values):
                return leg
            if self.compiler is None:
                raise NeedsCompiler
            leg = self.compiler.leg(junction, generality, frame)
            older = self.itinerary.legs.get((junction, generality), ())
            self.itinerary.legs[junction, generality] = [leg, *older[: KEPT_SHAPES - 1]]
            self.has_grown = True
            return leg


def _run_timed(executable: Executable, arguments: Sequence[Array], trace: Trace) -> list[Array]:
    seconds = np.zeros(len(executable.steps))
    results = executable.run(arguments, seconds)
    trace.add_seconds(executable, seconds.tolist())
    return results


def _unshared(values: Sequence[Array], fresh: Sequence[Array]) -> list[Array]:
    """Each of the `fresh` arrays may be handed out once; all else is copied."""
    spare = {id(array): True for array in fresh}
    return [value if spare.pop(id(value), False) else deepcopy(value) for value in values]
