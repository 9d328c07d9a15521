"""The ops between compiled segments, which run on whole tensors."""

from collections.abc import Sequence
from functools import partial

from xdsl.ir import Operation, Region

from ..dialects import nn
from ..dialects.definition import recording
from ..dialects.names import describe, node_names
from ..dialects.tensor_types import dtype
from ..errors import blaming
from ..kernels.arrays import Array
from ..limits import check_allocation
from .legs import RunBody
from .plan import Step


def run_boundary(op: Operation, operands: Sequence[Array], run_body: RunBody) -> Sequence[Array]:
    def run_region(region: Region, inputs: Sequence[Array]) -> list[Array]:
        return run_body(op.get_region_index(region), inputs)

    assert isinstance(op, nn.NN)
    if isinstance(op, nn.ControlFlow):
        return op.evaluate_with(partial(op.execute, run_region), operands)
    if isinstance(op, nn.Opaque):
        from ..formats.onnx.reference import run_opaque

        return run_opaque(op, operands)
    _check_result_sizes(op, operands)
    return op.evaluate(operands)


def _check_result_sizes(op: nn.NN, operands: Sequence[Array]) -> None:
    """Refuse a huge result before it is allocated: now that its operands are known, its type is."""
    with recording(), blaming(describe(op)):
        for type in op.with_operands([nn.constant(array) for array in operands]).inferred_types():
            check_allocation(type.static_shape or (), type.dtype.itemsize)


def boundary_step(op: nn.NN) -> Step:
    engine, reason = "numpy", "its result shapes depend on data"
    if isinstance(op, nn.Opaque):
        engine, reason = "reference", "npuc has no op for it"
    elif isinstance(op, nn.ControlFlow):
        reason = "it only decides which steps run"
    precision = dtype((*op.operands, *op.results)[0]).name
    return Step(op.name, node_names(op), "generic", precision, "cpu", engine, reason)
