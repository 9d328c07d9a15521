"""Scalar primitives as LLVM instructions, on scalars or on vectors of any width."""

import numpy as np

from ...kernels.arrays import BOOL, F16, F32, F64, I32, DType, is_float
from .code import Code
from .llvm import Register, ir, lanes_of, value_type

_FUSE = ("contract",)
"""The only liberty taken with floats: a multiply and an add may round once, not twice."""

_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_FLOAT_INTRINSICS = {
    "abs": "fabs",
    "sqrt": "sqrt",
    "floor": "floor",
    "ceil": "ceil",
    "round": "rint",
}
_INTEGER_INSTRUCTIONS = {
    "add": "add", "sub": "sub", "mul": "mul", "neg": "neg",
    "and": "and_", "or": "or_", "xor": "xor",
}  # fmt: skip
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "=="}


def constant(literal: bytes, dtype: DType) -> Register:
    return number(np.frombuffer(literal, dtype).item(), dtype)


def number(value: float, dtype: DType) -> Register:
    return value_type(dtype)(float(value) if is_float(dtype) else int(value))


def apply(
    code: Code, primitive: str, args: list[Register], source: DType, result: DType
) -> Register:
    """`source` is the type of the last argument. Scalars among vectors are broadcast."""
    lanes, builder = max(map(lanes_of, args)), code.builder
    constants = [isinstance(arg, ir.Constant) and arg.constant == arg.constant for arg in args]
    args = [code.splat(arg, lanes) for arg in args]
    if primitive == "select":
        return builder.select(*args)
    if primitive == "cast":
        return cast(code, args[0], source, result)
    if primitive == "bitcast":
        return builder.bitcast(args[0], value_type(result, lanes))
    if is_float(source):
        return _on_floats(code, primitive, args, source, never_nan=constants[-1])
    return _on_integers(code, primitive, args, source)


def _on_floats(
    code: Code, primitive: str, args: list[Register], dtype: DType, never_nan: bool
) -> Register:
    builder = code.builder
    if primitive in _FLOAT_INSTRUCTIONS:
        return getattr(builder, _FLOAT_INSTRUCTIONS[primitive])(*args, flags=_FUSE)
    if primitive in _FLOAT_INTRINSICS:
        return code.intrinsic(_FLOAT_INTRINSICS[primitive], *args)
    if primitive in _COMPARISONS:
        return code.isa.compare(code, _COMPARISONS[primitive], *args)
    if primitive in ("max", "min"):
        a, b = args
        return code.isa.extremum(code, primitive, a, b, b_is_number=never_nan)
    if dtype == F16:  # The C library has no functions of it.
        wide = [cast(code, x, F16, F32) for x in args]
        return cast(code, _on_floats(code, primitive, wide, F32, never_nan), F32, F16)
    name, element = primitive + ("" if dtype == F64 else "f"), value_type(dtype)
    return code.per_lane(
        lanes_of(args[0]), lambda i: code.call(name, element, *(code.lane(x, i) for x in args))
    )


def _on_integers(code: Code, primitive: str, args: list[Register], dtype: DType) -> Register:
    builder, signed = code.builder, dtype.kind == "i"
    sign, compare = ("s", builder.icmp_signed) if signed else ("u", builder.icmp_unsigned)

    def all_lanes(value: int) -> Register:
        return code.splat(number(value, dtype), lanes_of(args[0]))

    if primitive in _INTEGER_INSTRUCTIONS:
        return getattr(builder, _INTEGER_INSTRUCTIONS[primitive])(*args)
    if primitive in _COMPARISONS:
        return compare(_COMPARISONS[primitive], *args)
    if primitive in ("max", "min"):
        return code.intrinsic(sign + primitive, *args)
    if primitive == "abs":
        return code.intrinsic("abs", args[0], number(0, BOOL)) if signed else args[0]
    a, b = args
    if primitive == "high_product":
        return code.isa.high_product(code, a, b)
    if primitive == "rounding_shift":
        return code.isa.rounding_shift(code, a, b)
    if primitive in ("shl", "shr"):  # LLVM leaves shifts by the whole width undefined.
        last = all_lanes(8 * dtype.itemsize - 1)
        if primitive == "shr" and signed:
            return builder.ashr(a, code.intrinsic("umin", b, last))
        shifted = builder.shl(a, b) if primitive == "shl" else builder.lshr(a, b)
        return builder.select(builder.icmp_unsigned("<=", b, last), shifted, all_lanes(0))
    # Dividing by zero, or the lowest integer by -1, would trap.
    traps = compare("==", b, all_lanes(0))
    traps = builder.or_(traps, compare("==", b, all_lanes(-1))) if signed else traps
    result = getattr(builder, sign + primitive)(a, builder.select(traps, all_lanes(1), b))
    return builder.select(traps, builder.mul(a, b), result) if primitive == "div" else result


def cast(code: Code, value: Register, source: DType, target: DType) -> Register:
    builder, type = code.builder, value_type(target, lanes_of(value))
    narrower, signed = target.itemsize < source.itemsize, source.kind == "i"
    if value.type == type:
        return value
    if is_float(source) and is_float(target):
        return (builder.fptrunc if narrower else builder.fpext)(value, type)
    if is_float(target):
        return (builder.sitofp if signed else builder.uitofp)(value, type)
    if not is_float(source):
        return (builder.trunc if narrower else builder.sext if signed else builder.zext)(
            value, type
        )
    if target.itemsize < 4:  # As C compilers do, so that values out of range wrap.
        return builder.trunc(cast(code, value, source, I32), type)
    return (builder.fptosi if target.kind == "i" else builder.fptoui)(value, type)
