"""`npu` to `loop`: tensors become views of buffers, and kernels become steps of tile ops."""

from xdsl.dialects.func import FuncOp

from ...dialects import nn, npu
from ...dialects.function import returned
from ...dialects.names import describe
from ...dialects.tensor_types import Value
from ...errors import Error
from ...targets.machine import Machine
from . import compressed, conv_transpose, gather, kernels, movement, rows
from .emitter import Emitter
from .winograd import lower_winograd

_LOWERINGS = {
    kind: lowering
    for module in (compressed, conv_transpose, gather, kernels, movement, rows)
    for kind, lowering in module.LOWERINGS.items()
}


def lower_to_loops(function: FuncOp, machine: Machine) -> None:
    """Give `function`, whose shapes must be static, a body in the `loop` dialect."""
    emitter = Emitter(function, machine)
    for op in function.body.block.ops:
        if op is function.body.block.last_op or isinstance(op, nn.Constant):
            continue
        if not isinstance(op, nn.NN):
            raise Error(f"{describe(op)} cannot be lowered to loops")
        if isinstance(op, npu.Conv) and op.winograd:
            lower_winograd(op, emitter)
            continue
        found = (_LOWERINGS[cls] for cls in type(op).__mro__ if cls in _LOWERINGS)
        next(found, movement.call)(op, emitter)
    taken: set[Value] = set()
    emitter.finish([movement.deliver(value, emitter, taken) for value in returned(function)])
