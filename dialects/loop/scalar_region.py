"""A scalar `Formula` as a region of `arith` and `math` ops, and back.

Those dialects have signless integers, so signedness moves between the types and the ops here.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region

from ...errors import ShapeError
from ...kernels import scalar
from ...kernels.arrays import BOOL, U8, DType, is_float, is_unsigned
from ...kernels.scalar import Formula, Instruction, Scalar
from ..attributes import check_all_prefixed
from ..definition import FieldOp, op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import ELEMENT_TYPES, Value, element_dtype
from ..xdsl_internals import DeferredRegion
from .statement import Yield


@op("loop.load")
class Load(FieldOp):
    """The element `distance` places after `table` in its buffer. The formula keeps it in range."""

    table: Value
    distance: Value

    def result_attributes(self) -> Sequence[Attribute]:
        check(isinstance(self.table, BlockArgument), "a table is an argument of the region")
        return [self.table.type]


@op("loop.lookup")
class Lookup(FieldOp):
    """The one of 256 `entries` that `byte`, read as unsigned, numbers."""

    byte: Value
    entries: TensorData

    def result_attributes(self) -> Sequence[Attribute]:
        check(self.byte.type == scalar_type(U8), "a table is indexed by 8 bits")
        check(self.entries.data.shape == (256,), "a table has 256 entries")
        return [scalar_type(self.entries.data.dtype)]


_Build = Callable[..., Operation]
_FLOAT: dict[str, _Build] = {
    "add": arith.AddfOp, "sub": arith.SubfOp, "mul": arith.MulfOp, "div": arith.DivfOp,
    "neg": arith.NegfOp, "abs": math.AbsFOp, "max": arith.MaximumfOp, "min": arith.MinimumfOp,
    "floor": math.FloorOp, "ceil": math.CeilOp, "round": math.RoundEvenOp, "sqrt": math.SqrtOp,
    "exp": math.ExpOp, "expm1": math.ExpM1Op, "log": math.LogOp, "log1p": math.Log1pOp,
    "pow": math.PowFOp, "erf": math.ErfOp, "sin": math.SinOp, "cos": math.CosOp, "tan": math.TanOp,
    "asin": math.AsinOp, "acos": math.AcosOp, "atan": math.AtanOp,
    "sinh": math.SinhOp, "cosh": math.CoshOp, "tanh": math.TanhOp,
    "asinh": math.AsinhOp, "acosh": math.AcoshOp, "atanh": math.AtanhOp,
}  # fmt: skip
_EITHER_SIGN: dict[str, _Build] = {
    "add": arith.AddiOp, "sub": arith.SubiOp, "mul": arith.MuliOp, "shl": arith.ShLIOp,
    "and": arith.AndIOp, "or": arith.OrIOp, "xor": arith.XOrIOp,
}  # fmt: skip
_SIGNED: dict[str, _Build] = {
    "div": arith.DivSIOp, "rem": arith.RemSIOp, "max": arith.MaxSIOp, "min": arith.MinSIOp,
    "shr": arith.ShRSIOp, "abs": math.AbsIOp,
}  # fmt: skip
_UNSIGNED: dict[str, _Build] = {
    "div": arith.DivUIOp, "rem": arith.RemUIOp, "max": arith.MaxUIOp, "min": arith.MinUIOp,
    "shr": arith.ShRUIOp,
}  # fmt: skip
_PRIMITIVES = {
    build: primitive
    for table in (_FLOAT, _EITHER_SIGN, _SIGNED, _UNSIGNED)
    for primitive, build in table.items()
}
_CASTS_FROM_SIGNED = (arith.ExtSIOp, arith.SIToFPOp, arith.TruncIOp)
_CASTS_FROM_UNSIGNED = (arith.ExtUIOp, arith.UIToFPOp)
_CASTS_FROM_FLOAT = (arith.ExtFOp, arith.TruncFOp, arith.FPToSIOp, arith.FPToUIOp)
_ON_BITS = (
    arith.ConstantOp, arith.SelectOp, arith.CmpfOp, arith.CmpiOp, Load, Lookup,
    arith.AndIOp, arith.OrIOp, arith.XOrIOp, arith.MaxUIOp, arith.MinUIOp, *_CASTS_FROM_UNSIGNED,
)  # fmt: skip
"""The ops under which an `i1` is a truth value. Under the others it is a number that wraps."""


def _signed(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}") if is_unsigned(dtype) else dtype


def _unsigned(dtype: DType) -> DType:
    return np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" else dtype


@cache
def scalar_type(dtype: DType) -> Any:
    return ELEMENT_TYPES[_signed(dtype)]


def has_arithmetic(dtype: DType) -> bool:
    """Whether both engines compute in it. Other types, such as bfloat16, are only moved."""
    return dtype.kind in "biuf" and dtype.isbuiltin == 1


def is_expressible(formula: Formula) -> bool:
    """Whether a region can hold `formula`: the narrowest types and a few primitives have no op."""
    return all(
        has_arithmetic(dtype)
        and (primitive, is_float(dtype)) not in (("rem", True), ("pow", False))
        for primitive, dtype, _, _ in formula.instructions
    )


@dataclass(frozen=True)
class _Spelling:
    formula: Formula
    arguments: tuple[DType, ...]

    def __call__(self) -> Block:
        return _to_block(self.formula, self.arguments)


def to_region(formula: Formula, arguments: Sequence[DType]) -> Region:
    """Its ops are made when they are first looked at, which a compile never does."""
    return DeferredRegion(_Spelling(formula, tuple(arguments)))


def has_loads(region: Region) -> bool:
    if isinstance(region, DeferredRegion) and isinstance(region.build, _Spelling):
        return "load" in region.build.formula.primitives
    return any(isinstance(inner, Load) for inner in region.ops)


def _to_block(formula: Formula, arguments: Sequence[DType]) -> Block:
    block = Block(arg_types=[scalar_type(dtype) for dtype in arguments])
    values: list[Value] = []
    for instruction in formula.instructions:
        args = [values[i] for i in instruction.args]
        source = formula.instructions[instruction.args[-1]].dtype if args else BOOL
        values.append(_write(block, instruction, args, source))
    block.add_op(Yield([values[i] for i in formula.results]))
    return block


def _write(block: Block, instruction: Instruction, args: list[Value], source: DType) -> Value:
    def add(op: Operation) -> Value:
        block.add_op(op)
        return op.results[0]

    primitive, dtype, _, literal = instruction
    type, unsigned = scalar_type(dtype), source.kind in "bu"
    if isinstance(literal, bytes) and args:
        return add(Lookup(args[0], TensorData.of(np.frombuffer(literal, dtype))))
    if isinstance(literal, bytes):
        number = np.frombuffer(literal, _signed(dtype)).item()
        attr = FloatAttr(number, type) if is_float(dtype) else IntegerAttr(int(number), type)
        return add(arith.ConstantOp(attr))
    if literal is not None:
        return block.args[literal]
    match primitive:
        case "load":
            return add(Load(*args))
        case "select":
            return add(arith.SelectOp(*args))
        case "cast":
            return args[0] if args[0].type == type else add(_cast(source, dtype)(args[0], type))
        case "lt" | "le" | "eq" if is_float(source):
            return add(arith.CmpfOp(args[0], args[1], f"o{primitive}"))
        case "lt" | "le" | "eq":
            sign = "" if primitive == "eq" else "u" if unsigned else "s"
            return add(arith.CmpiOp(args[0], args[1], sign + primitive))
        case _ if is_float(source):
            return add(_FLOAT[primitive](*args))
        case "neg":
            return add(arith.SubiOp(add(arith.ConstantOp(IntegerAttr(0, type))), args[0]))
        case "abs" if unsigned:
            return args[0]
        case _:
            return add((_EITHER_SIGN | (_UNSIGNED if unsigned else _SIGNED))[primitive](*args))


def _cast(source: DType, target: DType) -> _Build:
    narrower = target.itemsize < source.itemsize
    if is_float(source) and is_float(target):
        return arith.TruncFOp if narrower else arith.ExtFOp
    if is_float(source):
        return arith.FPToUIOp if is_unsigned(target) else arith.FPToSIOp
    if is_float(target):
        return arith.SIToFPOp if source.kind == "i" else arith.UIToFPOp
    return arith.TruncIOp if narrower else arith.ExtSIOp if source.kind == "i" else arith.ExtUIOp


def from_region(region: Region, arguments: Sequence[DType], results: Sequence[DType]) -> Formula:
    if isinstance(region, DeferredRegion) and isinstance(region.build, _Spelling):
        return _read_back(region.build, tuple(arguments), tuple(results))
    return _from_block(region.block, arguments, results)


@lru_cache(maxsize=1024)
def _read_back(
    spelling: _Spelling, arguments: tuple[DType, ...], results: tuple[DType, ...]
) -> Formula:
    return _from_block(spelling(), arguments, results)


def _from_block(block: Block, arguments: Sequence[DType], results: Sequence[DType]) -> Formula:
    end = block.last_op
    expected = tuple(map(scalar_type, arguments))
    check(tuple(block.arg_types) == expected, "the region's arguments do not match the operands")
    if not isinstance(end, Yield) or tuple(end.operand_types) != tuple(map(scalar_type, results)):
        raise ShapeError("the region must yield one element of each output")
    values: dict[Value, Scalar] = {
        arg: scalar.argument(arg.index, arguments[arg.index]) for arg in block.args
    }
    for inner in block.ops:
        check(all(v in values for v in inner.operands), f"{inner.name} reaches outside its region")
        if inner is not end:
            _check_plain(inner)
            values[inner.results[0]] = _read(inner, [values[v] for v in inner.operands])
    return Formula.of(*(values[v].astype(t) for v, t in zip(end.operands, results, strict=True)))


def _check_plain(op: Operation) -> None:
    """Refuse what a formula cannot say, and so would lose."""
    check(len(op.results) == 1, f"{op.name} is not supported in a scalar region")
    check_all_prefixed(op.attributes)
    for flags in op.properties.values():
        if isinstance(flags, arith.FastMathFlagsAttr | arith.IntegerOverflowAttr) and flags.data:
            raise ShapeError(f"{op.name} cannot have {flags} in a scalar region")
    for type in (*op.operand_types, *op.result_types):
        dtype = element_dtype(type)
        if not has_arithmetic(dtype) or (dtype == BOOL and not isinstance(op, _ON_BITS)):
            raise ShapeError(f"{op.name} is not supported on {type}")


def _read(op: Operation, args: list[Scalar]) -> Scalar:
    def read_as(sign: Callable[[DType], DType]) -> list[Scalar]:
        return [x.astype(sign(x.dtype)) for x in args]

    dtype = element_dtype(op.results[0].type)
    if isinstance(op, arith.ConstantOp):
        attr: Any = op.value
        return scalar.constant(attr.value.data, dtype)
    if isinstance(op, Load):
        return scalar.load(*args)
    if isinstance(op, Lookup):
        return scalar.lookup(op.entries.data, args[0].astype(U8))
    if isinstance(op, arith.SelectOp):
        return scalar.select(args[0], args[1], args[2].astype(args[1].dtype))
    if isinstance(op, arith.CmpfOp | arith.CmpiOp):
        floats = isinstance(op, arith.CmpfOp)
        names = arith.CMPF_COMPARISON_OPERATIONS if floats else arith.CMPI_COMPARISON_OPERATIONS
        name = names[op.predicate.value.data]
        known = name[-2:] in scalar.COMPARISONS and (name[0] == "o" or not floats)
        known = known and not (name[0] == "s" and args[0].dtype == BOOL)
        check(known, f"the comparison {name} is not supported")
        return scalar.apply(name[-2:], *read_as(_unsigned if name[0] == "u" else _signed))
    if isinstance(op, _CASTS_FROM_SIGNED + _CASTS_FROM_UNSIGNED + _CASTS_FROM_FLOAT):
        (x,) = read_as(_unsigned if isinstance(op, _CASTS_FROM_UNSIGNED) else _signed)
        return x.astype(_unsigned(dtype) if isinstance(op, arith.FPToUIOp) else dtype)
    check(type(op) in _PRIMITIVES, f"{op.name} is not supported in a scalar region")
    sign = _unsigned if type(op) in _UNSIGNED.values() else _signed
    return scalar.apply(_PRIMITIVES[type(op)], *read_as(sign))
