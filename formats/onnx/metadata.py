"""What a model says about itself, kept as attributes of the module."""

from collections.abc import Mapping

from onnx import FunctionProto, ModelProto, defs
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute

from ...dialects.names import escape
from ...errors import Error
from .attributes import ATTRIBUTE_NAMES
from .nodes import DEFAULT_DOMAIN, domain_of
from .tensors import text
from .value_types import value_type


def opsets_of(model: ModelProto | FunctionProto) -> dict[str, int]:
    opsets = {domain_of(entry): entry.version for entry in model.opset_import}
    newest = defs.onnx_opset_version()
    if not 1 <= opsets.get(DEFAULT_DOMAIN, 1) <= newest:
        raise Error(f"opset {opsets[DEFAULT_DOMAIN]} is unknown; the newest is {newest}")
    for domain, version in opsets.items():
        if not 0 <= version < 1 << 31:
            raise Error(f"opset {version} of {domain} is out of range")
    return opsets


def module_attributes(model: ModelProto, least_opset: int) -> dict[str, Attribute]:
    """Everything that the model sets, under `onnx.` and the name of its field."""
    versions = opsets_of(model)
    if versions.get(DEFAULT_DOMAIN, 0) < least_opset:
        versions[DEFAULT_DOMAIN] = least_opset
    opsets = {escape(domain): IntegerAttr(version, i64) for domain, version in versions.items()}
    numbers = {"ir_version": model.ir_version, "model_version": model.model_version}
    strings = {
        "producer_name": model.producer_name,
        "producer_version": model.producer_version,
        "domain": model.domain,
        "doc_string": model.doc_string,
        "graph_name": model.graph.name,
        "graph_doc_string": model.graph.doc_string,
    }
    attributes: dict[str, Attribute] = {"opset_import": DictionaryAttr(opsets)}
    attributes |= {key: IntegerAttr(value, i64) for key, value in numbers.items() if value}
    attributes |= {key: _string(value) for key, value in strings.items() if value}
    graph = model.graph
    tables = {
        "metadata_props": {entry.key: entry.value for entry in model.metadata_props},
        "graph_metadata_props": {entry.key: entry.value for entry in graph.metadata_props},
        "value_doc_strings": {
            info.name: info.doc_string for info in (*graph.input, *graph.output) if info.doc_string
        },
    }
    attributes |= {key: _table(entries) for key, entries in tables.items() if entries}
    # As declared, with the model's names for their dims. The function has the inferred types.
    attributes["output_types"] = ArrayAttr([value_type(info.type) for info in graph.output])
    return {ATTRIBUTE_NAMES[key]: value for key, value in attributes.items()}


def _string(value: str) -> StringAttr:
    return StringAttr(escape(text(value)))


def _table(entries: Mapping[str, str]) -> DictionaryAttr:
    return DictionaryAttr({escape(text(key)): _string(value) for key, value in entries.items()})
