"""Computing at compile time what does not depend on the inputs."""

from math import prod
from weakref import WeakKeyDictionary

from xdsl.ir import Operation

from ...dialects.nn import (
    NN,
    Add,
    Cast,
    CastLike,
    Constant,
    MatMul,
    Mul,
    Softmax,
    constant,
    constant_value,
)
from ...dialects.nn.casts import bits
from ...dialects.tensor_types import Tensor, Value, dtype, static_shape, type_of
from ...errors import Error
from ...kernels.arrays import BOOL, I64, Array
from ..examples import rand
from ..matching import Miss, known_array, require
from ..rule import rule

_SMALL = 4096
"""How many bytes any fold may add to the model."""
_RESERVE_SHARE = 0.02
"""How much of the size of the weights all larger folds may add between them."""
_RESERVES: WeakKeyDictionary[Operation, int] = WeakKeyDictionary()
"""The bytes that are left of that share, by module."""
_MAX_CHAIN, _MAX_PASSING = 8, 1 << 24
"""How many ops one fold may pass through, and how many bytes each of them may give."""


def _constant_addend(x: Value) -> NN:
    return Add(x, Mul(rand(4), rand()).out)


@rule(_constant_addend, (3, 4))
def remove_constant_subgraph(op: NN) -> list[Value]:
    """op(constants) -> constant

    An op that must stay, such as a random one, sets `foldable = False`.
    """
    arrays = _constant_operands(op)
    if any(map(_is_weight, arrays)):  # The reserve never copies one.
        return folded(op, _SMALL)
    module = op.get_toplevel_object()
    assert isinstance(module, Operation)
    if module not in _RESERVES:
        weights = sum(_result_bytes(c) for c in module.walk() if isinstance(c, Constant))
        _RESERVES[module] = int(weights * _RESERVE_SHARE)
    results = folded(op, max(_SMALL, _RESERVES[module]))
    if (growth := sum(map(_known_bytes, map(type_of, results))) - _freed_by(op)) > _SMALL:
        _RESERVES[module] -= growth
    return results


def _is_weight(array: Array) -> bool:
    """Masks and tables of indices are not, however large."""
    return array.nbytes > _SMALL and array.dtype not in (BOOL, I64)


def _constant_outer_product(x: Value) -> NN:
    table = MatMul(rand(64, 2), rand(2, 64)).out
    return Add(x, MatMul(Softmax(table).out, rand(64, 2)).out)


@rule(_constant_outer_product, (64, 2))
def remove_constant_chain(op: NN) -> dict[Value, Value]:
    """g(f(constants), constants) -> constant, where only the values in between are too large"""
    chain = [op]
    _constant_operands(op)
    freed = _freed_by(op)
    while _result_bytes(chain[-1]) - freed > _SMALL:
        last = chain[-1]
        require(len(chain) < _MAX_CHAIN, "the result stays too large")
        require(_result_bytes(last) <= _MAX_PASSING, "a value in between is too large to compute")
        user = last.out.get_user_of_unique_use()
        if not isinstance(user, NN) or len(last.results) > 1 or user.parent is not op.parent:
            raise Miss("the result is too large, and is not read by just one op")
        _constant_operands(user, last.out)
        chain.append(user)
        freed += sum(_freed_bytes(x, user) for x in set(user.operands) - {last.out})
    require(len(chain) > 1, "there is no chain")
    require(not any(map(_widens_weight, chain)), "a narrow weight is never widened")
    require(all(static_shape(x) is not None for x in chain[-1].results), "the size is unknown")
    results: list[Array] = []
    for step in chain:
        arrays = map(constant_value, step.operands)
        results = _evaluated(step, [results[0] if array is None else array for array in arrays])
    return dict(zip(chain[-1].results, map(constant, results), strict=True))


def folded(op: NN, max_growth: int) -> list[Value]:
    """The results of `op` as constants, unless they take over `max_growth` bytes more than now."""
    arrays = _constant_operands(op)
    require(not _widens_weight(op), "a narrow weight is never widened")
    freed = _freed_by(op)
    # Checked before computing where the types tell, and afterwards for when they do not.
    _limit_growth(_result_bytes(op) - freed, max_growth)
    results = _evaluated(op, arrays)
    _limit_growth(sum(result.nbytes for result in results) - freed, max_growth)
    return [constant(result) for result in results]


def _evaluated(op: NN, arrays: list[Array]) -> list[Array]:
    try:
        return op.evaluate(arrays)
    except (Error, NotImplementedError) as error:
        raise Miss(f"it cannot be evaluated: {error}") from error


def _constant_operands(op: NN, apart_from: Value | None = None) -> list[Array]:
    if isinstance(op, Constant) or op.regions or not op.foldable:
        raise Miss(f"{op.name} is never folded")
    return [known_array(x, "an operand") for x in op.operands if x is not apart_from]


def _widens_weight(op: NN) -> bool:
    """Whether `op` undoes the compression of a matrix, which later stages want to see."""
    if not isinstance(op, Cast | CastLike):
        return False
    element, dims = type_of(op.x)
    narrow = element != BOOL and bits(element) < min(32, bits(dtype(op.out)))
    return narrow and len(dims or ()) >= 2


def _freed_by(op: NN) -> int:
    return sum(_freed_bytes(operand, op) for operand in set(op.operands))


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
