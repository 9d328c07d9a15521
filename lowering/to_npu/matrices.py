"""Matrix products become `npu.matmul`."""

from ...dialects import nn, npu
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import is_float
from ...rewrites.matching import require
from ...rewrites.rule import Context, rule
from ...targets.routes import matmul_route
from .support import float_route, reshaped, supported, transposed


@rule(nn.MatMul, (2, 3, 4), (4,), stage="lowering")
def replace_matmul_route(op: nn.MatMul, context: Context) -> Value:
    """MatMul -> npu.matmul, a vector standing in as one row or column"""
    route = float_route(op, supported(matmul_route, op, context.disabled), context)
    a = op.a if len(exact_shape(op.a)) > 1 else reshaped(op.a, (1, *exact_shape(op.a)))
    b = op.b if len(exact_shape(op.b)) > 1 else reshaped(op.b, (*exact_shape(op.b), 1))
    product = npu.MatMul(a, b, route=route, **npu.Epilogue.of_sums(dtype(a)).finish())
    return reshaped(product.out, exact_shape(op.out))


def _scaled_gemm(a: Value, b: Value, c: Value) -> nn.NN:
    return nn.Gemm(a, b, c, alpha=0.5, beta=2.0, transB=True)


@rule(_scaled_gemm, (3, 4), (5, 4), (5,), stage="lowering")
def replace_gemm_route(op: nn.Gemm, context: Context) -> Value:
    """Gemm -> npu.matmul, with alpha and c in its epilogue"""
    route = float_route(op, supported(matmul_route, op, context.disabled), context)
    require(is_float(dtype(op.a)) or op.alpha == op.beta == 1, "integers are scaled by floats")
    a = transposed(op.a, (1, 0)) if op.transA else op.a
    b = transposed(op.b, (1, 0)) if op.transB else op.b
    return npu.MatMul(a, b, route=route, **gemm_epilogue(op).finish()).out


def gemm_epilogue(op: nn.Gemm) -> npu.Epilogue:
    epilogue = npu.Epilogue.of_sums(dtype(op.a))
    if op.alpha != 1:
        epilogue.then(nn.Mul, nn.constant_like(op.a, op.alpha))
    if op.c is not None and op.beta != 0:
        addend = op.c if op.beta == 1 else nn.Mul(op.c, nn.constant_like(op.a, op.beta)).out
        epilogue.then(nn.Add, addend)
    return epilogue
