"""What a written `.tflite` file takes, gives and runs."""

from collections import Counter

from ..formats.tflite.writer.subgraph import Subgraph, Tensor
from .output import Row, Table


def tflite_tables(subgraph: Subgraph) -> list[Table]:
    counts = Counter((each.builtin, each.output.dtype.name) for each in subgraph.operators)
    operators = [
        {"operator": builtin, "type": element, "count": count}
        for (builtin, element), count in sorted(counts.items())
    ]
    return [
        Table("inputs", "Inputs", [_port(*port) for port in subgraph.inputs.items()], _FORMATS),
        Table("outputs", "Outputs", [_port(*port) for port in subgraph.outputs.items()], _FORMATS),
        Table("operators", "Operators", operators),
    ]


_FORMATS = {"scale": ".9g"}


def _port(name: str, tensor: Tensor) -> Row:
    return {
        "name": name,
        "type": tensor.dtype.name,
        "shape": tensor.shape,
        "scale": tensor.grid and tensor.grid.scale,
        "zero_point": tensor.grid and tensor.grid.zero_point,
    }
