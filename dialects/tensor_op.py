"""The base of every op that maps tensors to tensors."""

from collections.abc import Sequence

from xdsl.ir import Attribute, OpTraits
from xdsl.traits import Pure

from ..errors import ShapeError
from .definition import FieldOp
from .tensor_types import Tensor, Value, to_attribute, type_of


class TensorOp(FieldOp):
    traits = OpTraits(lambda: (Pure(),))

    @property
    def out(self) -> Value:
        """The first result."""
        return self.results[0]

    @property
    def may_never_run(self) -> bool:
        """Whether it is in a branch or a loop, where being ill-typed is a fault only if it runs."""
        return isinstance(self.parent_op(), TensorOp)

    def infer(self) -> Tensor | list[Tensor]:
        """The result types, as far as they are known. Raises `ShapeError` for bad operands."""
        raise NotImplementedError

    def inferred_types(self) -> list[Tensor]:
        types = self.infer()
        return [types] if isinstance(types, Tensor) else types

    def result_attributes(self) -> Sequence[Attribute]:
        return [to_attribute(type) for type in self.inferred_types()]

    def check_results(self) -> None:
        """A result may say more or less than inference does, but nothing against it."""
        try:
            inferred = self.inferred_types()
        except ShapeError:
            if self.may_never_run:
                return
            raise
        if len(inferred) != len(self.results):
            raise ShapeError(f"expected {len(inferred)} results, got {len(self.results)}")
        for result, expected in zip(self.results, inferred, strict=True):
            if not type_of(result).compatible(expected):
                raise ShapeError(f"the result is {expected}, not {type_of(result)}")


def check(ok: object, problem: str) -> None:
    """Refuse an op's operands or properties unless `ok`."""
    if not ok:
        raise ShapeError(problem)
