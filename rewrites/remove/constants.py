"""Computing at compile time what does not depend on the inputs."""

from math import prod

from ...dialects.nn import NN, Add, Constant, Mul, constant
from ...dialects.tensor_types import Tensor, Value
from ...errors import Error
from ..examples import rand
from ..matching import Miss, known_array, require
from ..rule import rule

_MAX_GROWTH = 4096
"""How many bytes one fold may add to the model."""


def _constant_addend(x: Value) -> NN:
    return Add(x, Mul(rand(4), rand()).out)


@rule(_constant_addend, (3, 4))
def remove_constant_subgraph(op: NN) -> list[Value]:
    """op(constants) -> constant

    An op that must stay, such as a random one, sets `foldable = False`.
    """
    return folded(op, _MAX_GROWTH)


def folded(op: NN, max_growth: int) -> list[Value]:
    """The results of `op` as constants, unless they take over `max_growth` bytes more than now."""
    if isinstance(op, Constant) or op.regions or not op.foldable:
        raise Miss(f"{op.name} is never folded")
    arrays = [known_array(operand, "an operand") for operand in op.operands]
    freed = sum(
        array.nbytes
        for operand, array in dict(zip(op.operands, arrays, strict=True)).items()
        if all(use.operation is op for use in operand.uses)
    )
    # Checked before computing where the types tell, and afterwards for when they do not.
    _limit_growth(sum(map(_known_bytes, op.inferred_types())) - freed, max_growth)
    try:
        results = op.evaluate(arrays)
    except (Error, NotImplementedError) as error:
        raise Miss(f"it cannot be evaluated: {error}") from error
    _limit_growth(sum(result.nbytes for result in results) - freed, max_growth)
    return [constant(result) for result in results]


def _known_bytes(type: Tensor) -> int:
    return 0 if type.static_shape is None else prod(type.static_shape) * type.dtype.itemsize


def _limit_growth(growth: int, limit: int) -> None:
    require(growth <= limit, f"the model would grow by {growth} bytes")
