"""One small .tflite model for each of TFLite Micro's integer kernels, with random scales."""

from itertools import pairwise

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

ACTIVATIONS = range(4)
"""None, Relu, a clip to [-1, 1], and Relu6."""


class Kernels:
    """Each method adds one operator on the inputs that it makes, and returns its result."""

    def __init__(self, codes, seed):
        self.codes = np.dtype(codes)
        self.random = np.random.default_rng(seed)
        self.model = schema.ModelT()
        self.model.version = 3
        self.model.buffers = [schema.BufferT()]
        self.model.operatorCodes = []
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs = [], [], []
        self.model.subgraphs = [self.graph]
        self.feeds = {}

    def file(self, result):
        self.graph.outputs = [result]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def grid(self, reach=4.0):
        """A scale whose codes reach about so far from the middle one, and a zero point."""
        scale = reach * self.random.uniform(0.5, 2) / 2 ** (8 * self.codes.itemsize - 1)
        middle = 128 if self.codes == np.uint8 else 0
        return scale, 0 if self.codes == np.int16 else middle + self.random.integers(-60, 60)

    def draw(self, shape, dtype):
        limits = np.iinfo(dtype)
        return self.random.integers(limits.min, limits.max, shape, dtype, endpoint=True)

    def tensor(self, shape, dtype, grid=None, data=None, axis=0):
        tensor = schema.TensorT()
        tensor.name, tensor.shape = f"t{len(self.graph.tensors)}", list(shape)
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if grid is not None:
            tensor.quantization = schema.QuantizationParametersT()
            scales, zeros = np.broadcast_arrays(*map(np.atleast_1d, grid))
            tensor.quantization.scale = scales.astype(np.float32)
            tensor.quantization.zeroPoint = zeros.astype(np.int64)
            tensor.quantization.quantizedDimension = axis
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.tobytes(), np.uint8)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def constant(self, data, grid=None, axis=0):
        return self.tensor(data.shape, data.dtype, grid, data, axis)

    def input(self, shape, grid=None, data=None):
        data = self.draw(shape, self.codes) if data is None else data
        index = self.tensor(shape, data.dtype, grid)
        self.graph.inputs.append(index)
        self.feeds[f"t{index}"] = data
        return index

    def add_operator(self, kind, inputs, shape, grid, table=None, *, dtype=None, **options):
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = inputs
        operator.outputs = [self.tensor(shape, dtype or self.codes, grid)]
        if table:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            operator.builtinOptions = getattr(schema, f"{table}OptionsT")()
            vars(operator.builtinOptions).update(options)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs[0]

    def fused(self):
        return {"fusedActivationFunction": self.pick(*ACTIVATIONS)}

    def weights(self, shape, axis, x_grid, by_channel=True):
        """And their bias."""
        channels = shape[axis]
        unsigned = self.codes == np.uint8
        scales = self.random.uniform(0.5, 2, channels if by_channel and not unsigned else 1)
        scales = scales / 128 / np.sqrt(np.prod(shape) / channels)
        codes = self.draw(shape, np.uint8) if unsigned else self.draw(shape, np.int8).clip(-127)
        steps = np.float32(scales) * np.float32(x_grid[0])
        bias = self.random.normal(size=channels) / steps
        bias = bias.astype(np.int64 if self.codes == np.int16 else np.int32)
        w = self.constant(codes, (scales, 120 * unsigned), axis)
        return w, self.constant(bias, (steps, 0))

    def window(self, size, span):
        """Its options, and the size of its result."""
        stride, valid = self.pick(1, 2), self.pick(0, 1)
        result = -(-(size - valid * (span - 1)) // stride)
        return {"strideH": stride, "strideW": stride, "padding": valid, **self.fused()}, result

    def conv(self):
        x, kernel = self.grid(), self.pick(1, 3)
        options, size = self.window(14, kernel)
        inputs = [self.input((1, 14, 14, 8), x), *self.weights((12, kernel, kernel, 8), 0, x)]
        shape = (1, size, size, 12)
        return self.add_operator("CONV_2D", inputs, shape, self.grid(), "Conv2D", **options)

    def depthwise(self):
        x, multiplier = self.grid(), self.pick(1, 2)
        options, size = self.window(14, 3)
        options["depthMultiplier"] = multiplier
        inputs = [self.input((1, 14, 14, 8), x), *self.weights((1, 3, 3, 8 * multiplier), 3, x)]
        shape, table = (1, size, size, 8 * multiplier), "DepthwiseConv2D"
        return self.add_operator("DEPTHWISE_CONV_2D", inputs, shape, self.grid(), table, **options)

    def transpose_conv(self):
        x, shape = self.grid(), (1, 12, 12, 5)
        w, bias = self.weights((5, 3, 3, 4), 0, x)
        inputs = [self.constant(np.int32(shape)), w, self.input((1, 6, 6, 4), x), bias]
        options = {"strideH": 2, "strideW": 2}
        y, table = self.grid(), "TransposeConv"
        return self.add_operator("TRANSPOSE_CONV", inputs, shape, y, table, **options)

    def fully_connected(self):
        x, rows = self.grid(), self.pick((60,), (3, 20))
        inputs = [self.input((*rows, 24), x), *self.weights((40, 24), 0, x, self.pick(0, 1))]
        options = {"keepNumDims": True, **self.fused()}
        y, table = self.grid(), "FullyConnected"
        return self.add_operator("FULLY_CONNECTED", inputs, (*rows, 40), y, table, **options)

    def batch_matmul(self):
        inputs = [self.input(shape, self.grid()) for shape in ((2, 30, 9), (2, 9, 30))]
        return self.add_operator("BATCH_MATMUL", inputs, (2, 30, 30), self.grid(30), "BatchMatMul")

    def binary(self, kind, table, reach=6.0, **options):
        shape = (1, 16, 16, 24)
        other = self.pick(shape, (24,), (1,), ())
        b = self.pick(self.input, lambda s, grid: self.constant(self.draw(s, self.codes), grid))
        inputs = [self.input(shape, self.grid()), b(other, self.grid())]
        return self.add_operator(kind, inputs, shape, self.grid(reach), table, **options)

    def add(self):
        return self.binary("ADD", "Add", potScaleInt16=False, **self.fused())

    def sub(self):
        return self.binary("SUB", "Sub", potScaleInt16=False, **self.fused())

    def mul(self):
        return self.binary("MUL", "Mul", **self.fused())

    def maximum(self):
        grid = self.grid()
        inputs = [self.input((20, 20), grid), self.input((20,), grid)]
        return self.add_operator("MAXIMUM", inputs, (20, 20), grid)

    def squared_difference(self):
        return self.binary("SQUARED_DIFFERENCE", None, 30)

    def prelu(self):
        slopes = self.constant(self.draw((1, 1, 8), np.int8), (0.004, 5))
        inputs = [self.input((1, 16, 16, 8), self.grid()), slopes]
        return self.add_operator("PRELU", inputs, (1, 16, 16, 8), self.grid())

    def unary(self, kind, y=None, table=None, reach=6.0, shape=(40, 100), **options):
        x = self.input(shape, self.grid(reach))
        return self.add_operator(kind, [x], shape, y or self.grid(), table, **options)

    def unit_grid(self):
        """For results from 0 to 1."""
        return (2**-15, 0) if self.codes == np.int16 else (2**-8, np.iinfo(self.codes).min)

    def requantize(self):
        return self.unary("QUANTIZE")

    def quantize(self):
        ties = np.arange(-300, 300, dtype=np.float32) / 16
        return self.add_operator("QUANTIZE", [self.input((600,), data=ties)], (600,), (1 / 8, 0))

    def relu(self):
        return self.unary("RELU")

    def leaky_relu(self):
        return self.unary("LEAKY_RELU", None, "LeakyRelu", alpha=self.pick(0.1, 0.2, 1.7))

    def abs(self):
        return self.unary("ABS")

    def elu(self):
        return self.unary("ELU")

    def hard_swish(self):
        return self.unary("HARD_SWISH", reach=self.pick(0.5, 6, 40))

    def logistic(self):
        return self.unary("LOGISTIC", self.unit_grid(), reach=self.pick(1, 6, 20))

    def tanh(self):
        y = 2.0 ** (1 - 8 * self.codes.itemsize), 128 * (self.codes == np.uint8)
        return self.unary("TANH", y, reach=self.pick(1, 6, 20))

    def rsqrt(self):
        scale, zero = self.grid()
        x = self.input((2000,), (scale, zero), self.draw(2000, self.codes).clip(int(zero)))
        return self.add_operator("RSQRT", [x], (2000,), self.grid())

    def softmax(self):
        shape, reach = (60, self.pick(2, 10, 70)), self.pick(1, 6, 40)
        beta = self.pick(1.0, 0.7)
        return self.unary("SOFTMAX", self.unit_grid(), "Softmax", reach, shape, beta=beta)

    def log_softmax(self):
        return self.unary("LOG_SOFTMAX", (1 / 16, 127), shape=(60, 10))

    def l2_normalization(self):
        return self.unary("L2_NORMALIZATION", (1 / 128, 0), "L2Norm", shape=(60, 10))

    def pool(self, kind):
        grid, kernel = self.grid(), self.pick(2, 3, 6)
        options, size = self.window(13, kernel)
        options |= {"filterHeight": kernel, "filterWidth": kernel}
        x = self.input((1, 13, 13, 8), grid)
        return self.add_operator(kind, [x], (1, size, size, 8), grid, "Pool2D", **options)

    def average_pool(self):
        return self.pool("AVERAGE_POOL_2D")

    def max_pool(self):
        return self.pool("MAX_POOL_2D")

    def reduction(self, kind, reach):
        shape, x = (4, 6, 5, 30), self.grid()
        axes, keep = self.pick((1, 2), (3,), (1,)), self.pick(False, True)
        inputs = [self.input(shape, x), self.constant(np.int32(axes))]
        result = np.zeros(shape).sum(axes, keepdims=keep).shape
        y = self.pick(x, self.grid(reach))
        return self.add_operator(kind, inputs, result, y, "Reducer", keepDims=keep)

    def mean(self):
        return self.reduction("MEAN", 2)

    def sum(self):
        return self.reduction("SUM", 30)

    def resize(self):
        grid, size = self.grid(), self.pick((14, 10), (16, 13), (4, 3), (7, 20))
        options = self.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
        inputs = [self.input((1, 7, 5, 8), grid), self.constant(np.int32(size))]
        shape, table = (1, *size, 8), "ResizeBilinear"
        return self.add_operator("RESIZE_BILINEAR", inputs, shape, grid, table, **options)

    def residual_block(self):
        """Two convolutions, an Add of their input, and a pool."""
        shape, window = (1, 8, 8, 8), {"strideH": 1, "strideW": 1}
        grids = [self.grid() for _ in range(4)]
        x = y = self.input(shape, grids[0])
        for before, after in pairwise(grids[:3]):
            inputs = [y, *self.weights((8, 3, 3, 8), 0, before)]
            y = self.add_operator("CONV_2D", inputs, shape, after, "Conv2D", **window)
        y = self.add_operator("ADD", [x, y], shape, grids[3], "Add", fusedActivationFunction=1)
        window |= {"filterHeight": 8, "filterWidth": 8, "padding": 1}
        return self.add_operator("AVERAGE_POOL_2D", [y], (1, 1, 1, 8), grids[3], "Pool2D", **window)
