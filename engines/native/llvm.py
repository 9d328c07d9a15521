"""llvmlite, which has no type annotations, behind names that say so."""

from importlib import import_module
from typing import Any, TypeAlias

ir: Any = import_module("llvmlite.ir")
binding: Any = import_module("llvmlite.binding")

Register: TypeAlias = Any
"""An LLVM value: a scalar, a vector or a pointer."""

INDEX: Any = ir.IntType(64)
WORD: Any = ir.IntType(32)
BYTE: Any = ir.IntType(8)
POINTER: Any = ir.PointerType()
