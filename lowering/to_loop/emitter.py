"""The state of a function that is being lowered: where each tensor lives, and the ops so far."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from ...dialects import loop, nn, npu
from ...dialects.function import assumed_zero, returned, set_assumed_zero, update_signature
from ...dialects.loop import Builder, Layout, View
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import I64, U8, DType
from ...kernels.extents import Extent, Extents, at_most, minimum
from ...kernels.scalar import Formula, Scalar, argument, constant, maximum
from ...targets.machine import Machine
from ...targets.routes import refusal
from ..partition import region_number
from .placement import Halo, Placement
from .reads import Reads


class Emitter(Builder):
    def __init__(self, function: FuncOp, machine: Machine) -> None:
        self._function = function
        self.machine = machine
        dense = [Layout.dense(dtype(arg), exact_shape(arg)) for arg in function.args]
        super().__init__(Block(arg_types=map(loop.memref, dense)))
        self._steps = self.block
        """Where steps go, and the buffers that they share."""
        self._views: dict[Value, View] = {
            old: View.of(new) for old, new in zip(function.args, self.block.args, strict=True)
        }
        self._placement = Placement(returned(function), machine)
        self.halos: dict[Value, Halo] = {}
        """The padding that lies around a tensor's view."""
        self._around: Block | None = None
        """The body of the step that takes in all others, while there is one."""
        self.failures: dict[View, str] = {}
        """The flags that it checks at its end, and what each means."""

    def view(self, value: Value) -> View:
        """Where `value` can be read."""
        if value not in self._views and isinstance(source := value.owner, nn.Constant):
            self._views[value] = self.constant(source.value)
        return self._views[value]

    def alias(self, value: Value, view: View) -> None:
        """`value` is there already, as `view`."""
        if self._views.get(value) != view:
            self.halos.pop(value, None)
        self._views[value] = replace(view, shape=exact_shape(value))

    def suggest(self, value: Value, view: View) -> None:
        """`value` is to be at `view`, unless it has a place or turns out to need none."""
        if not isinstance(value.owner, nn.Constant):
            self._views.setdefault(value, view)

    def destination(self, value: Value) -> View:
        """Where to write `value`: if possible, where its users want it, so that none copies it."""
        pending = [value]  # Not recursive: concats may nest deeply.
        while pending[-1] not in self._views and (host := self._placement.host(pending[-1])):
            pending.append(host.value)
        for inner in reversed(pending):
            if inner not in self._views:
                self._views[inner] = self._place(inner)
        return self._views[value]

    def _place(self, value: Value) -> View:
        host = self._placement.host(value)
        if host and (view := host.locate(self._views[host.value])):
            if host.shares_halo and host.value in self.halos:
                self.halos[value] = self.halos[host.value]
            return replace(view, shape=exact_shape(value))
        if halo := self._placement.halo(value):
            self.halos[value] = halo
            return self.padded(dtype(value), exact_shape(value), halo)
        return self.buffer(dtype(value), exact_shape(value))

    def constant(self, data: TensorData) -> View:
        """A view of `data`, which is not copied if it is a transposed view of dense memory."""
        order = tuple(np.argsort([-stride for stride in data.data.strides], kind="stable").tolist())
        if not data.data.flags.c_contiguous:
            data = data.derive("dense", lambda array: np.ascontiguousarray(array.transpose(order)))
        else:
            order = tuple(range(data.data.ndim))
        self._steps.add_op(constant := loop.Constant(data))
        return View.of(constant.results[0]).permute(np.argsort(order).tolist())

    def sizes(self, extents: Sequence[Extent]) -> View:
        """An int64 vector of `extents`."""
        self._steps.add_op(sizes := loop.Sizes(tuple(extents)))
        return View.of(sizes.results[0])

    def number(self, extent: Extent, element: DType, inputs: list[View], first: int = 0) -> Scalar:
        """`extent` in a formula whose arguments from `first` on are `inputs`, which may grow."""
        if isinstance(extent, int):
            return constant(extent, element)
        inputs.append(self.sizes([extent]).pick(0, 0))
        return argument(first + len(inputs) - 1, I64).astype(element)

    def assume_order(self, low: Extent, high: Extent) -> bool:
        """Whether `low <= high` may hold. Unless that is proved, each run will check it."""
        if at_most(high + 1, low):
            return False
        set_assumed_zero(self._function, [*assumed_zero(self._function), minimum(high - low, 0)])
        return True

    def assign(self, out: View, compute: Callable[[Reads], Scalar]) -> None:
        """Map to `out` from the views that `compute` reads."""
        formula = Formula.of(compute(read := Reads()))
        self.map([out], read.views, formula)

    def forbid(self, is_wrong: Scalar, inputs: Sequence[View], problem: str) -> None:
        """Fail the run if `is_wrong` holds anywhere in the first of `inputs`."""
        wrong = self.scratch(U8, inputs[0].shape)
        self.map([wrong], inputs, Formula.of(is_wrong.astype(U8)))
        failed = self.buffer(U8, ())
        if self._around is None:
            same = Formula.of(argument(0, U8))
            self.accumulate(loop.Reduce, failed, [wrong], [], same, combiner="max")
            self.add(loop.Assert(self.value(failed), problem))
            return
        assert self._around.first_op is not None
        with loop.building_before(self._around.first_op) as start:
            start.map([failed], [], Formula.of(constant(0, U8)))
        ever = Formula.of(maximum(argument(0, U8), argument(1, U8)))
        self.accumulate(loop.Reduce, failed, [wrong], [failed], ever, combiner="max")
        self.failures[failed] = problem

    def buffer(self, element: DType, shape: Extents) -> View:
        """A new buffer that later steps may use."""
        with self.inside(self._steps):
            return self.scratch(element, shape)

    def is_padded(self, value: Value, needed: Halo | None) -> bool:
        """Whether that much lies around its view already."""
        present = self.halos.get(value)
        return needed is None or (present is not None and present.covers(needed))

    def padded(self, element: DType, shape: Extents, halo: Halo) -> View:
        """The inside of a new image buffer, whose border the current step fills."""
        before, after = (0, *halo.before, 0), (0, *halo.after, 0)
        view = self.buffer(element, tuple(map(sum, zip(shape, before, after, strict=True))))
        fill = Formula.of(constant(halo.fill, element))
        for axis, (extent, low, high) in enumerate(zip(shape, before, after, strict=True)):
            sides = [view.slice(axis, 0, low), view.slice(axis, low + extent, high)]
            if low == high:  # Both sides in one op.
                sides = [view.with_axes([(2, (low + extent) * view.strides[axis]), *sides[0].axes])]
            for side in sides:
                if 0 not in side.shape:
                    self.map([side], [], fill)
            view = view.slice(axis, low, extent)
        return view

    @contextmanager
    def step(self, op: Operation, route: str, device: str | None = None) -> Generator[None]:
        """Make a step of the ops that are built in this block, if there are any."""
        if self._around is not None:
            yield
            return
        body = Block()
        with self.inside(body):
            yield
        if body.is_empty:
            return
        kernel = op if isinstance(op, npu.Kernel) else None
        precision = kernel.precision if kernel else dtype((*op.operands, *op.results)[0])
        step = loop.Step(
            Region(body),
            kernel=op.name,
            route=route,
            precision=precision.name,
            device=device or ("cpu" if region_number(op) is None else "npu"),
            reason=kernel.reason if kernel else refusal(op),
        )
        step.location = op.location
        self._steps.add_op(step)

    @contextmanager
    def step_around(self, op: Operation, route: str) -> Generator[None]:
        """One step for all that is built in this block, which may run any number of times."""
        if self._around is not None:
            yield
            return
        with self.step(op, route):
            self._around = self.block
            yield
            for failed, problem in self.failures.items():
                self.add(loop.Assert(self.value(failed), problem))
            self._around, self.failures = None, {}

    @contextmanager
    def repeating(self, count: int) -> Generator[Value]:
        """Put the steps that are built in this block in a loop, given its counter."""
        outer = self._steps
        with self.loop(loop.For, [count]) as (counter,):
            self._steps = self.block
            yield counter
        self._steps = outer

    def finish(self, results: Sequence[Value]) -> None:
        """Swap the new body in."""
        self.add(ReturnOp(*results))
        for op in list(self.block.ops):
            if isinstance(op, loop.ReadOnly):  # A kernel may read only a form made from it.
                loop.erase_unused(op.results[0])
        body = self._function.body
        body.erase_block(body.block, safe_erase=False)
        body.add_block(self.block)
        update_signature(self._function)
