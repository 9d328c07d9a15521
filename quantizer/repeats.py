"""What the steps of an unrolled recurrence have in common.

Steps that round alike need only one copy of their weights, rescales and tables. Their ranges are
also better known, since they rest on the values of all steps.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.names import node_names
from ..dialects.quant.notes import FLOAT
from ..dialects.tensor_types import Value, rank
from .layers import layer_of


def is_repeated(op: Operation) -> bool:
    """Whether it is an integer product of rows, that another step of its layer repeats."""

    def is_step(op: Operation) -> bool:
        takes_rows = isinstance(op, nn.Gemm | nn.MatMul) and rank(op.a) == 2
        return takes_rows and layer_of(op) is not None and FLOAT.get(op) is None

    if not is_step(op):
        return False
    layer = set(node_names(op))  # Two layers with tied weights have ranges of their own.
    others = (use.operation for use in op.operands[1].uses if use.operation is not op)
    steps = (other for other in others if not layer.isdisjoint(node_names(other)))
    return any(is_step(other) and _role(other) == _role(op) for other in steps)


def counterparts(ops: Sequence[Operation]) -> list[list[Value]]:
    """Lists of tensors that play one part in each step: around repeated products, and onwards."""
    if any(isinstance(op, quant.Quantize) for op in ops):  # The model's own scales are kept.
        return []
    products = _by_role((op, 0) for op in ops if is_repeated(op))
    found = [[op.operands[0] for op in alike] for alike in products]
    seen = {x for tensors in found for x in tensors}
    for tensors in found:  # Grows as it goes.
        for alike in _by_role((use.operation, use.index) for x in tensors for use in x.uses):
            for results in zip(*(op.results for op in alike), strict=True):
                if not seen.issuperset(results):
                    seen.update(results)
                    found.append(list(results))
    return found


def running_sums(ops: Sequence[Operation]) -> set[Value]:
    """Each `c` and `gate * c` of a recurrence `c = gate * c + new`, as an LSTM's cell is.

    It grows far beyond what one step adds, and each rounding of it stays for many steps.
    """
    found: set[Value] = set()
    for tensors in map(set[Value], counterparts(ops)):
        if any(layer_of(use.operation) for x in tensors for use in x.uses):
            continue
        terms = (term for x in tensors if isinstance(x.owner, nn.Add) for term in x.owner.operands)
        gated = {x for x in terms if isinstance(x.owner, nn.Mul) and tensors & {*x.owner.operands}}
        if gated:
            found |= tensors | gated
    return found


def _by_role(readers: Iterable[tuple[Operation, int]]) -> list[list[Operation]]:
    """The ops that do the same to the operand at the same position, where there are several."""
    roles = defaultdict[Hashable, dict[Operation, None]](dict)
    for op, position in readers:
        roles[_role(op), position][op] = None
    return [list(ops) for ops in roles.values() if len(ops) > 1]


def _role(op: Operation) -> Hashable:
    constants = tuple(x if isinstance(x.owner, nn.Constant) else None for x in op.operands)
    return type(op), frozenset(op.properties.items()), constants
