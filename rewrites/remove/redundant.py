"""Removing work whose effect the operands already have."""

from ...dialects import nn
from ...dialects.bounds import clamp_of, float_bounds
from ...dialects.nn.elementwise import Binary, Variadic
from ...dialects.nn.extents import known_shape
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, shape, static_shape
from ...kernels.arrays import Array, first_elements, is_float, is_integer
from ..examples import rand
from ..legality import runnable
from ..matching import Miss, known_array, producer, require
from ..pieces import cut_out, cuts_of
from ..rule import Context, rule
from ..viewing import same_extents, view

_MAX_CHAIN = 12


def _full_slice(x: Value) -> Value:
    return cut_out(nn.Relu(x).out, 1, 0, 100)


@rule(_full_slice, (3, 4), exactness="exact")
def remove_noop_window(op: nn.Slice | nn.Pad | nn.Resize | nn.MaxPool | nn.AveragePool) -> Value:
    """A full Slice, a zero Pad, a unit Resize or a unit Pool of x -> x"""
    if isinstance(op, nn.Slice):
        require(not cuts_of(op), "an axis is cut or reversed")
    elif isinstance(op, nn.Pad):
        require(not known_array(op.pads, "the padding").any(), "cells are added or cropped")
    elif isinstance(op, nn.Resize):
        shifts = op.coordinate_transformation_mode.startswith("tf_")
        require(not shifts, "the coordinates may shift")
        scales = nn.constant_value(op.scales)
        if scales is not None and scales.size:
            require((scales == 1).all(), "a scale is not 1")
        else:
            require(same_extents(shape(op.x), shape(op.out)), "the extents may change")
            require(op.keep_aspect_ratio_policy == "stretch", "the scales may not be 1")
    else:
        require({*op.kernel_shape, *(op.strides or ())} == {1}, "the window is not one cell")
        require(not any(op.pads or ()), "the pool pads")
    return op.x


def _expanded_addend(x: Value, y: Value) -> nn.NN:
    return nn.Add(x, nn.Expand(y, nn.ints([3, 4])).out)


@rule(_expanded_addend, (3, 4), (3, 1), exactness="exact")
def remove_explicit_broadcast(op: Binary | Variadic | nn.Where, context: Context) -> Value:
    """op(Expand(x), y) -> op(x, y), and likewise for ConstantOfShape"""
    why = "no operand is broadcast explicitly"
    for position, operand in enumerate(op.operands):
        if isinstance(source := operand.owner, nn.Expand | nn.ConstantOfShape):
            operands = list(op.operands)
            small = source.x if isinstance(source, nn.Expand) else nn.constant(source.fill)
            operands[position] = small
            implicit = op.with_operands(operands)
            if same_extents(shape(implicit.out), op.infer().shape):
                return runnable(implicit, context).out
            why = "the result would be smaller"
    raise Miss(why)


def _relu_between_views(x: Value) -> nn.NN:
    return nn.Reshape(nn.Relu(nn.Flatten(x).out).out, nn.ints([2, 3, 4]))


@rule(_relu_between_views, (2, 3, 4), exactness="exact")
def remove_reshape_pair(op: nn.Reshaping, context: Context) -> Value:
    """Reshape(f(Reshape(x))) -> f(x), reshaped once if need be, for elementwise f of one tensor"""
    steps = [producer(op.x, nn.Elementwise, only_use=True)]
    sources: set[Value] = set()
    for step in steps:  # Grows as it goes. An op joins after all its users have.
        require(len(steps) <= _MAX_CHAIN, "no view precedes the elementwise ops")
        for x in (x for x in step.operands if not _is_scalar(x)):
            if not isinstance(x.owner, nn.Elementwise):
                sources.add(x)
            elif x.owner not in steps and _used_only_by(x, steps[: steps.index(step) + 1]):
                steps.append(x.owner)
    read = {x for step in steps for x in step.operands if not _is_scalar(x)}
    require(len(sources) == 1, "another operand is not a scalar")
    require(read <= {*sources, *(step.out for step in steps)}, "an inner value has other users")
    first = producer(sources.pop(), nn.Reshaping)
    require(_used_only_by(first.out, steps), f"{first.name} has other users")
    moved = {first.out: first.x}
    for step in reversed(steps):
        operands = [
            moved[x] if x in moved else nn.constant(known_array(x, "an operand").reshape(()))
            for x in step.operands
        ]
        moved[step.out] = runnable(step.with_operands(operands), context).out
    return view(moved[op.x], known_shape(op.out))


def _used_only_by(value: Value, ops: list[nn.Elementwise]) -> bool:
    return all(use.operation in ops for use in value.uses)


def _is_scalar(value: Value) -> bool:
    return (array := nn.constant_value(value)) is not None and array.size == 1


def _zero_bias(x: Value) -> nn.NN:
    return nn.Conv(x, rand(2, 3, 1), nn.constant([0.0, 0.0]))


@rule(_zero_bias, (1, 3, 4), exactness="exact")
def remove_zero_bias(op: nn.Conv | nn.ConvTranspose | nn.Gemm, context: Context) -> Value:
    """Conv(x, W, 0), Gemm(x, W, 0) -> the same without a bias"""
    bias = op.c if isinstance(op, nn.Gemm) else op.bias
    if bias is None:
        raise Miss("there is no bias")
    require(not known_array(bias, "the bias").any(), "the bias is not zero")
    if isinstance(op, nn.Gemm):
        require(context.opset >= 11, "Gemm needs a bias before opset 11")
        return runnable(op.replacing(c=None), context).out
    return runnable(op.replacing(bias=None), context).out


