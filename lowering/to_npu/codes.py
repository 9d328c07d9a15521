"""Keep what lies between integer kernels in integers too."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import Operation

from ...dialects import nn, quant
from ...dialects.nn.elementwise import Unary
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, exact_shape, extents, rank
from ...kernels.arrays import F32, I8, I16, U8, Array, integer_range
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.quant.grids import example_pair
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .fixed_point import CODE_TYPES, parameters, real_constant, require_integer_only
from .post_ops import beginning, begun_by
from .support import constant_result, reshaped, supported, transposed


def as_codes(x: Value, scale: float = 0.05) -> Value:
    """For examples: `x` through the Quantize of `rounded`."""
    return quant.Quantize(x, nn.constant(scale), nn.constant(3, I8)).out


def rounded(x: Value, scale: float = 0.05) -> Value:
    """For examples: `x` through Quantize and Dequantize."""
    return example_pair(x, scale, 3, I8)


def _code_of(fill: Value | None, source: quant.Dequantize) -> Value | None:
    """The code that `source` would turn into exactly `fill`."""
    if fill is None or quant.is_zero(fill):
        return source.zero_point and source.spread(source.zero_point)
    real = real_constant(fill).item()
    scale, zero = parameters(source)
    low, high = integer_range(dtype(source.x))
    code = min(max(round(real / (scale or 1)) + zero, low), high)
    require(F32.type((code - zero) * scale) == real, "no code stands for its fill")
    return nn.constant(code, dtype(source.x))


def _pooled(x: Value) -> nn.NN:
    return nn.MaxPool(rounded(x), kernel_shape=(2, 2))


@rule(_pooled, (1, 2, 4, 4), exactness="exact", stage="lowering", target="cpu")
def quant_drop_around_movement(
    op: nn.Reshaping
    | nn.Transpose
    | nn.Slice
    | nn.Split
    | nn.Gather
    | nn.Expand
    | nn.Tile
    | nn.DepthToSpace
    | nn.SpaceToDepth
    | nn.Resize
    | nn.MaxPool
    | nn.GlobalMaxPool
    | nn.ReduceMax
    | nn.ReduceMin
    | nn.Pad,
    context: Context,
) -> list[Value]:
    """move(DQ(q)) -> DQ(move(q)), where the next Quantize may cancel it"""
    source = producer(op.x, quant.Dequantize)
    require(source.is_per_tensor, "the parameters vary within the tensor")
    require(dtype(source.x).kind in "iu", "the codes are not whole bytes")
    supported(require_integer_kernel, op, context.target)
    if isinstance(op, nn.Pad) and op.mode == "constant":
        padded = op.replacing(x=source.x, constant_value=_code_of(op.constant_value, source))
        return [source.replacing(x=padded.out).out]
    if isinstance(op, nn.MaxPool | nn.GlobalMaxPool | nn.Reduction):
        require(len(op.results) == 1, "the indices are wanted too")
        require(known_array(source.scale, "the scale").item() > 0, "the scale reverses the order")
    if isinstance(op, nn.GlobalMaxPool):  # Its own kernel takes no bytes.
        axes = range(2, len(exact_shape(op.x)))
        require(axes, "it has no spatial axes")
        return [source.replacing(x=nn.ReduceMax(source.x, nn.ints(axes)).out).out]
    if isinstance(op, nn.Resize):
        picks = op.mode == "nearest" and op.coordinate_transformation_mode != "tf_crop_and_resize"
        require(picks, "it makes new values")
    return [source.replacing(x=moved).out for moved in op.replacing(x=source.x).results]


def _best_class(x: Value) -> nn.NN:
    return nn.ArgMax(rounded(x), axis=1)


@rule(_best_class, (3, 4), exactness="exact", stage="lowering", target="npu")
def quant_integer_argmax(op: nn.ArgMax | nn.ArgMin, context: Context) -> Value:
    """ArgMax(DQ(q)) -> ArgMax(q); ArgMin likewise"""
    require_integer_only(context)
    source = producer(op.x, quant.Dequantize)
    require(dtype(source.x) in CODE_TYPES, "the codes are not 8- or 16-bit integers")
    require(parameters(source)[0] > 0, "the scale reverses the order")
    supported(require_integer_kernel, op, context.target)
    if context.target.export != "tosa":
        return op.replacing(x=source.x).out
    is_first_largest = isinstance(op, nn.ArgMax) and not op.select_last_index
    require(is_first_largest and _is_code(source.x), "TOSA finds only the first largest byte")
    axes = list(range(len(extents(op.x))))
    axes.append(axes.pop(op.axis))
    positions = quant.LargestCode(transposed(source.x, axes)).out
    return nn.cast(reshaped(positions, extents(op.out)), dtype(op.out))


def _joined(a: Value, b: Value) -> nn.NN:
    return nn.Concat([rounded(a), rounded(b)], axis=1)


@rule(_joined, (2, 3), (2, 4), exactness="exact", stage="lowering", target="npu")
def quant_drop_around_concat(op: nn.Concat, context: Context) -> Value:
    """Concat(DQ(a), DQ(b)) -> DQ(Concat(a, b)), if they have one grid"""
    require_integer_only(context)
    first, *_ = sources = [producer(piece, quant.Dequantize) for piece in op.inputs]
    grids = {(dtype(source.x), *parameters(source)) for source in sources}
    require(len(grids) == 1 and dtype(first.x) in CODE_TYPES, "the codes are not of one grid")
    supported(require_integer_kernel, op, context.target)
    return first.replacing(x=op.replacing(inputs=[source.x for source in sources]).out).out


def _concatenated(a: Value, b: Value) -> Value:
    return rounded(nn.Concat([rounded(a), rounded(b, 0.02)], axis=1).out)


@rule(_concatenated, (2, 3), (2, 4), exactness="exact", stage="lowering", target="cpu")
def quant_concat_rescale(op: quant.Quantize, context: Context) -> Value:
    """Q(Concat(a, b)) -> Concat(Q(a), Q(b))"""
    concat = producer(op.x, nn.Concat, only_use=True)
    require(op.is_per_tensor, "the parameters vary within the tensor")
    supported(require_integer_kernel, concat, context.target)
    return concat.replacing(inputs=[op.replacing(x=piece).out for piece in concat.inputs]).out


def _is_number(value: Value) -> bool:
    known = nn.constant_value(value)
    return known is not None and known.size == 1


def _is_code(value: Value) -> bool:
    return dtype(value) in (I8, U8)


def unary_chain(
    last: quant.Quantize, is_source: Callable[[Value], bool]
) -> tuple[Value, list[Operation]]:
    """The one source tensor that `last` is a function of, and the ops in between."""
    chain: list[Operation] = [last]
    sources: set[Value] = set()
    for op in chain:  # Grows as it goes.
        require(len(chain) < 64, "the chain is too long")
        if isinstance(op, quant.Linear):
            require(all(map(_is_number, op.operands[1:])), "the parameters are not one constant")
            require(not op.block_size, "its blocks tie it to one shape")
        for value in (v for v in op.operands if not _is_number(v) and v.owner not in chain):
            source = value.owner
            private = all(use.operation in chain for use in value.uses)
            if is_source(value) and not (isinstance(source, quant.Table) and private):
                sources.add(value)
            elif isinstance(source, nn.Elementwise | quant.Linear):
                chain.append(source)
            else:
                raise Miss("it depends on more than 8-bit codes")
    require(len(sources) == 1, "it depends on more than one tensor")
    return sources.pop(), chain


def table(index: Value, entries: Array, chain: Sequence[Operation], context: Context) -> Value:
    """A look-up in place of `chain`. A target with `quant.table` takes any function in one."""
    target = context.target
    steps = [step for step in chain if not isinstance(step, quant.Linear | quant.Table)]
    for step in steps:
        if isinstance(step, target.lacks) or not target.has(quant.Table):
            supported(require_integer_kernel, step, target)
    looked_up = quant.Table(index, TensorData.of(entries)).out
    if not target.quantized:
        return looked_up
    if dtype(index) == I16 and (reason := target.refusal(producer(looked_up, quant.Table))):
        raise Miss(reason)
    # The Mul of x * Sigmoid(x) is only part of an activation's formula.
    named = [step for step in steps if isinstance(step, Unary)] or steps
    merged = [kind for step in chain for kind in begun_by(step)]
    return beginning([*map(type, named), *merged], looked_up)


def _silu(x: Value) -> Value:
    y = rounded(x)
    return rounded(nn.Mul(y, nn.Sigmoid(y).out).out, 0.02)


@rule(_silu, (3, 4), exactness="exact", stage="lowering", target="cpu")
def quant_activation_table(op: quant.Quantize, context: Context) -> Value:
    """DQ, any unary steps, Q -> one table of 256 entries"""
    require(op.code_type in (I8, U8), "the result is not 8-bit")
    codes, chain = unary_chain(op, _is_code)
    require(exact_shape(codes) == exact_shape(op.out) and rank(codes), "the chain broadcasts")
    cheap = all(isinstance(step, quant.Linear | nn.Relu | nn.Clip) for step in chain)
    require(context.target.quantized or not cheap, "arithmetic is quicker than a table")
    every_byte = np.arange(256, dtype=U8).view(dtype(codes))
    (entries,) = evaluate(
        [op.out], {codes: every_byte.reshape(*[1] * ((rank(codes) or 1) - 1), 256)}
    )
    if dtype(codes) == op.code_type and np.array_equal(entries.reshape(256), every_byte):
        return codes
    return table(codes, entries.reshape(256), chain, context)


def _residual(a: Value, b: Value) -> Value:
    return rounded(nn.Add(rounded(a), rounded(b, 0.02)).out, 0.07)


@rule(_residual, (3, 4), (3, 4), exactness="approximate", stage="lowering", target="cpu")
def quant_scale_addends(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(a) + DQ(b) or a constant) -> the same in steps of the result, with no division"""
    require(not context.target.quantized, "the target adds in integers")
    add = producer(op.x, nn.Add, only_use=True)
    require(dtype(op.x) == dtype(op.scale) == F32, "it is not scaled in float32")
    require(op.is_per_tensor and op.precision is None, "its steps are not one float32")
    step = known_array(op.scale, "the scale").item()
    require(step != 1, "the steps are whole numbers already")

    def in_steps(real: Value) -> Value:
        if (known := constant_result(real)) is None or known.dtype != F32:
            raise Miss("an addend or its scale is not a float32 constant")
        with np.errstate(all="ignore"):
            steps = known / step
        is_normal = (np.abs(steps) > 2.0**-100) & (np.abs(steps) < 2.0**90)
        require((is_normal | (known == 0)).all(), "the scales lie too far apart")
        return nn.constant(steps)

    def scaled(addend: Value) -> Value:
        if isinstance(source := addend.owner, quant.Dequantize):
            return source.replacing(scale=in_steps(source.scale)).out
        return in_steps(addend)

    total = nn.Add(scaled(add.a), scaled(add.b)).out
    return op.replacing(x=total, scale=nn.constant(np.ones(extents(op.scale)), F32)).out


def _shared(x: Value) -> list[Value]:
    y = rounded(x)
    return [nn.Relu(y).out, nn.Neg(y).out]


@rule(_shared, (3, 4), exactness="exact", stage="lowering", target="cpu")
def quant_duplicate_dq(op: nn.Elementwise | quant.Quantize) -> Value:
    """A shared DQ -> one for each user, so that the codes are stored rather than the floats"""
    shared = {
        x: x.owner
        for x in op.operands
        if isinstance(x.owner, quant.Dequantize) and any(use.operation is not op for use in x.uses)
    }
    require(shared, "no operand is a shared Dequantize")
    copies = {x: source.replacing().out for x, source in shared.items()}
    return op.with_operands([copies.get(x, x) for x in op.operands]).out
