"""Lookups in a table of 256 entries."""

from hashlib import sha256

from ...kernels.arrays import DType
from .code import Code, lanes_of
from .llvm import BYTE, INDEX, Register, ir


def lookup(code: Code, entries: bytes, dtype: DType, index: Register) -> Register:
    module, name = code.builder.module, f"table{sha256(entries).hexdigest()[:16]}"
    if name not in module.globals:
        type = ir.ArrayType(BYTE, len(entries))
        table = ir.GlobalVariable(module, type, name)
        table.initializer, table.global_constant = type(bytearray(entries)), True
        table.linkage, table.align = "private", 64

    def entry(lane: int) -> Register:
        position = code.builder.zext(code.lane(index, lane), INDEX)
        return code.load(code.address(module.globals[name], position, dtype), dtype, 1, 0)

    return code.per_lane(lanes_of(index), entry)
