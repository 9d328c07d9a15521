"""`@op`: one annotated class gives an op its constructor, accessors, verifier and syntax.

    @op("nn.transpose")
    class Transpose(NN):
        x: Value
        perm: Ints

Fields of type `Value`, `Value | None` and `Values` are operands (`Values` at most once, last).
`Region` fields are regions. Any other field is a property, which reads back as a Python value.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import KW_ONLY, MISSING, dataclass
from functools import cache, cached_property, reduce
from inspect import get_annotations
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Self,
    TypeAlias,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

from xdsl.ir import Attribute, Operation, OpTraits, Region
from xdsl.irdl import AnyAttr, OpDef, OptPropertyDef, RegionDef, VarOperandDef, VarResultDef
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ..errors import Error, blaming
from ..kernels.arrays import Ints
from .properties import CODECS, Codec
from .tensor_types import Value
from .xdsl_internals import PlainOperation, give_results, initialize, raw_operands

Values: TypeAlias = Sequence[Value]

_OMITTED = "omitted"
"""The property that lists optional operands left out before one that is given."""
_OMITTED_CODEC = CODECS[Ints]
_EQSAT_COST = "eqsat_cost"
"""xDSL's equality saturation notes it on any op, without a dialect's prefix."""
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.]*)\s*=")


class OpError(Error):
    """A fault of `op`, which need not be the op being verified. A reader adds the file and line."""

    def __init__(self, op: Operation, message: str) -> None:
        super().__init__(f"{op.name}: {message}")
        self.op = op


@dataclass(frozen=True)
class Field:
    name: str
    type: object
    """The annotation, less its `| None`."""
    optional: bool
    default: Any
    keyword_only: bool

    @cached_property
    def is_operand(self) -> bool:
        return self.type == Value or self.is_variadic

    @cached_property
    def is_variadic(self) -> bool:
        return self.type == Values

    @cached_property
    def codec(self) -> Codec:
        return CODECS[self.type]

    @cached_property
    def default_attribute(self) -> Attribute | None:
        absent = self.default is None or self.default is MISSING
        return None if absent else self.codec.encode(self.default)


_built: ContextVar[list[Operation] | None] = ContextVar("built", default=None)


class recording:
    """Collect the ops constructed in this block, in order, so that nobody has to list them."""

    def __enter__(self) -> list[Operation]:
        ops: list[Operation] = []
        self._token = _built.set(ops)
        return ops

    def __exit__(self, *_: object) -> None:
        _built.reset(self._token)


def record(op: Operation) -> None:
    """Count `op` as constructed. A clone is not, unless its maker says so."""
    if (built := _built.get()) is not None:
        built.append(op)


def discard(ops: Sequence[Operation]) -> None:
    """Erase ops that were built but never inserted; their operands would count them as users."""
    for unused in reversed(ops):
        unused.erase(safe_erase=False)


@dataclass_transform(eq_default=False)
class FieldOp(PlainOperation):
    """An op defined by `@op`."""

    traits = OpTraits(tuple)
    fields: ClassVar[dict[str, Field]] = {}
    operand_fields: ClassVar[tuple[Field, ...]] = ()
    property_fields: ClassVar[tuple[Field, ...]] = ()
    region_fields: ClassVar[tuple[Field, ...]] = ()
    _positional: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, Any]] = {}
    _fixed_operands: ClassVar[int] = 0

    def __init__(self, *args: Any, **keywords: Any) -> None:
        given = self._bind(args, keywords)
        slots: list[Value | None] = []
        for f in self.operand_fields:
            slots += given[f.name] if f.is_variadic else [given[f.name]]
        operands, properties = _pack(slots)
        for f in self.property_fields:
            if given[f.name] is not None and given[f.name] is not f.default:
                attr = f.codec.encode(given[f.name])
                if attr != f.default_attribute:  # So that equal ops have equal properties.
                    properties[f.name] = attr
        regions = [given[f.name] for f in self.region_fields]
        initialize(self, operands, properties, regions)
        try:
            types = self.result_attributes()
        except BaseException:
            self.drop_all_references()
            raise
        give_results(self, types)
        record(self)

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        given = {**self._defaults, **dict(zip(self._positional, args, strict=False)), **keywords}
        if len(args) > len(self._positional) or given.keys() != self.fields.keys():
            raise TypeError(f"{type(self).__name__} takes {', '.join(self.fields)}")
        return given

    @classmethod
    @cache
    def get_irdl_definition(cls) -> OpDef:
        """The outline that PDL asks for, to tell properties from attributes. It checks nothing."""
        names = [*(f.name for f in cls.property_fields), _OMITTED]
        return OpDef(
            cls.name,
            operands=[("operands", VarOperandDef(AnyAttr()))],
            results=[("results", VarResultDef(AnyAttr()))],
            properties={name: OptPropertyDef(AnyAttr()) for name in names},
            regions=[(f.name, RegionDef()) for f in cls.region_fields],
        )

    def result_attributes(self) -> Sequence[Attribute]:
        """The result types of a new op; raises an `Error` if its fields make no sense."""
        return ()

    def check_results(self) -> None:
        """Raise an `Error` unless the op's results are what its fields call for."""
        if tuple(self.result_attributes()) != tuple(self.result_types):
            raise Error("the result types do not follow from the operands")

    def operand_slots(self) -> list[Value | None]:
        """The operands by field, with None for each optional one that is absent."""
        slots: list[Value | None] = list(raw_operands(self))
        if _OMITTED in self.properties:
            for position in _OMITTED_CODEC.decode(self.properties[_OMITTED]):
                slots.insert(position, None)
        return slots + [None] * (self._fixed_operands - len(slots))

    def replacing(self, **changes: Any) -> Self:
        """A new op with the same fields, but for `changes`."""
        kept = {name: getattr(self, name) for name in self.fields if name not in changes}
        kept |= {f.name: kept[f.name].clone() for f in self.region_fields if f.name in kept}
        return type(self)(**kept, **changes)

    def with_operands(self, operands: Sequence[Value], **changes: Any) -> Self:
        """A new op that takes `operands` in place of those that are present."""
        given = iter(operands)
        slots = [None if slot is None else next(given) for slot in self.operand_slots()]
        for position, f in enumerate(self.operand_fields):
            changes[f.name] = slots[position:] if f.is_variadic else slots[position]
        return self.replacing(**changes)

    def settle_properties(self) -> None:
        """After parsing: take properties from the attributes, as MLIR does, in our own types."""
        codecs = {f.name: f.codec for f in self.property_fields} | {_OMITTED: _OMITTED_CODEC}
        for name, codec in codecs.items():
            if name in self.attributes:
                if name in self.properties:
                    raise Error(f"{name} is given twice")
                self.properties[name] = self.attributes.pop(name)
            if name in self.properties:
                with blaming(name):
                    self.properties[name] = codec.convert(self.properties[name])

    def verify_(self) -> None:
        try:
            self._check_properties()
            self._check_fields()
            self.check_results()
        except Error as error:
            fault = error if isinstance(error, OpError) else OpError(self, str(error))
            raise VerifyException(str(fault)) from fault

    def _check_properties(self) -> None:
        names = [f.name for f in self.property_fields]
        for name in self.attributes.keys() & names:  # Only a parser other than ours leaves it here.
            raise Error(f"write {name} as a property: `{name} = ...`, without braces")
        unprefixed = [name for name in self.attributes if "." not in name and name != _EQSAT_COST]
        for name in (*self.properties, *unprefixed):
            if name not in names and (name != _OMITTED or name in unprefixed):
                raise Error(self._no_such(name))
        for f in self.property_fields:
            attr = self.properties.get(f.name)
            if attr is None and f.default is MISSING:
                raise Error(f"property {f.name} is missing")
            if attr is not None and not f.codec.accepts(attr):
                raise Error(f"property {f.name} has the wrong type")

    @classmethod
    def _no_such(cls, name: str) -> str:
        known = ", ".join(f.name for f in cls.property_fields)
        return f"unknown property {name}; it has {known or 'none'}"

    def _check_fields(self) -> None:
        slots = self.operand_slots()
        fields = self.operand_fields
        if _pack(slots)[1].get(_OMITTED) != self.properties.get(_OMITTED):
            raise Error(f"{_OMITTED} must list, in order, the gaps before the last operand")
        if len(slots) > len(fields) and not (fields and fields[-1].is_variadic):
            raise Error(f"expected at most {len(fields)} operands, got {len(slots)}")
        for f, value in zip(fields, slots, strict=False):
            if value is None and not (f.optional or f.is_variadic):
                raise Error(f"operand {f.name} is missing")
        if len(self.regions) != len(self.region_fields):
            raise Error(f"expected {len(self.region_fields)} regions, got {len(self.regions)}")
        if any(len(region.blocks) != 1 for region in self.regions):
            raise Error("each region must hold one block")

    # `%x, _, %z key = value {attributes} : (types) -> types name { region }`

    def print(self, printer: Printer) -> None:
        slots = self.operand_slots()
        while slots and slots[-1] is None:
            slots.pop()
        for position, value in enumerate(slots):
            printer.print_string(", " if position else " ")
            if value is None:
                printer.print_string("_")
            else:
                printer.print_ssa_value(value)
        self.print_properties(printer)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        self.print_regions(printer)

    def print_regions(self, printer: Printer) -> None:
        for f, region in zip(self.region_fields, self.regions, strict=False):
            printer.print_string(f" {f.name} ")
            printer.print_region(region)

    def print_properties(self, printer: Printer) -> None:
        for f in self.property_fields:
            if f.name in self.properties:
                printer.print_string(f" {f.name} = ")
                f.codec.print(printer, self.properties[f.name])
        printer.print_op_attributes(self.attributes)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        names: list[UnresolvedOperand | None] = []
        if parser.parse_optional_keyword("_"):
            names.append(None)
        elif first := parser.parse_optional_unresolved_operand():
            names.append(first)
        while names and parser.parse_optional_punctuation(","):
            absent = parser.parse_optional_keyword("_")
            names.append(None if absent else parser.parse_unresolved_operand())
        given, omitted = _pack(names)
        properties = omitted | cls.parse_properties(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        operands = parser.resolve_operands(given, signature.inputs.data, start)
        return cls.create(
            operands=operands,
            result_types=signature.outputs.data,
            properties=properties,
            attributes=attributes,
            regions=cls.parse_regions(parser),
        )

    @classmethod
    def parse_regions(cls, parser: Parser) -> list[Region]:
        regions: list[Region] = []
        for f in cls.region_fields:
            parser.parse_keyword(f.name)
            regions.append(parser.parse_region())
        return regions

    @classmethod
    def parse_properties(cls, parser: Parser) -> dict[str, Attribute]:
        properties: dict[str, Attribute] = {}
        known = {f.name: f for f in cls.property_fields}
        while assignment := _ASSIGNMENT.match(parser.lexer.input.content, parser.pos):
            name = assignment[1]
            if name not in known:
                parser.raise_error(f"{cls.name}: {cls._no_such(name)}")
            if name in properties:
                parser.raise_error(f"{cls.name}: {name} is given twice")
            parser.parse_keyword(name)
            parser.parse_punctuation("=")
            properties[name] = known[name].codec.parse(parser)
        return properties


_T = TypeVar("_T")


def _pack(slots: Sequence[_T | None]) -> tuple[list[_T], dict[str, Attribute]]:
    """The operands that are present, and the property that records any gaps between them."""
    operands = [slot for slot in slots if slot is not None]
    if len(operands) == len(slots):
        return operands, {}
    present = [i for i, slot in enumerate(slots) if slot is not None]
    gaps = [i for i in range(max(present, default=0)) if slots[i] is None]
    return operands, {_OMITTED: _OMITTED_CODEC.encode(gaps)} if gaps else {}


def _declared_fields(cls: type) -> dict[str, Field]:
    """The fields that `cls` and its bases declare, in a dataclass's order."""
    fields: dict[str, Field] = {}
    for base in reversed(cls.__mro__):
        if not issubclass(base, FieldOp) or base is FieldOp:
            continue
        if "fields" in vars(base):  # Already an op, whose defaults have become accessors.
            fields |= base.fields
            continue
        keyword_only = False
        for name, hint in get_annotations(base, eval_str=True).items():
            keyword_only |= hint is KW_ONLY
            if hint is KW_ONLY or get_origin(hint) is ClassVar:
                continue
            optional = get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)
            kind = reduce(lambda a, b: a | b, get_args(hint)[:-1]) if optional else hint
            fields[name] = Field(name, kind, optional, vars(base).get(name, MISSING), keyword_only)
    return fields


