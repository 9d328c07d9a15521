"""`npu` kernels as TOSA operators: one for the core, then those of the epilogue."""

from dataclasses import replace
from math import prod

import numpy as np
from xdsl.ir import Operation

from ...dialects import nn, npu, quant
from ...dialects.bounds import integer_bounds, never_wraps
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import I8, I16, I32, I64, U8, Array, Ints, integer_range
from ...kernels.reduce import reduced_image
from ...kernels.windows import Window
from .builder import (
    DTYPES,
    MAX_WINDOW,
    Builder,
    Inexpressible,
    held,
    held_array,
    known,
    require,
    with_extent,
)
from .elementwise import ElementwiseWriter
from .movement import gather, transpose
from .schema import PROPAGATE_NAN, Op, Tensor, Type

_REDUCTIONS = {"add": Op.REDUCE_SUM, "max": Op.REDUCE_MAX, "min": Op.REDUCE_MIN}
_SHORT_SUM = 64
"""A convolution with so few terms spends its time on reading and writing."""


def write_kernel(builder: Builder, kernel: npu.Kernel) -> Tensor:
    block = kernel.epilogue.block
    *steps, end = (op for op in block.ops if not isinstance(op, nn.Constant))
    extras: dict[Value, Value] = dict(zip(block.args[::-1], kernel.extras[::-1], strict=False))
    if kernel.accumulator is not None:
        total: Value = block.args[0]
        offsets = np.zeros(1, I32)
        if _sums(kernel) and (bias := _leading_bias(total, extras)):
            step, offsets = bias
            steps.remove(step)
            total = step.results[0]
        rescale = total.get_user_of_unique_use()
        if isinstance(rescale, quant.FixedRescale) and (
            means := _average_pool(builder, kernel, offsets, rescale, extras)
        ):
            steps.remove(rescale)
            builder.tensors[rescale.out] = means
        else:
            builder.tensors[total] = _core(builder, kernel, offsets)
    read = {x for step in (*steps, end) for x in step.operands}  # A bias may be too wide to hold.
    builder.tensors.update({x: builder.tensor(outer) for x, outer in extras.items() if x in read})
    writer = ElementwiseWriter(builder, extents(kernel.out))
    for step in steps:
        builder.tensors[step.results[0]] = writer.write(step)
    return writer.whole(builder.tensor(end.operands[0]))


def _sums(kernel: npu.Kernel) -> bool:
    """Whether its core becomes a convolution, which takes a bias."""
    match kernel:
        case npu.MatMul():
            return _is_linear(kernel)
        case npu.Reduce():
            return kernel.route == "window"
        case npu.Pool():
            return kernel.combiner == "add"
        case _:
            return isinstance(kernel, npu.Conv | npu.DepthwiseConv)


def _leading_bias(accumulator: Value, extras: dict[Value, Value]) -> tuple[Operation, Array] | None:
    """The step that offsets each channel of the accumulator by a constant, and those constants."""
    step = accumulator.get_user_of_unique_use()
    if not isinstance(step, nn.Add | nn.Sub) or step.a is not accumulator:
        return None
    offsets = nn.constant_value(extras.get(step.b, step.b))
    if offsets is None or offsets.size not in (1, *offsets.shape[-1:]):
        return None
    return step, (offsets if isinstance(step, nn.Add) else -offsets).reshape(-1)


def _core(builder: Builder, kernel: npu.Kernel, bias: Array) -> Tensor:
    match kernel:
        case npu.Conv():
            require(kernel.groups == 1, f"a convolution has 1 group, not {kernel.groups}")
            window, w = _planar(kernel.window), known(kernel.w, "the weights")
            w = np.moveaxis(w.reshape(*window.kernel, *w.shape[-2:]), -1, 0)
            x = _activations(builder, kernel)
            return _convolve(builder, Op.CONV2D, x, w, bias, window)
        case npu.DepthwiseConv():
            window, channels = _planar(kernel.window), extents(kernel.x)[-1]
            w = known(kernel.w, "the weights").reshape(*window.kernel, channels, -1)
            x = _activations(builder, kernel)
            return _convolve(builder, Op.DEPTHWISE_CONV2D, x, w, bias, window)
        case npu.MatMul():
            return (
                _linear(builder, kernel, bias) if _is_linear(kernel) else _matmul(builder, kernel)
            )
        case npu.Pool() | npu.Reduce() if _sums(kernel):
            codes, window = _summed_windows(builder, kernel)
            return _sum_windows(builder, codes, bias, window)
        case npu.Pool() if kernel.combiner == "max":
            return _max_pool(builder, kernel)
        case npu.Reduce():
            return _reduce(builder, kernel)
        case npu.Gather():
            return gather(builder, kernel)
        case _:
            raise Inexpressible(f"no operator stands for {kernel.name}")


