"""If, Loop and Scan nodes to ops with regions."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias

from onnx import GraphProto
from xdsl.ir import Region

from ...dialects import nn
from ...dialects.nn.control_flow import either
from ...dialects.nn.loops import scan_slices
from ...dialects.nn.onnx_node import OnnxNode
from ...dialects.tensor_types import Tensor, Value, type_of
from ...errors import Error, blaming
from ...kernels.arrays import BOOL, I64
from .value_types import is_foreign

ImportRegion: TypeAlias = Callable[[GraphProto, Sequence[Tensor]], Region]
"""Imports a subgraph whose inputs have the given types."""

_WIDENINGS = 3
"""After this many attempts, a carried value whose shape still changes loses its rank too."""


def import_control_flow(
    cls: type[nn.ControlFlow], node: OnnxNode, import_region: ImportRegion
) -> Sequence[Value] | None:
    """The results of the new op; None if the node yields anything but numeric tensors."""
    regions: dict[str, Any] = {}
    try:
        for field in cls.region_fields:
            with blaming(field.name):
                graph = node.attributes[field.name]
                regions[field.name] = _import_body(cls, node, graph, import_region)
        if not any(is_foreign(value) for r in regions.values() for value in nn.yielded(r)):
            omitted = {
                f.name: None
                for f, value in zip(cls.operand_fields, node.inputs, strict=False)
                if value is None
            }
            results, regions = node.build(cls, **regions, **omitted).results, {}
            return results
        return None
    finally:
        for unused in regions.values():
            unused.drop_all_references()


def _import_body(
    cls: type[nn.ControlFlow], node: OnnxNode, graph: GraphProto, import_region: ImportRegion
) -> Region:
    inputs = [value for value in node.inputs[2 if cls is nn.Loop else 0 :] if value is not None]
    if cls is nn.Loop:
        # Exporters declare the counter and the condition as scalars or as vectors of one element.
        ranks = [len(info.type.tensor_type.shape.dim) for info in graph.input[:2]]
        control = [Tensor(t, (1,) * rank) for t, rank in zip((I64, BOOL), ranks, strict=False)]
        return _settle(inputs, 1, lambda carried: import_region(graph, [*control, *carried]))
    if cls is nn.Scan:
        scanned, axes = node.attributes["num_scan_inputs"], node.attributes.get("scan_input_axes")
        _, slices = scan_slices(inputs, scanned, axes or ())
        return _settle(inputs[:-scanned], 0, lambda state: import_region(graph, [*state, *slices]))
    return import_region(graph, [])


def _settle(
    initial: Sequence[Value], first: int, import_body: Callable[[list[Tensor]], Region]
) -> Region:
    """Import a body until its carried types cover what it yields, from position `first` on.

    It is imported anew each time, because the ops chosen for a node depend on its operands' types.
    """
    types = [type_of(value) for value in initial]
    for attempt in count(1):
        body = import_body(types)
        results = nn.yielded(body)[first:]
        try:
            if len(results) < len(types):
                raise Error(f"it yields {len(results)} of {len(types)} carried values")
            wider = [either(t, type_of(value)) for t, value in zip(types, results, strict=False)]
        except Error:
            body.drop_all_references()
            raise
        if wider == types:
            return body
        body.drop_all_references()
        types = [
            new if new == old or attempt < _WIDENINGS else Tensor(new.dtype, None)
            for old, new in zip(types, wider, strict=True)
        ]
    raise AssertionError("types only ever widen")
