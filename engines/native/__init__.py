"""The native engine: tile ops become register-blocked vector code, through LLVM."""

from .compiler import compile_steps, obstacle
from .host import host_cpu

__all__ = ["compile_steps", "host_cpu", "obstacle"]
