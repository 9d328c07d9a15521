"""The most that this machine computes and reads in a second, measured with generated loops."""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import NamedTuple

from ...kernels.arrays import F32, I8, I16, I32, U8, Array, DType, aligned_empty
from . import arithmetic
from .accumulate import combine
from .code import Code
from .host import host_cpu, usable_cpus
from .instructions import instruction_set
from .jit import Library, compile_object
from .llvm import POINTER, Register, ir

_ROWS, _DEPTH, _REPEATS = 5, 32, 50_000
"""A matmul with enough accumulators to hide latency, and inputs that stay in L1."""
_STREAMS = 4  # One alone leaves the prefetchers idle.
_LEAST_BYTES, _MOST_BYTES = 64 << 10, 256 << 20
_TRIALS = 7


class Peaks(NamedTuple):
    threads: int
    float_rate: float
    """Multiply-adds per second in float32."""
    integer_rate: float
    """Multiply-adds per second of narrow integers, summed exactly."""
    bandwidth: float
    """Bytes read per second, over and over, from `working_set` bytes."""
    working_set: int


def measure_peaks(threads: int, working_set: int) -> Peaks:
    """Takes a few tenths of a second. `working_set` decides which cache, if any, is measured."""
    threads = min(threads, usable_cpus())
    vector = instruction_set(host_cpu()).vector_bytes
    share = min(max(working_set, _LEAST_BYTES), _MOST_BYTES) // threads
    share = max(1, share // (_STREAMS * vector)) * _STREAMS * vector
    factors = [_zeros(_LEAST_BYTES) for _ in range(threads)]
    return Peaks(
        threads,
        _best_rate(partial(_emit_products, dtype=F32), factors),
        _best_rate(partial(_emit_products, dtype=I32), factors),
        _best_rate(partial(_emit_reads, size=share), [_zeros(share) for _ in range(threads)]),
        share * threads,
    )


def _zeros(size: int) -> Array:
    """Written out, since untouched pages would all be one page."""
    array = aligned_empty((size,), U8)
    array.fill(0)
    return array


def _best_rate(emit: Callable[[Code, Register], int], buffers: Sequence[Array]) -> float:
    """Run a thread on each buffer. `emit` writes the code, and returns how much work it does."""
    cpu, module = host_cpu(), ir.Module()
    module.triple = cpu.triple
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [POINTER]), "probe")
    code = Code(function, instruction_set(cpu))
    work = emit(code, function.args[0])
    code.builder.ret_void()
    library = Library(compile_object(str(module), cpu))
    probe = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(library.address("probe"))
    times: list[float] = []
    with ThreadPoolExecutor(len(buffers)) as pool:
        for _ in range(_TRIALS):
            start = perf_counter()
            list(pool.map(probe, [buffer.ctypes.data for buffer in buffers]))
            times.append(perf_counter() - start)
    return work * len(buffers) / min(times)


def _emit_products(code: Code, buffer: Register, dtype: DType) -> int:
    lanes, vectors = code.isa.lanes(dtype.itemsize), code.isa.registers // 8
    run = 1 if dtype == F32 else code.isa.dot_run
    totals = [code.splat(arithmetic.number(0, dtype), lanes)] * (_ROWS * vectors)
    with code.loop(_REPEATS, totals), code.loop(_DEPTH, totals) as position:
        at = code.address(buffer, code.scaled(position, (vectors + _ROWS) * lanes), dtype)
        places = [code.address(at, i * lanes, dtype) for i in range(vectors + _ROWS)]
        weights = [code.load(place, dtype, lanes, 1) for place in places[:vectors]]
        for row, place in enumerate(places[vectors:]):
            x = code.splat(code.load(place, dtype, lanes, 0), lanes)
            for cell, weight in enumerate(weights, row * vectors):
                if run == 8:
                    totals[cell] = code.isa.add_matrix_product(code, totals[cell], x, weight)
                elif run > 1:
                    element = I16 if run == 2 else U8 if code.isa.unsigned_dots else I8
                    totals[cell] = code.isa.add_dot_product(code, totals[cell], x, weight, element)
                else:
                    term = combine(code, "mul", dtype, x, weight)
                    totals[cell] = combine(code, "add", dtype, totals[cell], term)
    _keep(code, totals, buffer, dtype)
    return _REPEATS * _DEPTH * len(totals) * lanes * run


def _emit_reads(code: Code, buffer: Register, size: int) -> int:
    lanes, length = code.isa.lanes(I32.itemsize), size // I32.itemsize // _STREAMS
    passes = max(1, _MOST_BYTES // size)
    totals = [code.splat(arithmetic.number(0, I32), lanes)] * _STREAMS
    with code.loop(passes, totals), code.loop(length // lanes, totals) as position:
        at = code.address(buffer, code.scaled(position, lanes), I32)
        for stream, total in enumerate(totals):
            value = code.load(code.address(at, stream * length, I32), I32, lanes, 1)
            totals[stream] = combine(code, "add", I32, total, value)
    _keep(code, totals, buffer, I32)
    return passes * size


def _keep(code: Code, totals: Sequence[Register], buffer: Register, dtype: DType) -> None:
    """Store the sums, or LLVM would not compute them."""
    lanes = code.isa.lanes(dtype.itemsize)
    for number, total in enumerate(totals):
        code.store(total, code.address(buffer, number * lanes, dtype), dtype, lanes, 1)
