"""The grid of each activation that the quantizer rounds."""

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects.names import describe
from ..dialects.quant.grid import Grid
from ..dialects.quant.notes import RANGE
from ..dialects.tensor_types import Value
from ..errors import Error
from .integer_ops import computed_ops, in_integers, roundable, scale_groups


def grids_of(function: FuncOp) -> dict[Value, Grid]:
    """The grid of each tensor that is rounded, from its range."""
    for op in filter(in_integers, computed_ops(function)):
        if not all(map(RANGE.get, roundable(op))):
            raise Error(f"a tensor of {describe(op)} has no {RANGE.name}; run calibrate")
    ranges = {x: note for group in scale_groups(function) for x in group if (note := RANGE.get(x))}
    for x in (*function.args, *(y for op in function.body.block.ops for y in op.results)):
        if x not in ranges and RANGE.get(x):
            source = describe(x.owner) if isinstance(x.owner, Operation) else "an input"
            raise Error(f"{source} has a {RANGE.name}, but no integer op rounds it")
    return {x: Grid.covering(note.low, note.high, note.codes) for x, note in ranges.items()}
