"""A scatter to constant indices is one node in a file, but may need no indices to run."""

from ...dialects import nn
from ...dialects.tensor_types import Value
from ...rewrites.remove.scatters import as_concat
from ...rewrites.rule import rule


def _inner_rows(x: Value, updates: Value) -> nn.NN:
    return nn.ScatterND(x, nn.constant([[1], [2]]), updates)


@rule(_inner_rows, (4, 3), (2, 3), exactness="exact", stage="lowering")
def replace_scatter_route(op: nn.ScatterND) -> Value:
    """ScatterND to a box, also of constant indices -> Concat"""
    return as_concat(op)
