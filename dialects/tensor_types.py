"""Tensor types as xDSL attributes, and the types of values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeAlias, cast

from xdsl.dialects import builtin
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.utils.hints import isa

from ..errors import ShapeError
from ..kernels.arrays import DType, Ints, dtype_named
from ..kernels.extents import Extents
from ..limits import check_shape
from .names import escape, unescape
from .tensor import UNKNOWN as UNKNOWN
from .tensor import Dim as Dim
from .tensor import Shape as Shape
from .tensor import Tensor as Tensor
from .tensor import best_known as best_known
from .tensor import from_label, to_label
from .tensor import tensor as tensor
from .xdsl_internals import kept_on

Value: TypeAlias = SSAValue[Attribute]


@irdl_attr_definition
class ForeignType(ParametrizedAttribute, TypeAttribute):
    """The type of a sequence, an optional, a map or strings, which only `nn.opaque` handles."""

    name = "nn.foreign"

    proto: builtin.StringAttr
    """ONNX's TypeProto in protobuf's text format, escaped."""


def _element_types_by_name() -> dict[str, Attribute]:
    unsigned = builtin.Signedness.UNSIGNED
    by_name: dict[str, Attribute] = {
        "bool": builtin.i1,
        "float16": builtin.f16,
        "float32": builtin.f32,
        "float64": builtin.f64,
        "bfloat16": builtin.BFloat16Type(),
        "float8_e4m3fn": builtin.Float8E4M3FNType(),
        "float8_e4m3fnuz": builtin.Float8E4M3FNUZType(),
        "float8_e5m2": builtin.Float8E5M2Type(),
        "float8_e5m2fnuz": builtin.Float8E5M2FNUZType(),
        "float8_e8m0fnu": builtin.Float8E8M0FNUType(),
        "float6_e2m3fn": builtin.Float6E2M3FNType(),
        "float6_e3m2fn": builtin.Float6E3M2FNType(),
        "float4_e2m1fn": builtin.Float4E2M1FNType(),
        "complex64": builtin.ComplexType(builtin.f32),
        "complex128": builtin.ComplexType(builtin.f64),
    }
    for bits in (2, 4, 8, 16, 32, 64):
        by_name[f"int{bits}"] = builtin.IntegerType(bits)
        by_name[f"uint{bits}"] = builtin.IntegerType(bits, unsigned)
    return by_name | {UNKNOWN.name: builtin.NoneType()}


class _ElementTypes(Mapping[DType, Attribute]):
    """Looks types up by name, so that the narrow ones are imported only when they occur."""

    by_name = _element_types_by_name()

    def __getitem__(self, element: DType) -> Attribute:
        return self.by_name[getattr(element, "name", "")]

    def __iter__(self) -> Iterator[DType]:
        return map(dtype_named, self.by_name)

    def __len__(self) -> int:
        return len(self.by_name)


ELEMENT_TYPES = _ElementTypes()
_NAMES = {attr: name for name, attr in ELEMENT_TYPES.by_name.items()}


def element_dtype(attr: Attribute) -> DType:
    if attr not in _NAMES:
        raise ShapeError(f"{attr} is not a supported element type")
    return dtype_named(_NAMES[attr])


@lru_cache(maxsize=4096)
def to_attribute(type: Tensor) -> Attribute:
    """`tensor<?x3xf32, ["N"]>`: the encoding has a label for each dynamic dim."""
    if type.dtype not in ELEMENT_TYPES:
        raise ShapeError(f"{type.dtype} is not a supported element type")
    element = ELEMENT_TYPES[type.dtype]
    if type.shape is None:
        return builtin.UnrankedTensorType(element)
    check_shape(type.shape)
    if any(isinstance(d, int) and d < 0 for d in type.shape):
        raise ShapeError(f"the shape of {type} has a negative extent")
    extents = [d if isinstance(d, int) else builtin.DYNAMIC_INDEX for d in type.shape]
    names = [str(to_label(d)) for d in type.shape if not isinstance(d, int)]
    encoding = builtin.ArrayAttr([builtin.StringAttr(escape(name)) for name in names])
    return builtin.TensorType(element, extents, encoding if any(names) else builtin.NoneAttr())


def from_attribute(attr: Attribute) -> Tensor:
    # Kept on the attribute: hashing an xDSL type costs as much as decoding it.
    return kept_on(attr, "_npuc_tensor", _decode)


def _decode(attr: Attribute) -> Tensor:
    if isinstance(attr, ForeignType):
        return Tensor(UNKNOWN, None)
    if isinstance(attr, builtin.UnrankedTensorType):
        unranked = cast(builtin.UnrankedTensorType[Attribute], attr)
        return Tensor(element_dtype(unranked.element_type), None)
    if not isinstance(attr, builtin.TensorType):
        raise ShapeError(f"expected a tensor, not {attr}")
    ranked = cast(builtin.TensorType[Attribute], attr)
    check_shape(ranked.get_shape())
    names = iter(_dim_names(ranked))
    dims = [d if d >= 0 else from_label(next(names, "")) for d in ranked.get_shape()]
    return Tensor(element_dtype(ranked.element_type), tuple(dims))


def _dim_names(type: builtin.TensorType[Attribute]) -> list[str]:
    if isinstance(type.encoding, builtin.NoneAttr):
        return []
    open_dims = sum(d < 0 for d in type.get_shape())
    names = type.encoding
    if isa(names, builtin.ArrayAttr[builtin.StringAttr]) and len(names) <= open_dims:
        return [unescape(name.data) for name in names]
    raise ShapeError(f"the encoding of {type} must be a list with a name for each `?`")


def type_of(value: Value) -> Tensor:
    """The element type and the shape of a tensor."""
    return from_attribute(value.type)


def dtype(value: Value) -> DType:
    """The element type of a tensor."""
    return type_of(value).dtype


def shape(value: Value) -> Shape | None:
    """The dims of a tensor, or None if its rank is not known."""
    return type_of(value).shape


def rank(value: Value) -> int | None:
    dims = shape(value)
    return None if dims is None else len(dims)


def static_shape(value: Value) -> Ints | None:
    return type_of(value).static_shape


def exact_shape(value: Value) -> Extents:
    """The shape of a value whose every dim has to be a number or a formula by now."""
    dims = shape(value)
    if dims is None or None in dims:
        raise ShapeError(f"{type_of(value)} has unknown extents; specialize the graph first")
    return cast(Extents, dims)


def extents(value: Value) -> Ints:
    """The shape of a value that has to be static by now."""
    dims = static_shape(value)
    if dims is None:
        raise ShapeError(f"{type_of(value)} is not a static shape; fix the open dims with --shape")
    return dims
