"""Moving transposes and elementwise ops across changes of shape."""

from math import prod

from ...dialects import nn
from ...dialects.nn.extents import known_shape
from ...dialects.tensor_types import Value, dtype, static_shape
from ...kernels.arrays import Array, Ints, is_float
from ..examples import rand
from ..facts import feeds, is_decompressed
from ..fuse.linear import feature_axis
from ..legality import runnable
from ..matching import Miss, known_array, known_rank, producer, require
from ..rule import Context, rule
from ..viewing import view
from .sinking import untransposed
from .transposes import inverse, perm_of

_MAX_VIEWS = 3


def _static(value: Value) -> Ints:
    dims = static_shape(value)
    if dims is None or 0 in dims:
        raise Miss("the shape is not static, or empty")
    return dims


def _unit_axis_moved(x: Value) -> nn.NN:
    return nn.Flatten(nn.Transpose(x, (0, 2, 1)).out)


@rule(_unit_axis_moved, (2, 1, 4), exactness="exact")
def layout_transpose_to_reshape(op: nn.Transpose) -> Value:
    """Transpose(x) that moves only axes of extent 1 -> Reshape(x), beside a view to merge with"""
    dims = known_shape(op.x)
    wide = [axis for axis in perm_of(op) if dims[axis] != 1]
    require(wide == sorted(wide), "axes that hold several elements change their order")
    beside_view = isinstance(op.x.owner, nn.Reshaping) or feeds(op.out, nn.Reshaping)
    require(beside_view, "there is no view to merge with")
    return view(op.x, known_shape(op.out))


def _split_between_transposes(x: Value) -> nn.NN:
    split = nn.Reshape(nn.Transpose(x, (0, 2, 1)).out, nn.ints([2, 2, 3, 4]))
    return nn.Transpose(split.out, (0, 3, 2, 1))


@rule(_split_between_transposes, (2, 4, 6), exactness="exact")
def layout_cross_reshape(op: nn.Transpose | nn.Reshaping, context: Context) -> Value:
    """Transpose, Reshape, Transpose or Reshape, Transpose, Reshape -> one of each

    The Reshape that is crossed splits or merges only axes that stay neighbours.
    """
    if isinstance(op, nn.Transpose):
        middle = producer(op.x, nn.Reshaping, only_use=True)
        first = producer(middle.x, nn.Transpose, only_use=True)
        crossings = [(first, middle), (middle, op)]
    else:
        middle = producer(op.x, nn.Transpose, only_use=True)
        first = producer(middle.x, nn.Reshaping, only_use=True)
        crossings = [(middle, op), (first, middle)]
    require(not is_decompressed(first.x), "the operand is quantized")
    if isinstance(op, nn.Transpose) and feeds(op.out, nn.Reshaping):
        crossings.reverse()  # Ending in a view lets the next one merge too.
    for earlier, later in crossings:
        if (swapped := _swapped(earlier, later, context)) is not None:
            # The two of a kind are now neighbours, and other rules merge them.
            return swapped if later is op else _repeated(op, swapped)
    raise Miss("the view mixes axes that the transpose separates")


def _repeated(op: nn.Transpose | nn.Reshaping, x: Value) -> Value:
    """`op` applied to `x`, merged with the op of its own kind that computes `x`."""
    if isinstance(op, nn.Reshaping):
        return view(x.owner.x if isinstance(x.owner, nn.Reshaping) else x, _static(op.out))
    inner = producer(x, nn.Transpose)
    return nn.Transpose(inner.x, tuple(perm_of(inner)[axis] for axis in perm_of(op))).out


def _swapped(earlier: nn.NN, later: nn.NN, context: Context) -> Value | None:
    """The result of `later`, with the transpose and the view in the other order."""
    x = earlier.operands[0]
    source, result = _static(x), _static(later.out)
    if isinstance(earlier, nn.Transpose):
        if (found := _view_first(source, perm_of(earlier), result)) is None:
            return None
        dims, perm = found
        x = x.owner.x if isinstance(x.owner, nn.Reshaping) else x
        return runnable(nn.Transpose(view(x, dims), perm), context).out
    assert isinstance(later, nn.Transpose)
    # Read backwards, it is the same problem.
    if (found := _view_first(result, inverse(perm_of(later)), source)) is None:
        return None
    perm = inverse(found[1])
    if isinstance(inner := x.owner, nn.Transpose):
        x, perm = inner.x, tuple(perm_of(inner)[axis] for axis in perm)
    return view(runnable(nn.Transpose(x, perm), context).out, result)


def _view_first(source: Ints, perm: Ints, result: Ints) -> tuple[Ints, Ints] | None:
    """The shape and the permutation that, in this order, do what `perm` and then `result` do."""
    wide = [axis for axis in range(len(source)) if source[axis] != 1]
    pending = [wide.index(axis) for axis in perm if axis in wide]
    # Runs of axes that stay neighbours act as one, which the result must split without a rest.
    places: list[int] = []
    place, left = -1, 1
    for extent in result:
        if extent != 1 and left == 1:
            if not pending:
                return None
            place = last = pending.pop(0)
            left = source[wide[last]]
            while pending[:1] == [last + 1]:
                last = pending.pop(0)
                left *= source[wide[last]]
        if left % extent:
            return None
        left //= extent
        places.append(place)
    axes = tuple(sorted(range(len(result)), key=places.__getitem__))
    return tuple(result[axis] for axis in axes), inverse(axes)


