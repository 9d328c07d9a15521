"""A region of integer `npu` kernels as one TOSA graph that computes the very same bits."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Operation

from ...dialects import nn, npu
from ...dialects.names import describe
from ...dialects.tensor_types import Value, dtype, extents
from ...errors import blaming
from ...kernels.arrays import U8
from .builder import Builder, Inexpressible
from .elementwise import ElementwiseWriter
from .flatbuffer import serialize
from .kernels import write_kernel
from .movement import write_movement
from .schema import Op, Operator, Tensor, Type


def export_tosa(
    ops: Sequence[Operation], inputs: Mapping[str, Value], outputs: Mapping[str, Value]
) -> bytes:
    """The `.tosa` file for `ops`. At its edges, uint8 tensors hold their own bytes."""
    return serialize(*tosa_graph(ops, inputs, outputs))


def tosa_graph(
    ops: Sequence[Operation], inputs: Mapping[str, Value], outputs: Mapping[str, Value]
) -> tuple[Sequence[Operator], dict[str, Tensor], dict[str, Tensor]]:
    """The operators for `ops`, and their inputs and outputs by name."""
    builder = Builder()
    taken = {name: builder.placeholder(value) for name, value in inputs.items()}
    for value in (value for value in inputs.values() if dtype(value) == U8):
        builder.tensors[value] = builder.rescale(
            builder.tensors[value], Type.INT8, zero_points=(-128, 0), unsigned=(True, False)
        )
    for op in ops:
        with blaming(describe(op)):
            _write(builder, op)
    given: dict[str, Tensor] = {}
    for name, value in outputs.items():
        y = builder.tensors[value]
        if dtype(value) == U8:
            y = builder.rescale(y, Type.INT8, zero_points=(0, -128), unsigned=(False, True))
        elif y in (*taken.values(), *given.values()):  # A tensor has only one name.
            y = builder.add(Op.IDENTITY, [y], y.shape)
        given[name] = y
    return builder.operators_for(given.values()), taken, given


def inexpressible(op: Operation) -> str | None:
    """Why `export_tosa` would refuse `op`, found by trying; None if it would not."""
    builder = Builder()
    try:
        for value in op.operands:
            if nn.constant_value(value) is None:
                builder.placeholder(value)
        _write(builder, op)
    except Inexpressible as refusal:
        return f"in TOSA, {refusal}"
    return None


def _write(builder: Builder, op: Operation) -> None:
    builder.origin = op
    if isinstance(op, npu.Kernel):
        results = [write_kernel(builder, op)]
    elif isinstance(op, nn.Elementwise):
        writer = ElementwiseWriter(builder, extents(op.out))
        results = [writer.whole(writer.write(op))]
    else:
        results = write_movement(builder, op)
    builder.tensors.update(zip(op.results, results, strict=True))
