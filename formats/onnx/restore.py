"""Putting back into an exported model what `metadata.py` keeps of the original."""

from collections.abc import Iterable, Mapping
from typing import cast

from onnx import ModelProto
from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute

from ...dialects.names import unescape
from ...dialects.tensor_types import UNKNOWN, Tensor, from_attribute, to_attribute
from .nodes import DEFAULT_DOMAIN
from .value_types import type_proto, value_type


def own_opset(module: ModuleOp) -> int:
    """The standard opset of the model that `module` came from; 0 if there was none."""
    return _number(_entries(module, "opset_import").get(DEFAULT_DOMAIN))


def restore_metadata(module: ModuleOp, model: ModelProto) -> None:
    """The inverse of `module_attributes`, but for the opsets, which follow the nodes."""
    graph, kept = model.graph, module.attributes
    graph.name = "main"
    for name in ("ir_version", "model_version"):
        if number := _number(kept.get(f"onnx.{name}")):
            setattr(model, name, number)
    for owner, prefix, names in (
        (model, "", ("producer_name", "producer_version", "domain", "doc_string")),
        (graph, "graph_", ("name", "doc_string")),
    ):
        for name in names:
            if string := _string(kept.get(f"onnx.{prefix}{name}")):
                setattr(owner, name, string)
        for key, value in _entries(module, f"{prefix}metadata_props").items():
            owner.metadata_props.add(key=key, value=_string(value))
    doc_strings = _entries(module, "value_doc_strings")
    for info in (*graph.input, *graph.output):
        if info.name in doc_strings:
            info.doc_string = _string(doc_strings[info.name])
    declared = cast(Iterable[Attribute], kept.get("onnx.output_types", ()))
    for info, type in zip(graph.output, declared, strict=False):
        info.type.CopyFrom(type_proto(_output_type(value_type(info.type), type)))


def _output_type(inferred: Attribute, declared: Attribute) -> Attribute:
    """The declaration, with the extents that are now static, unless it has gone stale."""
    ours, theirs = from_attribute(inferred), from_attribute(declared)
    if ours.dtype == UNKNOWN:
        return inferred if declared == to_attribute(Tensor(UNKNOWN, None)) else declared
    return to_attribute(theirs.refined(ours)) if ours.compatible(theirs) else inferred


def _entries(module: ModuleOp, name: str) -> Mapping[str, Attribute]:
    found = module.attributes.get(f"onnx.{name}")
    entries = found.data.items() if isinstance(found, DictionaryAttr) else ()
    return {unescape(key): value for key, value in entries}


def _number(attr: Attribute | None) -> int:
    return attr.value.data if isinstance(attr, IntegerAttr) else 0


def _string(attr: Attribute | None) -> str:
    return unescape(attr.data) if isinstance(attr, StringAttr) else ""
