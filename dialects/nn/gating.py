"""Gated units."""

from collections.abc import Sequence

from ..definition import op
from ..tensor_types import Tensor, Value, dtype, shape, tensor
from .activations import Sigmoid
from .arithmetic import Mul
from .composite import Composite
from .kinds import Kind
from .shapes import divided_evenly, normalize_axis, with_dim
from .slicing import Split


@op("nn.glu")
class GLU(Composite):
    """The first half of `x` along `axis`, times the sigmoid of the second half."""

    x: Value
    axis: int = -1

    def infer(self) -> Tensor:
        element, dims = Kind.FLOATS.checked(dtype(self.x)), shape(self.x)
        if dims is None:
            return tensor(element, None)
        axis = normalize_axis(self.axis, len(dims))
        half = divided_evenly(dims[axis], 2, f"an extent of {dims[axis]} has no equal halves")
        return tensor(element, with_dim(dims, axis, half))

    def expand(self) -> Sequence[Value]:
        content, gate = Split(self.x, axis=self.axis, outputs=2).results
        return Mul(content, Sigmoid(gate).out).results
