"""TOSA operators as the jobs that an NPU runs: each is one pass over a tensor.

An NPU's compiler folds rescales, clamps and tables into the jobs around them, reads slices where
they lie, and copies where it cannot. What it leaves over takes most of a small model's time.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from math import frexp, prod

from ...formats.tosa.schema import Op, Operator, Tensor, Type
from ...targets.hardware import Hardware

CONVOLUTIONS = (Op.CONV2D, Op.DEPTHWISE_CONV2D)
ARITHMETIC = (Op.ADD, Op.SUB, Op.MUL, Op.MAXIMUM, Op.MINIMUM)
_OUTPUT_STAGE = (Op.RESCALE, Op.CLAMP, Op.TABLE)
"""What a job can apply to its results, once each and in this order."""
_LONGEST_CHAIN = 3
_LARGEST_GAIN = 256
"""By which an operand is scaled as it is read."""


@dataclass(eq=False)
class Job:
    head: Operator
    """The operator that it does. For a view that has to be copied, that is the view."""
    inputs: list[Tensor]
    """What it reads from memory. Constants count only as operands of arithmetic."""
    output: Tensor
    folded: list[Operator] = field(default_factory=list[Operator])
    """What it applies to its results before it stores them."""

    def applies(self, *kinds: Op) -> list[Operator]:
        return [operator for operator in (self.head, *self.folded) if operator.op in kinds]


def plan_jobs(
    operators: Sequence[Operator], outputs: Collection[Tensor], hardware: Hardware
) -> tuple[list[Job], dict[Tensor, Tensor]]:
    """The jobs in order, and for each view the tensor in whose memory it lies."""
    planner = _Planner(operators, outputs, hardware)
    for operator in operators:
        if operator.output.data is None:
            planner.place(operator)
    return planner.jobs, planner.homes


def is_wide(tensor: Tensor) -> bool:
    return tensor.type not in (Type.INT8, Type.INT16)


def is_by_channel(rescale: Operator) -> bool:
    return rescale.inputs[1].shape != (1,)


class _Planner:
    def __init__(
        self, operators: Sequence[Operator], outputs: Collection[Tensor], hardware: Hardware
    ) -> None:
        self.jobs: list[Job] = []
        self.homes: dict[Tensor, Tensor] = {}
        self._outputs, self._hardware = outputs, hardware
        self._makers = {operator.output: operator for operator in operators}
        self._readers = defaultdict[Tensor, list[Operator]](list)
        for operator in operators:
            for x in dict.fromkeys(operator.inputs):
                self._readers[x].append(operator)
        self._writers: dict[Tensor, Job] = {}
        self._unwidened: dict[Tensor, Tensor] = {}

    def place(self, operator: Operator) -> None:
        x = operator.inputs[0]
        if x in self._unwidened and _is_reshape(operator):
            self._unwidened[operator.output] = self._unwidened[x]
        elif _is_reshape(operator) or operator.op == Op.SLICE:
            self._place_view(operator)
        elif operator.op == Op.CONCAT:
            self._place_concat(operator)
        elif self._is_widened_by_reader(operator):
            self._unwidened[operator.output] = x
        elif job := self._host(operator):
            job.folded.append(operator)
            job.inputs += [other for other in self._read_by(operator) if other is not job.output]
            job.output = operator.output
            self._writers[job.output] = job
        else:
            self._start(operator, self._read_by(operator))

    def _start(self, operator: Operator, inputs: list[Tensor]) -> None:
        self.jobs.append(Job(operator, inputs, operator.output))
        self._writers[operator.output] = self.jobs[-1]

    def _read_by(self, operator: Operator) -> list[Tensor]:
        if operator.op in (*ARITHMETIC, Op.MATMUL):
            return [self._unwidened.get(x, x) for x in operator.inputs[:2]]
        return [operator.inputs[0]]

    def _sole_reader(self, x: Tensor) -> Operator | None:
        readers = self._readers[x]
        return readers[0] if len(readers) == 1 and x not in self._outputs else None

    def _maker(self, x: Tensor) -> Operator | None:
        """Of its elements, whatever their shape."""
        maker = self._makers.get(x)
        return self._maker(maker.inputs[0]) if maker and _is_reshape(maker) else maker

    def _place_view(self, view: Operator) -> None:
        x, y = view.inputs[0], view.output
        twins = (r for r in self._readers[x] if _is_reshape(r) and r.output.shape == y.shape)
        if view.op == Op.SLICE and self._is_read_in_place(y):
            self.homes[y] = x
        elif view.op == Op.SLICE:
            self._start(view, [x])
        elif (twin := next(twins)) is not view:
            self.homes[y] = twin.output
        elif all(map(_is_reshape, self._readers[x])) and view is self._readers[x][0]:
            self.homes[y] = x
        else:  # A tensor is stored in one shape only.
            self._start(view, [x])

    def _is_read_in_place(self, part: Tensor) -> bool:
        """A job can read with an offset, but not in another shape."""
        return part not in self._outputs and all(
            _keeps_axes(reader) and self._is_read_in_place(reader.output)
            for reader in self._readers[part]
            if reader.op == Op.SLICE or _is_reshape(reader)
        )

    def _place_concat(self, concat: Operator) -> None:
        """A job writes straight into the concat, if nothing else reads its result."""
        for x in concat.inputs:
            if x in self._writers and self._sole_reader(x) and concat.inputs.count(x) == 1:
                self.homes[x] = concat.output
            else:
                self._start(concat, [x])
        self._writers.pop(concat.output, None)

    def _is_widened_by_reader(self, rescale: Operator) -> bool:
        """Arithmetic takes narrow codes as they are, and an addition scales them as well."""
        if rescale.op != Op.RESCALE or is_wide(rescale.inputs[0]) or not is_wide(rescale.output):
            return False
        reader = self._sole_reader(rescale.output)
        while reader and _is_reshape(reader):
            reader = self._sole_reader(reader.output)
        if reader is None or reader.op not in ARITHMETIC or is_by_channel(rescale):
            return False
        after = self._sole_reader(reader.output)
        narrows = after is not None and after.op == Op.RESCALE and not is_wide(after.output)
        is_plain_sum = narrows and reader.op in (Op.ADD, Op.SUB)
        operands = [self._maker(x) for x in reader.inputs[:2]]
        widenings = [m for m in operands if m and m.op == Op.RESCALE and not is_wide(m.inputs[0])]
        if len({widening.inputs[0].type for widening in widenings}) > 1:
            return False
        if self._hardware.rescales_operands:
            return is_plain_sum or _scale(rescale) <= _LARGEST_GAIN
        # Otherwise both come as they are, or a sum brings one to the scale of the other.
        scales = set(map(_scale, widenings))
        return len(widenings) == 2 and (scales == {1} or (is_plain_sum and len(scales) == 2))

    def _host(self, operator: Operator) -> Job | None:
        """The job that can apply `operator` to its results."""
        for x in operator.inputs[:2]:
            source = self._unwidened.get(x, x)
            job = self._writers.get(source)
            if job and self._sole_reader(source) and self._can_fold(operator, job):
                return job
        return None

    def _can_fold(self, operator: Operator, job: Job) -> bool:
        last = (job.folded or [job.head])[-1]
        if operator.op in ARITHMETIC:
            is_whole = prod(job.output.shape) == prod(operator.output.shape)
            has_room = sum(step.op in ARITHMETIC for step in job.folded) < _LONGEST_CHAIN
            return self._hardware.chains_elementwise and is_whole and has_room
        if operator.op == Op.RESCALE:
            return last.op not in _OUTPUT_STAGE and self._can_scale(last, operator)
        return operator.op in _OUTPUT_STAGE and last.op != Op.TABLE

    def _can_scale(self, last: Operator, rescale: Operator) -> bool:
        if is_by_channel(rescale):
            return last.op in CONVOLUTIONS
        if last.op in ARITHMETIC and last.inputs[0] not in self._unwidened:
            has_multiplier = self._hardware.rescales_operands and last.op != Op.MUL
            return has_multiplier or frexp(_scale(rescale))[0] == 0.5  # It can always shift.
        return is_wide(last.output)


def _is_reshape(operator: Operator) -> bool:
    if operator.op == Op.TRANSPOSE:
        order, shape = operator.fields["perms"], operator.inputs[0].shape
        assert isinstance(order, tuple)
        moved = [axis for axis in order if shape[axis] > 1]
        return moved == sorted(moved)
    return operator.op in (Op.RESHAPE, Op.IDENTITY)


def _keeps_axes(view: Operator) -> bool:
    """Whether it only adds or drops leading axes of extent 1."""
    before, after = (
        list(dropwhile(lambda n: n == 1, x.shape)) for x in (view.inputs[0], view.output)
    )
    return view.op == Op.RESHAPE and before == after


def _scale(rescale: Operator) -> float:
    multiplier, shift = (x.data for x in rescale.inputs[1:3])
    assert multiplier is not None and shift is not None
    return int(multiplier[0]) / 2 ** int(shift[0])