def _operand_accessor(position: int, fields: Sequence[Field]) -> property:
    if fields[position].is_variadic:
        return property(lambda self: tuple(self.operand_slots()[position:]))
    if any(f.optional for f in fields[: position + 1]):
        return property(lambda self: self.operand_slots()[position])
    return property(lambda self: raw_operands(self)[position])


def _property_accessor(f: Field) -> property:
    name, decode, default = f.name, f.codec.decode, f.default
    return property(
        lambda self: decode(self.properties[name]) if name in self.properties else default
    )


def _region_accessor(position: int) -> property:
    return property(lambda self: self.regions[position])


OPS: dict[str, type[FieldOp]] = {}
"""Every op defined with `@op`, by name."""

_Op = TypeVar("_Op", bound=FieldOp)


def op(name: str, *, onnx: str | None = None) -> Callable[[type[_Op]], type[_Op]]:
    """Define the op `name`. `onnx` names the ONNX operator whose schema its fields mirror."""

    def define(cls: type[_Op]) -> type[_Op]:
        fields = _declared_fields(cls)
        cls.name, cls.fields = name, fields
        operands = (f for f in fields.values() if f.is_operand)
        cls.operand_fields = tuple(sorted(operands, key=lambda f: f.is_variadic))
        cls.region_fields = tuple(f for f in fields.values() if f.type is Region)
        cls.property_fields = tuple(
            f for f in fields.values() if not f.is_operand and f.type is not Region
        )
        accessors = {
            f.name: _operand_accessor(i, cls.operand_fields)
            for i, f in enumerate(cls.operand_fields)
        }
        accessors |= {f.name: _region_accessor(i) for i, f in enumerate(cls.region_fields)}
        accessors |= {f.name: _property_accessor(f) for f in cls.property_fields}
        constants = {
            "onnx": onnx,
            "_positional": tuple(f.name for f in fields.values() if not f.keyword_only),
            "_defaults": {f.name: f.default for f in fields.values() if f.default is not MISSING},
            "_fixed_operands": sum(not f.is_variadic for f in cls.operand_fields),
        }
        for key, value in (accessors | constants).items():
            setattr(cls, key, value)
        OPS[name] = cls
        return cls

    return define


def ops_of(dialect: str) -> list[type[Operation]]:
    return [cls for name, cls in OPS.items() if name.startswith(f"{dialect}.")]
