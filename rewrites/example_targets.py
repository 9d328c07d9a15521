"""Small targets for the examples of rules that no shipped target needs."""

from xdsl.ir import Operation

from ..dialects import nn
from ..targets.limits import Limit
from ..targets.target import Target, Unit


def lacking(*kinds: type[nn.NN]) -> Target:
    """An integer target that runs every op but `kinds`."""
    return Target("example", (Unit("core", (Operation,)),), lacks=kinds, quantized=True)


def limited(*kinds: type[nn.NN], **most: int) -> Target:
    """An integer target that runs `kinds` only up to the `most` of each measure."""
    others = tuple(kind for kind in nn.DIALECT.operations if kind not in kinds)
    limits = tuple(Limit(measure, most=bound) for measure, bound in most.items())
    return Target("example", (Unit("core", others), Unit("small", kinds, limits)), quantized=True)
