"""What `npuc info` prints."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from onnx import ModelProto

from ..api.compiled import TensorInfo
from ..api.describe import description_of
from ..api.graph import Graph
from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.names import describe
from ..formats.onnx.reference import operator_of
from ..formats.onnx.restore import own_opset
from ..formats.onnx.runnable import unrunnable
from ..formats.onnx.structure import nested_nodes
from ..lowering.cost_model.multiply_adds import multiply_adds
from .optimizer_tables import count_parameters, measure
from .output import Row, Table


def model_tables(graph: Graph, file: Path, *, is_cut: bool) -> list[Table]:
    """An ONNX file is described in its own nodes; a part of one, or IR, in npuc's ops."""
    ops = [op for op in graph.module.walk() if isinstance(op, nn.NN)]
    opsets = {"": own_opset(graph.module)}
    operators = [_operator(op) for op in ops]
    if file.is_file() and file.suffix.lower() == ".onnx":
        model = ModelProto.FromString(file.read_bytes())
        opsets = {entry.domain: entry.version for entry in model.opset_import}
        if not is_cut:
            nodes = nested_nodes(model.graph.node)
            operators = [f"{node.domain}.{node.op_type}".lstrip(".") for node in nodes]
    counts = Counter(name for name in operators if name != "Constant")
    size = measure(graph, file) | {"nodes": counts.total()}
    if is_cut:
        size["parameters"] = count_parameters(graph)
    size["macs"] = multiply_adds(*main_function(graph.module).body.ops)
    versions = [{"domain": domain or "ai.onnx", "version": v} for domain, v in opsets.items() if v]
    refused: list[Row] = [
        {"op": operator, "nodes": len(alike), "first": describe(alike[0]), "reason": reason}
        for (operator, reason), alike in unrunnable(ops).items()
    ]
    description = description_of(graph.module)
    return [
        Table("inputs", "Inputs", _tensor_rows(description.inputs)),
        Table("outputs", "Outputs", _tensor_rows(description.outputs)),
        Table("opsets", "Opsets", versions),
        Table("ops", "Ops", [{"op": name, "nodes": n} for name, n in counts.most_common()]),
        Table("size", "Size", [size], dict.fromkeys(size, ",")),
        Table("cannot_run", "Ops that cannot run", refused),
    ]


def _operator(op: nn.NN) -> str:
    if isinstance(op, nn.Opaque):
        return operator_of(op)
    return "Constant" if isinstance(op, nn.Constant) else op.onnx or op.name


def _tensor_rows(tensors: Mapping[str, TensorInfo]) -> list[Row]:
    return [
        {"name": name, "type": info.dtype.name, "shape": _shape_text(info)}
        for name, info in tensors.items()
    ]


def _shape_text(info: TensorInfo) -> str:
    if info.shape is None:
        return "any rank"
    return f"[{', '.join('?' if dim is None else str(dim) for dim in info.shape)}]"
