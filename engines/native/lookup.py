"""Lookups in a table of 256 entries."""

from hashlib import sha256

import numpy as np

from ...kernels.arrays import U8, DType
from . import arithmetic
from .code import Code, lanes_of, value_type
from .llvm import BYTE, INDEX, Register, ir


def lookup(code: Code, entries: bytes, dtype: DType, index: Register) -> Register:
    gives_bytes = dtype.kind in "iu" and dtype.itemsize == 1
    if gives_bytes and "avx2" in code.cpu.features and lanes_of(index) in (8, 16, 32):
        return _by_shuffles(code, entries, index)
    table = _in_memory(code, entries)

    def entry(lane: int) -> Register:
        position = code.builder.zext(code.lane(index, lane), INDEX)
        return code.load(code.address(table, position, dtype), dtype, 1, 0)

    return code.per_lane(lanes_of(index), entry)


def _in_memory(code: Code, content: bytes) -> Register:
    module, name = code.builder.module, f"table{sha256(content).hexdigest()[:16]}"
    if name not in module.globals:
        type = ir.ArrayType(BYTE, len(content))
        table = ir.GlobalVariable(module, type, name)
        table.initializer, table.global_constant = type(bytearray(content)), True
        table.linkage, table.align = "private", 64
    return module.globals[name]


def _by_shuffles(code: Code, entries: bytes, index: Register) -> Register:
    """A byte shuffle looks up 16 entries, and gives 0 for a negative index.

    The index drops by 16 from one row of the table to the next, so all rows up to its own answer.
    Each row is stored XORed with the one before, and the earlier ones cancel. The upper 128 entries
    get the other half of the register, and the index with its top bit flipped.
    """
    lanes, builder = lanes_of(index), code.builder
    if lanes > 16:
        halves = (code.shuffle(index, range(at, at + 16)) for at in (0, 16))
        low, high = (_by_shuffles(code, entries, half) for half in halves)
        return code.shuffle(low, range(lanes), high)
    rows = np.frombuffer(entries, U8).reshape(2, 8, 16).swapaxes(0, 1).copy()
    rows[1:] ^= rows[:-1].copy()
    table, vector = _in_memory(code, rows.tobytes()), value_type(U8, 32)
    twice = code.shuffle(index, [lane % lanes for lane in range(32)])
    left, found = builder.xor(twice, vector([0] * 16 + [-128] * 16)), vector(None)
    for row in range(8):
        choices = code.load(code.address(table, 32 * row, U8), U8, 32, 1)
        found = builder.xor(found, code.call("llvm.x86.avx2.pshuf.b", vector, choices, left))
        left = code.intrinsic("ssub.sat", left, code.splat(arithmetic.number(16, U8), 32))
    return builder.xor(*(code.shuffle(found, range(at, at + lanes)) for at in (0, 16)))
