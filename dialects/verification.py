"""Verifying a whole module so that each fault names its op. xDSL's errors do not say which."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import DiagnosticException

from ..errors import Error
from . import loop
from .attributes import check_all_prefixed, check_prefixed
from .definition import OpError
from .function import check_signature


def verify_module(module: ModuleOp) -> None:
    """Raise an `OpError` for the first op that is malformed."""
    _check_order(module)
    for op in module.walk(region_first=True):
        try:
            _verify_alone(op)
        except Exception as error:  # A verifier may trip over fields that make no sense.
            raise _blame(op, error) from None  # The cause carries a dump of the module.


def _check_order(module: ModuleOp) -> None:
    """Refuse a use before its definition, which xDSL's verifier accepts."""
    seen: set[Operation] = set()

    def comes_later(value: SSAValue) -> bool:
        return isinstance(value.owner, Operation) and value.owner not in seen

    for op in module.walk(region_first=True):
        in_one_block = op.parent is not None and op.parent.next_block is op.parent.prev_block
        if in_one_block and any(map(comes_later, op.operands)):
            raise OpError(op, "it uses a value before its definition")
        seen.add(op)


def _verify_alone(op: Operation) -> None:
    for block in (block for region in op.regions for block in region.blocks):
        if block.is_empty:  # It may lack a terminator, and has no op to blame for that.
            block.verify()
    op.verify(verify_nested_ops=False)
    check_prefixed(op.attributes, type(op))
    if isinstance(op, ModuleOp | FuncOp | ReturnOp):
        check_all_prefixed(op.attributes)
    if isinstance(op, FuncOp):
        check_signature(op)
        if not op.is_declaration and loop.is_lowered(op):
            loop.verify_function(op)


def _blame(op: Operation, error: Exception) -> OpError:
    for candidate in (error, error.__cause__):
        if isinstance(candidate, OpError):
            return candidate
    if isinstance(error, Error | DiagnosticException):
        return OpError(op, str(error))
    return OpError(op, f"it is malformed ({type(error).__name__}: {error})")
