"""Running a function on many samples at once, op by op, so that a layer has all its inputs."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from math import ceil

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.function import returned
from ..dialects.nn.dataflow import pick, run_in_order, values_read
from ..dialects.tensor_types import Value
from ..kernels.arrays import Array
from ..rewrites.evaluate import evaluate_op
from .layers import Layer, Product

_ROWS = 8192
"""About how many input vectors are kept for a weight, over all samples."""


def outputs_on(function: FuncOp, inputs: Sequence[Sequence[Array]]) -> list[Sequence[Array]]:
    """Each output on each sample."""
    wanted = returned(function)
    return pick(wanted, _in_lockstep(function, _ops(function), inputs, wanted))


def vectors_multiplied(
    function: FuncOp, weights: Mapping[Operation, nn.Constant], inputs: Sequence[Sequence[Array]]
) -> Iterator[tuple[nn.Constant, list[Array]]]:
    """Each weight with some `[row, depth]` of what its products read on each sample.

    A weight comes as soon as its last product has run, and its rows are not held beyond that. It
    does not come at all if it lies in a branch that no sample takes.
    """
    ops = _ops(function)
    last_reader = {weights[p]: op for op in ops for p in op.walk() if p in weights}
    due = defaultdict[Operation, list[nn.Constant]](list)
    for weight, op in last_reader.items():
        due[op].append(weight)
    while ops and ops[-1] not in due:
        ops.pop()
    each = ceil(_ROWS / len(inputs))
    seen: dict[nn.Constant, list[Array]] = {}

    def watch(sample: int, op: nn.NN, read: Mapping[Value, Array]) -> None:
        if isinstance(op, Product) and op in weights and read[op.operands[0]].size:
            rows = _input_rows(op, read, each, sample)
            kept = seen.setdefault(weights[op], [rows[:0]] * len(inputs))
            rows = np.concatenate([kept[sample], rows])
            kept[sample] = np.random.default_rng(sample).permutation(rows)[:each]

    for y, _ in _in_lockstep(function, ops, inputs, (), watch):
        for weight in due.pop(y.owner, ()) if isinstance(y.owner, Operation) else ():
            if weight in seen:
                yield weight, seen.pop(weight)


def summed_axis(op: Product) -> int:
    """Of the weights, as `op` reads them."""
    return int(op.transB if isinstance(op, nn.Gemm) else isinstance(op, nn.Conv))


def _input_rows(op: Product, read: Mapping[Value, Array], count: int, seed: int) -> Array:
    layer = Layer(op, read[op.operands[1]], axis=1 - summed_axis(op))
    (rows,) = layer.input_rows(read[layer.x], count, seed)
    return rows


def _ops(function: FuncOp) -> list[nn.NN]:
    return [op for op in function.body.block.ops if isinstance(op, nn.NN)]


def _in_lockstep(
    function: FuncOp,
    ops: Sequence[nn.NN],
    inputs: Sequence[Sequence[Array]],
    wanted: Collection[Value],
    watch: Callable[[int, nn.NN, Mapping[Value, Array]], None] | None = None,
) -> Iterator[tuple[Value, Sequence[Array]]]:
    """Each value on each sample. One that is neither read nor `wanted` is not collected."""
    needed = {*wanted, *chain.from_iterable(map(values_read, ops))}

    def run(op: nn.NN, read: Mapping[Value, Sequence[Array]]) -> list[list[Array]]:
        # Decoding a weight costs more than multiplying by it, so it is done once.
        is_fixed = all(isinstance(x.owner, nn.Constant) for x in read)
        copies = len(inputs) if is_fixed else 1
        results: list[list[Array]] = [[] for _ in op.results]
        for sample in range(0, len(inputs), copies):
            operands = {x: arrays[sample] for x, arrays in read.items()}
            computed = evaluate_op(op, operands, watch and partial(watch, sample))
            for y, arrays, array in zip(op.results, results, computed, strict=True):
                arrays += [array] * copies if y in needed else []
        return results

    given = {x: arrays for x, *arrays in zip(function.args, *inputs, strict=True)}
    return run_in_order(ops, given, run)