def _activations(builder: Builder, product: npu.Product) -> tuple[Tensor, int]:
    x = product.operands[0]
    is_wide = product.accumulator == I64 and dtype(x) == I16
    return (builder.tensor(x), 0) if is_wide else _codes(builder, x, product.zero_point)


def _codes(builder: Builder, value: Value, zero_point: Value | None = None) -> tuple[Tensor, int]:
    """`value - zero_point` as an int8 tensor and its zero point."""
    x, element = builder.tensor(value), dtype(value)
    zero = 0 if zero_point is None else known(zero_point, "a zero point").item()
    if element in (I8, U8):
        return x, held(zero, element)
    require(not zero, "only 8-bit codes have a zero point")
    if found := _before_centring(builder, value):
        return found
    offset = _offset_into_int8(*integer_bounds(value))
    return builder.rescale(x, Type.INT8, zero_points=(0, offset)), offset


def _before_centring(builder: Builder, value: Value) -> tuple[Tensor, int] | None:
    """The 8-bit codes of this region that `value` is, less a zero point; if there are such."""
    if value not in builder.tensors:
        return None
    if dtype(value) in (I8, U8):
        return builder.tensors[value], held(0, dtype(value))
    match op := value.owner:
        case nn.Cast() if never_wraps(value):
            return _before_centring(builder, op.x)
        case nn.Sub() if never_wraps(value) and (found := _before_centring(builder, op.a)):
            low, high = integer_bounds(op.b)
            return (
                (found[0], found[1] + low) if low == high and -128 <= found[1] + low < 128 else None
            )
        case npu.Kernel() if found := _before_centring(builder, op.yielded):
            return ElementwiseWriter(builder, extents(value)).whole(found[0]), found[1]
        case nn.Transpose() if found := _before_centring(builder, op.x):
            return transpose(builder, found[0], op.order(len(extents(value)))), found[1]
        case _:
            return None


def _offset_into_int8(low: int, high: int) -> int:
    """The zero point nearest to 0 with which int8 codes stand for `low` to `high`."""
    require(max(high, 0) - min(low, 0) < 256, "the factors of a product have 8 bits")
    return max(-128 - low, min(0, 127 - high))


def _convolve(
    builder: Builder, op: Op, codes: tuple[Tensor, int], w: Array, bias: Array, window: Window
) -> Tensor:
    if max(int(w.max()), 0) - min(int(w.min()), 0) > 255:
        # Zero points by channel give weights of 9 bits, and TOSA has only one zero point.
        half = w // 2
        parts = (half, bias), (w - half, np.zeros(1, I32))
        sums = [_convolve(builder, op, codes, *part, window) for part in parts]
        return builder.add(Op.ADD, sums, sums[0].shape)
    x, zero = codes
    features = w.shape[0] if op == Op.CONV2D else prod(w.shape[-2:])
    if op == Op.CONV2D:
        w, window = _reaching_the_edge(w, window, x.shape[1:-1])
    x, pads, shape = _tiled_exactly(builder, x, window, zero)
    weight_zero = 0 if w.dtype == I8 else _offset_into_int8(int(w.min()), int(w.max()))
    accumulator = Type.INT48 if x.type == Type.INT16 else Type.INT32
    inputs = [
        x,
        builder.constant(w if w.dtype == I8 else (w.astype(I32) + weight_zero).astype(I8)),
        builder.numbers(np.broadcast_to(bias, features), accumulator),
        builder.number(zero, x.type),
        builder.number(weight_zero, Type.INT8),
    ]
    local_bound = False
    fields = pads, window.strides, window.dilations, local_bound, accumulator
    return builder.add(op, inputs, (*shape, features), *fields, type=accumulator)