def _flattened_transpose(x: Value) -> nn.NN:
    return nn.MatMul(nn.Flatten(nn.Transpose(x, (0, 2, 3, 1)).out).out, rand(24, 5))


@rule(_flattened_transpose, (2, 4, 3, 2))
def layout_fold_into_weights(op: nn.MatMul | nn.Gemm) -> Value:
    """Flatten(Transpose(x)) @ W -> Flatten(x) @ W', with the rows of W permuted"""
    flatten = producer(op.a, nn.Reshaping, only_use=True)
    transpose = producer(flatten.x, nn.Transpose, only_use=True)
    weights = known_array(op.b, "the weight")
    require(weights.ndim == 2 and op.b.has_one_use(), "the weight is shared, or not a matrix")
    require(not (isinstance(op, nn.Gemm) and op.transA), "the operand is transposed")
    rows = weights if feature_axis(op) else weights.T
    perm, dims = perm_of(transpose), known_shape(transpose.out)
    fixed = next((axis for axis, source in enumerate(perm) if axis != source), 0)
    moved = [dim for dim in dims[fixed:] if isinstance(dim, int)]
    within = len(moved) == len(dims) - fixed and 0 not in moved and len(rows) % prod(moved) == 0
    require(within, "the transpose moves more than the features")
    order = (0, *(axis - fixed + 1 for axis in inverse(perm)[fixed:]), len(moved) + 1)
    rows = rows.reshape(-1, *moved, rows.shape[1]).transpose(order).reshape(rows.shape)
    b = nn.constant(rows if feature_axis(op) else rows.T.copy())
    if isinstance(flatten, nn.Flatten) and 0 <= flatten.axis <= fixed:
        return op.replacing(a=flatten.replacing(x=transpose.x).out, b=b).out
    return op.replacing(a=view(transpose.x, known_shape(op.a)), b=b).out


def _bias_after_views(x: Value) -> nn.NN:
    heads = nn.Reshape(nn.MatMul(x, rand(4, 6)).out, nn.ints([5, 2, 3]))
    return nn.Add(nn.Transpose(heads.out, (1, 0, 2)).out, rand(2, 1, 3))


@rule(_bias_after_views, (5, 4), exactness="exact")
def layout_hoist_elementwise(op: nn.Add | nn.Sub | nn.Mul | nn.Div | nn.Relu | nn.Clip) -> Value:
    """op(view(Linear(x)), c) -> view(op(Linear(x), c')), where it can fuse; likewise for Conv"""
    views = [producer(op.operands[0], (nn.Reshaping, nn.Transpose), only_use=True)]
    while isinstance(views[-1].x.owner, nn.Reshaping | nn.Transpose) and len(views) < _MAX_VIEWS:
        views.append(producer(views[-1].x, (nn.Reshaping, nn.Transpose), only_use=True))
    y = views[-1].x
    axis = _channel_axis(y)
    require(not (isinstance(op, nn.Add) and feeds(op.out, nn.Clip)), "it may open a hard sigmoid")
    operands = [y]
    for operand in op.operands[1:]:
        array = known_array(operand, "the other operand")
        require(array.ndim <= known_rank(op.operands[0]), "the constant adds axes")
        extents = zip(array.shape[::-1], known_shape(op.operands[0])[::-1], strict=False)
        require(all(own in (1, dim) for own, dim in extents), "the constant may broadcast")
        for step in views:
            array = _before_view(array, step)
        require(array.ndim == 0 or array.size == array.shape[axis], "it is not per channel")
        operands.append(nn.constant(array.ravel() if axis == -1 and array.ndim else array))
    y = op.with_operands(operands).out
    for step in reversed(views):
        y = step.replacing(x=y).out
    return y


def _channel_axis(y: Value) -> int:
    """Where the channels of `y` lie, if a Conv or a Linear computes it for one user."""
    require(y.has_one_use() and is_float(dtype(y)), "the operand is shared, or not a float")
    if isinstance(add := y.owner, nn.Add):  # A MatMul keeps its bias in a separate op.
        y, bias = (add.a, add.b) if isinstance(add.a.owner, nn.MatMul) else (add.b, add.a)
        known_array(bias, "the bias")
    product = producer(y, (nn.Conv, nn.Gemm, nn.MatMul), only_use=True)
    known_array(product.operands[1], "the weight")
    return 1 if isinstance(product, nn.Conv) else -1


def _before_view(array: Array, op: nn.Reshaping | nn.Transpose) -> Array:
    """What broadcasts against the operand of `op` as `array` does against its result."""
    if array.size == 1:
        return array.reshape(())
    if isinstance(op, nn.Transpose):
        return untransposed(array, perm_of(op))
    source, result = _static(op.x), _static(op.out)
    dims = (1,) * (len(result) - array.ndim) + array.shape
    varying = [axis for axis, extent in enumerate(dims) if extent != 1]
    outer, inner = prod(result[: varying[0]]), prod(result[varying[-1] + 1 :])
    for axis, extent in enumerate(source):
        if (prod(source[:axis]), extent, prod(source[axis + 1 :])) == (outer, array.size, inner):
            return array.reshape([extent if other == axis else 1 for other in range(len(source))])
    raise Miss("the constant does not follow one axis through the view")
