"""A graph's inputs, outputs and metadata, as a program tells them."""

from collections.abc import Mapping
from typing import Any

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names, main_function, output_names, returned
from ..dialects.loop import layout_of
from ..dialects.names import unescape
from ..dialects.tensor import Dim, name_of
from ..dialects.tensor_types import Tensor, Value, from_attribute, type_of
from ..formats.onnx.attributes import ATTRIBUTE_NAMES
from .compiled import Description, Metadata, TensorInfo
from .feeds import Signature

_TEXTS = {
    "producer_name": "producer_name",
    "graph_name": "graph_name",
    "graph_description": "graph_doc_string",
    "domain": "domain",
    "description": "doc_string",
}


def signature_of(function: FuncOp) -> Signature:
    inputs = dict(zip(input_names(function), map(declared_type, function.args), strict=True))
    defaults = {name: value.data for name, value in input_defaults(function).items()}
    return Signature(inputs, defaults, output_names(function))


def declared_type(value: Value) -> Tensor:
    lowered = isinstance(value.type, MemRefType)
    return Tensor(*layout_of(value)[:2]) if lowered else type_of(value)


def description_of(module: ModuleOp) -> Description:
    function = main_function(module)
    fields = {key: module.attributes.get(name) for key, name in ATTRIBUTE_NAMES.items()}
    stated: dict[str, Any] = {key: attr for key, attr in fields.items() if attr is not None}
    inputs = {name: _info(type) for name, type in signature_of(function).inputs.items()}
    declared = dict(enumerate(map(from_attribute, stated.get("output_types", ()))))
    results = enumerate(zip(output_names(function), returned(function), strict=True))
    outputs = {name: _info(declared_type(value), declared.get(at)) for at, (name, value) in results}
    return Description(inputs, outputs, _metadata(stated))


def _info(inferred: Tensor, declared: Tensor | None = None) -> TensorInfo:
    """Inference has the say on numbers, and the model on names."""
    if declared is not None and declared.compatible(inferred):
        inferred = declared.refined(inferred)
    shape = None if inferred.shape is None else tuple(map(_shown, inferred.shape))
    return TensorInfo(inferred.dtype, shape)


def _shown(dim: Dim) -> int | str | None:
    return dim if isinstance(dim, int) else name_of(dim)


def _metadata(stated: Mapping[str, Any]) -> Metadata:
    texts = {field: unescape(stated[key].data) for field, key in _TEXTS.items() if key in stated}
    table: dict[str, Any] = stated["metadata_props"].data if "metadata_props" in stated else {}
    properties = {unescape(key): unescape(value.data) for key, value in table.items()}
    version = stated["model_version"].value.data if "model_version" in stated else 0
    return Metadata(**texts, version=version, properties=properties)