def _reaching_the_edge(w: Array, window: Window, image: Ints) -> tuple[Array, Window]:
    """Short filters, with zeros for the cells that their last window would leave over.

    That spares a SLICE, which keeps Vela from writing the image over an earlier one.
    """
    if len(image) != 2 or window.dilations != (1, 1):
        return w, window
    geometry = zip(image, window.output_extents(image), window.strides, window.before, strict=True)
    reaches = (extent + before - (count - 1) * stride for extent, count, stride, before in geometry)
    kernel = tuple(map(max, window.kernel, reaches))
    if prod(kernel) * w.shape[-1] > _SHORT_SUM:
        return w, window
    zeros = [(0, new - old) for new, old in zip(kernel, window.kernel, strict=True)]
    return np.pad(w, [(0, 0), *zeros, (0, 0)]), replace(window, kernel=kernel)


def _tiled_exactly(
    builder: Builder, x: Tensor, window: Window, fill: int
) -> tuple[Tensor, Ints, Ints]:
    """The image and pads that the last window ends with, and the result's shape less channels.

    TOSA wants the strides to divide the padded image, where ONNX ignores what is left over.
    """
    x = builder.reshape(x, (x.shape[0], prod(x.shape[1:-2]), *x.shape[-2:]))
    outputs = window.output_extents(x.shape[1:3])
    reaches = (k * d for k, d in zip(window.kernel, window.dilations, strict=True))
    longest = max(*reaches, *window.strides)
    require(longest <= MAX_WINDOW, f"a window or stride is at most {MAX_WINDOW}, not {longest}")
    if any(pad >= span for pad, span in zip(window.pads, window.spans * 2, strict=True)):
        widths = [(0, 0), *zip(window.before, window.after, strict=True), (0, 0)]
        x, window = builder.pad(x, widths, fill), replace(window, before=(0, 0), after=(0, 0))
    pads: list[int] = []
    for axis, (count, before) in enumerate(zip(outputs, window.before, strict=True)):
        reach = (count - 1) * window.strides[axis] + window.spans[axis] - before
        x = builder.slice(x, 1 + axis, 0, min(reach, x.shape[1 + axis]))
        pads += before, reach - x.shape[1 + axis]
    return x, tuple(pads), (x.shape[0], *outputs)


def _summed_windows(
    builder: Builder, kernel: npu.Pool | npu.Reduce
) -> tuple[tuple[Tensor, int], Window]:
    """The image whose windows `kernel` adds up, with its zero point; and that window."""
    if isinstance(kernel, npu.Pool):
        return _codes(builder, kernel.x), _planar(kernel.window)
    image = reduced_image(extents(kernel.x), kernel.axes)
    if image is None or kernel.combiner != "add":
        raise Inexpressible("a window sums the rows and columns of one image")
    x, zero = _codes(builder, kernel.x)
    return (builder.reshape(x, image), zero), _window(image[1:3])


