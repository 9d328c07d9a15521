"""xDSL's interpreter runs `nn` and `quant` ops."""

import npuc
import numpy as np
import onnx.parser
from npuc.rules import interpreter_functions
from xdsl.interpreter import Interpreter
from xdsl.interpreters.func import FuncFunctions

MODEL = """<ir_version: 10, opset_import: ["" : 21]>
g (int8[3] q, bool c) => (float[3] y) <float scale = {0.5}> {
    x = DequantizeLinear(q, scale)
    y = If(c) <
        then_branch = t () => (float[3] a) { a = Relu(x) },
        else_branch = e () => (float[3] b) { b = Neg(x) }>
}"""


def test_branches_read_the_values_around_them():
    interpreter = Interpreter(npuc.load(onnx.parser.parse_model(MODEL)).module)
    interpreter.register_implementations(FuncFunctions())
    interpreter.register_implementations(interpreter_functions())
    for flag, expected in (True, [0, 1, 3]), (False, [2, -1, -3]):
        (y,) = interpreter.call_op("main", (np.int8([-4, 2, 6]), np.array(flag)))
        np.testing.assert_array_equal(y, expected)