def _zero_state(x: Value) -> nn.NN:
    state = nn.ConstantOfShape(nn.ints([1, 2, 3])).out
    return nn.RNN(x, rand(1, 3, 4), rand(1, 3, 3), initial_h=state, hidden_size=3)


@rule(_zero_state, (5, 2, 4), exactness="exact")
def remove_zero_state(op: nn.RNN | nn.GRU | nn.LSTM) -> list[Value]:
    """LSTM(x, ..., initial state = 0) -> LSTM(x, ...), and likewise for GRU and RNN"""
    states = {"initial_h": op.initial_h}
    if isinstance(op, nn.LSTM):
        states["initial_c"] = op.initial_c
    fills = {name: _fill(state) for name, state in states.items() if state is not None}
    zeros = [name for name, fill in fills.items() if fill is not None and not fill.any()]
    require(zeros, "no initial state is known to be zero")
    return list(op.replacing(**dict.fromkeys(zeros)).results)


def _fill(value: Value) -> Array | None:
    """The one number that all elements of `value` are, as a scalar."""
    source = value.owner
    if isinstance(source, nn.ConstantOfShape):
        return source.fill
    array = nn.constant_value(source.x if isinstance(source, nn.Expand) else value)
    if array is None or not array.size or (array != first_elements(array, 1)).any():
        return None
    return array.ravel()[:1].reshape(())


def _clipped_sigmoid(x: Value) -> nn.NN:
    return nn.Clip(nn.Sigmoid(x).out, nn.constant(0.0), nn.constant(6.0))


@rule(_clipped_sigmoid, (3, 4), exactness="exact")
def remove_redundant_clamp(
    op: nn.Relu | nn.Clip | nn.Min | nn.Max | nn.Abs | nn.Floor | nn.Ceil | nn.Round | nn.Sign,
) -> Value:
    """A clamp or Abs of a value that is in range, or f(f(x)) for idempotent f -> its operand"""
    if isinstance(op, nn.Floor | nn.Ceil | nn.Round | nn.Sign):
        return producer(op.x, type(op)).out
    clamp = (op.x, 0, float("inf")) if isinstance(op, nn.Abs) else clamp_of(op)
    if clamp is None or not is_float(dtype(op.out)):
        raise Miss("it does not clamp floats to constants")
    x, low, high = clamp
    least, most = float_bounds(x)
    require(low <= least and most <= high, "the operand is not known to be in range")
    return x


def _negated_twice(x: Value) -> nn.NN:
    return nn.Neg(nn.Neg(x).out)


@rule(_negated_twice, (3, 4), exactness="exact")
def remove_negation(op: nn.Neg | nn.Not | nn.Where) -> Value:
    """-(-x), Not(Not(x)) -> x; Where(Not(c), a, b) -> Where(c, b, a)"""
    if isinstance(op, nn.Where):
        return nn.Where(producer(op.condition, nn.Not).x, op.b, op.a).out
    return producer(op.x, type(op)).x


def _sum_of_one(x: Value) -> nn.NN:
    return nn.ReduceSum(x, nn.ints([1]), keepdims=False)


@rule(_sum_of_one, (3, 1, 4), exactness="exact")
def remove_unit_reduce(
    op: nn.ReduceSum | nn.ReduceMean | nn.ReduceMax | nn.ReduceMin | nn.ReduceProd,
) -> Value:
    """Reduce(x) over axes of extent 1 -> x, or Squeeze(x)"""
    if (axes := op.reduced_axes) is None:
        raise Miss("the reduced axes are unknown")
    dims = known_shape(op.x)
    require(all(dims[axis] == 1 for axis in axes), "a reduced axis may hold several elements")
    return op.x if op.keepdims or not axes else nn.Squeeze(op.x, nn.ints(axes)).out


def _piece_of_zeros(x: Value) -> nn.NN:
    return nn.Add(x, cut_out(nn.ConstantOfShape(nn.ints([6, 4])).out, 0, 0, 3))


@rule(_piece_of_zeros, (3, 4), exactness="exact")
def remove_known_output(
    op: nn.Slice | nn.Split | nn.Reshaping | nn.Transpose | nn.And | nn.Or | nn.Mul,
    context: Context,
) -> list[Value]:
    """A piece of a uniform tensor, x and False, x or True, an integer x * 0 -> a uniform tensor

    A float times zero stays: it is not zero for infinity and NaN.
    """
    if isinstance(op, nn.And | nn.Or | nn.Mul):
        require(not isinstance(op, nn.Mul) or is_integer(dtype(op.out)), "it multiplies floats")
        fill = _fill(op.b)
        absorbs = fill is not None and bool(fill) == isinstance(op, nn.Or)
        require(absorbs, "the result depends on the first operand")
    else:
        fill = _fill(producer(op.x, (nn.ConstantOfShape, nn.Expand)).out)
    if fill is None:
        raise Miss("the operand is not uniform")
    results: list[Value] = []
    for result in op.results:
        if (dims := static_shape(result)) is None:
            raise Miss("the shape of the result is not static")
        filled = nn.ConstantOfShape(nn.ints(dims), TensorData.of(fill.reshape(1)))
        results.append(runnable(filled, context).out)
    return results
