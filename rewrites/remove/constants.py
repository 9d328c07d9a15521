"""Computing at compile time what does not depend on the inputs."""

from math import prod
from weakref import WeakKeyDictionary

from xdsl.ir import Operation

from ...dialects.nn import NN, Add, Cast, CastLike, Constant, Mul, constant, constant_value
from ...dialects.nn.casts import bits
from ...dialects.tensor_types import Tensor, Value, dtype, type_of
from ...errors import Error
from ...kernels.arrays import BOOL, Array
from ..examples import rand
from ..matching import Miss, known_array, require
from ..rule import rule

_SMALL = 4096
"""How many bytes any fold may add to the model."""
_RESERVE_SHARE = 0.02
"""How much of the size of the weights all larger folds may add between them."""
_RESERVES: WeakKeyDictionary[Operation, int] = WeakKeyDictionary()
"""The bytes that are left of that share, by module."""


def _constant_addend(x: Value) -> NN:
    return Add(x, Mul(rand(4), rand()).out)


@rule(_constant_addend, (3, 4))
def remove_constant_subgraph(op: NN) -> list[Value]:
    """op(constants) -> constant

    An op that must stay, such as a random one, sets `foldable = False`.
    """
    arrays = _constant_operands(op)
    if any(array.nbytes > _SMALL for array in arrays):  # The reserve never copies a weight.
        return folded(op, _SMALL)
    module = op.get_toplevel_object()
    assert isinstance(module, Operation)
    if module not in _RESERVES:
        weights = sum(_result_bytes(c) for c in module.walk() if isinstance(c, Constant))
        _RESERVES[module] = int(weights * _RESERVE_SHARE)
    results = folded(op, max(_SMALL, _RESERVES[module]))
    if (size := sum(map(_known_bytes, map(type_of, results)))) > _SMALL:
        _RESERVES[module] -= size
    return results


def folded(op: NN, max_growth: int) -> list[Value]:
    """The results of `op` as constants, unless they take over `max_growth` bytes more than now."""
    arrays = _constant_operands(op)
    require(not _widens_weight(op), "a narrow weight is never widened")
    freed = sum(_freed_bytes(operand, op) for operand in set(op.operands))
    # Checked before computing where the types tell, and afterwards for when they do not.
    _limit_growth(_result_bytes(op) - freed, max_growth)
    try:
        results = op.evaluate(arrays)
    except (Error, NotImplementedError) as error:
        raise Miss(f"it cannot be evaluated: {error}") from error
    _limit_growth(sum(result.nbytes for result in results) - freed, max_growth)
    return [constant(result) for result in results]


def _constant_operands(op: NN) -> list[Array]:
    if isinstance(op, Constant) or op.regions or not op.foldable:
        raise Miss(f"{op.name} is never folded")
    return [known_array(operand, "an operand") for operand in op.operands]


def _widens_weight(op: NN) -> bool:
    """Whether `op` undoes the compression of a matrix, which later stages want to see."""
    if not isinstance(op, Cast | CastLike):
        return False
    element, dims = type_of(op.x)
    narrow = element != BOOL and bits(element) < min(32, bits(dtype(op.out)))
    return narrow and len(dims or ()) >= 2


def _freed_bytes(operand: Value, op: NN) -> int:
    """What folding `op` saves of `operand`, if its other users fold too and take their part."""
    size = _known_bytes(type_of(operand))
    if size <= _SMALL:
        return size if all(use.operation is op for use in operand.uses) else 0
    for other in {use.operation for use in operand.uses} - {op}:
        if not (isinstance(other, NN) and other.foldable and not other.regions):
            return 0
        if any(constant_value(value) is None for value in other.operands):
            return 0
        size -= _result_bytes(other)
    return max(size, 0)


def _result_bytes(op: NN) -> int:
    return sum(map(_known_bytes, op.inferred_types()))


def _known_bytes(type: Tensor) -> int:
    return 0 if type.static_shape is None else prod(type.static_shape) * type.dtype.itemsize


def _limit_growth(growth: int, limit: int) -> None:
    require(growth <= limit, f"the model would grow by {growth} bytes")
