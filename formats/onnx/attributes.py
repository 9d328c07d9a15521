"""The attributes in which a module keeps a model's metadata. Reading them needs no `onnx`."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, TypeAttribute

from ...dialects.attributes import declare
from ...dialects.tensor_types import UNKNOWN, Tensor, to_attribute


def _is_table_of(kind: type[Attribute], attr: Attribute) -> bool:
    return isinstance(attr, DictionaryAttr) and all(isinstance(v, kind) for v in attr.data.values())


def _lists_types(attr: Attribute) -> bool:
    entries = cast(Iterable[Attribute], attr)
    return isinstance(attr, ArrayAttr) and all(isinstance(e, TypeAttribute) for e in entries)


_STRING_TABLE = partial(_is_table_of, StringAttr)
_KINDS: dict[str, object] = {
    "opset_import": partial(_is_table_of, IntegerAttr),
    "ir_version": int,
    "model_version": int,
    "producer_name": str,
    "producer_version": str,
    "domain": str,
    "doc_string": str,
    "graph_name": str,
    "graph_doc_string": str,
    "metadata_props": _STRING_TABLE,
    "graph_metadata_props": _STRING_TABLE,
    "value_doc_strings": _STRING_TABLE,
    "output_types": _lists_types,
}

ATTRIBUTE_NAMES = {key: declare(f"onnx.{key}", kind, on=ModuleOp) for key, kind in _KINDS.items()}
"""The attribute for each field of a model."""


def select_output_types(module: ModuleOp, old: Sequence[str], new: Sequence[str]) -> None:
    """Keep the declared types in step as the outputs change. An inner tensor has none."""
    key = ATTRIBUTE_NAMES["output_types"]
    if key in module.attributes:
        declared = dict(zip(old, cast(Iterable[Attribute], module.attributes[key]), strict=False))
        undeclared = to_attribute(Tensor(UNKNOWN, None))
        module.attributes[key] = ArrayAttr([declared.get(name, undeclared) for name in new])