def _average_pool(
    builder: Builder,
    kernel: npu.Kernel,
    bias: Array,
    rescale: quant.FixedRescale,
    extras: dict[Value, Value],
) -> Tensor | None:
    """AVG_POOL2D, which reads no weights, if it gives the bits of `kernel` and then `rescale`."""
    if not isinstance(kernel, npu.Pool | npu.Reduce) or not _sums(kernel):
        return None
    (x, zero), window = _summed_windows(builder, kernel)
    scale = [nn.constant_value(extras.get(v, v)) for v in (rescale.multiplier, rescale.shift)]
    numbers = [
        array.reshape(()) for array in (bias, *scale) if array is not None and array.size == 1
    ]
    is_plain = x.shape[0] == 1 and not any(window.pads) and window.spans == window.kernel
    if len(numbers) < 3 or not is_plain or rescale.to not in (I8, U8):
        return None
    # With a zero point of -128 no sum is negative, so TOSA's mean rounds half up. Both results
    # rise with the sum, so it is enough to compare them on either side of each step.
    offset, multiplier, shift = numbers
    cells = prod(window.kernel)
    sums = (np.arange(-1, 256)[:, None] * cells + cells // 2 + [-1, 0, 1]).clip(0, 255 * cells)
    ours = rescale.compute((sums - (128 + zero) * cells + offset).astype(I32), multiplier, shift)
    if not np.array_equal(held_array(np.asarray(ours)), (2 * sums + cells) // (2 * cells) - 128):
        return None
    x, pads, shape = _tiled_exactly(builder, x, window, zero)
    least = builder.number(-128, Type.INT8)
    fields = window.kernel, window.strides, pads, Type.INT32
    return builder.add(Op.AVG_POOL2D, [x, least, least], (*shape, x.shape[-1]), *fields)


def _sum_windows(
    builder: Builder, codes: tuple[Tensor, int], bias: Array, window: Window
) -> Tensor:
    """AVG_POOL2D rounds in its own way, so a sum is a depthwise convolution with ones."""
    ones = np.ones((*window.kernel, codes[0].shape[-1], 1), I8)
    return _convolve(builder, Op.DEPTHWISE_CONV2D, codes, ones, bias, window)


def _max_pool(builder: Builder, pool: npu.Pool) -> Tensor:
    window, x = _planar(pool.window), builder.tensor(pool.x)
    require(window.spans == window.kernel, "a pool has no dilation")
    require(x.type != Type.INT32, f"a pool takes 8- or 16-bit codes, not {dtype(pool.x).name}")
    x, pads, shape = _tiled_exactly(builder, x, window, integer_range(DTYPES[x.type])[0])
    fields = window.kernel, window.strides, pads, PROPAGATE_NAN
    return builder.add(Op.MAX_POOL2D, [x], (*shape, x.shape[-1]), *fields)


def _is_linear(matmul: npu.MatMul) -> bool:
    weights = nn.constant_value(matmul.b)
    return weights is not None and prod(weights.shape[:-2]) == 1


def _linear(builder: Builder, matmul: npu.MatMul, bias: Array) -> Tensor:
    """A 1x1 convolution of an image with one pixel for each row."""
    x, zero = _activations(builder, matmul)
    depth, features = extents(matmul.b)[-2:]
    w = known(matmul.b, "the weights").reshape(depth, features).T.reshape(features, 1, 1, depth)
    image = builder.reshape(x, (1, prod(x.shape[:-2]), x.shape[-2], depth))
    return _convolve(builder, Op.CONV2D, (image, zero), w, bias, _window((1, 1)))


def _matmul(builder: Builder, matmul: npu.MatMul) -> Tensor:
    *batch, rows, columns = extents(matmul.out)

    def stacked(x: Tensor) -> Tensor:
        ranked = builder.reshape(x, (1,) * (len(batch) + 2 - len(x.shape)) + x.shape)
        whole = builder.broadcast(ranked, (*batch, *x.shape[-2:]))
        return builder.reshape(whole, (prod(batch), *x.shape[-2:]))

    factors = _codes(builder, matmul.a, matmul.zero_point), _codes(builder, matmul.b)
    inputs = [stacked(x) for x, _ in factors] + [builder.number(z, Type.INT8) for _, z in factors]
    return builder.add(Op.MATMUL, inputs, (prod(batch), rows, columns), type=Type.INT32)


def _reduce(builder: Builder, reduce: npu.Reduce) -> Tensor:
    require(reduce.combiner in _REDUCTIONS, f"no reduction combines by {reduce.combiner}")
    x, op = builder.tensor(reduce.x), _REDUCTIONS[reduce.combiner]
    if op == Op.REDUCE_SUM:
        x = builder.convert(x, dtype(reduce.x), I32)
    else:
        require(x.type != Type.INT32, f"a reduction by {reduce.combiner} takes 8 or 16 bits")
    for axis in reduce.axes:
        fields = [axis] if op == Op.REDUCE_SUM else [axis, PROPAGATE_NAN]
        x = builder.add(op, [x], with_extent(x.shape, axis, 1), *fields)
    return x


def _planar(window: Window) -> Window:
    """A window with one axis slides over an image of one row."""
    require(len(window.kernel) <= 2, f"a window has at most 2 axes, not {len(window.kernel)}")
    ones, zeros = (1,) * (2 - len(window.kernel)), (0,) * (2 - len(window.kernel))
    steps = ones + window.kernel, ones + window.strides, ones + window.dilations
    return Window(*steps, zeros + window.before, zeros + window.after)


def _window(kernel: Ints) -> Window:
    return Window.unpadded(kernel, (1, 1), (1, 1))
