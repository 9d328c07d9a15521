"""Runs the two functions that `split-batch` makes of one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..kernels.arrays import Array
from ..lowering.batching import BatchSplit
from .executable import Executable
from .memory import Memory


def join_executables(split: BatchSplit, chunk: Executable, rest: Executable) -> Executable:
    sliced, batch, samples = split.sliced, split.batch, split.samples
    inputs = rest.memory.inputs - len(chunk.memory.outputs)

    def run(slots: Sequence[Array], seconds: list[float] | None) -> None:
        given, outputs = slots[2 : 2 + inputs], slots[2 + inputs :]
        times: list[list[float]] = []
        joined = [np.empty((batch, *x.shape[1:]), x.dtype) for x in chunk.memory.new_outputs()]
        for start in range(0, batch, samples):
            first = min(start, batch - samples)  # The last chunk may overlap the one before it.
            part = slice(first, first + samples)
            times.append([])
            timed = None if seconds is None else times[-1]
            chunk.run([given[i][part] for i in sliced], timed, [whole[part] for whole in joined])
        if seconds is not None:
            seconds += np.sum(times, axis=0).tolist()
        rest.run([*given, *joined], seconds, outputs)

    runs = -(-batch // samples)
    repeated = [
        replace(
            step, multiply_adds=step.multiply_adds * runs, bytes_touched=step.bytes_touched * runs
        )
        for step in chunk.plan
    ]
    memory = Memory(0, 0, inputs, rest.memory.outputs, ())
    return Executable(memory, [run], [*repeated, *rest.plan], rest.threads, ())
