"""The type of any ONNX value as an attribute, and back."""

from google.protobuf import text_format
from onnx import TensorProto, TypeProto, helper
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute

from ...dialects.names import escape, unescape
from ...dialects.tensor import name_of
from ...dialects.tensor_types import (
    UNKNOWN,
    ForeignType,
    Tensor,
    Value,
    from_attribute,
    to_attribute,
)
from ...errors import Error
from .tensors import tensor_type


def value_type(proto: TypeProto) -> Attribute:
    kind = proto.WhichOneof("value")
    if kind is None or (kind == "tensor_type" and not proto.tensor_type.elem_type):
        return to_attribute(Tensor(UNKNOWN, None))
    if kind == "tensor_type" and proto.tensor_type.elem_type != TensorProto.STRING:
        return to_attribute(tensor_type(proto))
    return ForeignType(StringAttr(escape(text_format.MessageToString(proto, as_one_line=True))))


def type_proto(attr: Attribute) -> TypeProto:
    """Empty for a type of which nothing is known."""
    if isinstance(attr, ForeignType):
        try:
            return text_format.Parse(unescape(attr.proto.data), TypeProto())
        except text_format.ParseError as error:
            raise Error(f"{attr} is not an ONNX type: {error}") from error
    type = from_attribute(attr)
    if type.dtype == UNKNOWN:
        return TypeProto()
    dims = (
        None
        if type.shape is None
        else [d if isinstance(d, int) else name_of(d) for d in type.shape]
    )
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(type.dtype), dims)


def is_foreign(value: Value | None) -> bool:
    return value is not None and isinstance(value.type, ForeignType)
