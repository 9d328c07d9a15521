"""The op that carries any ONNX node that no other op expresses."""

from dataclasses import KW_ONLY

from xdsl.ir import OpTraits

from ..definition import Values, op
from ..properties import Strings
from ..tensor_data import TensorData
from ..tensor_types import UNKNOWN, Tensor
from .base import NN


@op("nn.opaque")
class Opaque(NN):
    """An ONNX node, kept as it came. Its results have whatever types they are given."""

    traits = OpTraits(tuple)  # Not pure: it may be random, so two equal ones are not one.
    foldable = False
    deterministic = False

    inputs: Values
    """The node's inputs, with None for those it omits, and then a value for each capture."""
    _: KW_ONLY
    op_type: str
    domain: str = ""
    opset: int
    """The version of `domain`."""
    outputs: int
    """How many outputs the node names. Those it omits have no result."""
    captures: Strings = ()
    """The outer names that the node's subgraphs read."""
    proto: TensorData
    """A serialized model of just this node, which `formats.onnx.opaque` reads."""

    def infer(self) -> list[Tensor]:
        return [Tensor(UNKNOWN, None)] * self.outputs
