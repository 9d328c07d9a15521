"""LLVM text to an object file, and an object file to callable addresses."""

import ctypes
from collections.abc import Callable, Generator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from .. import cache
from .host import Cpu, host_cpu
from .llvm import binding

HASTY = "; no loop strength reduction\n"
"""Text that starts so compiles in two thirds of the time, and runs up to 2% slower."""


def _target_machine(cpu: Cpu) -> Any:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # A CPU's name implies features that a virtual machine may hide.
    switches = [f"-{name}" for name in cpu.missing] + [f"+{name}" for name in cpu.features]
    features = ",".join(sorted(switches, reverse=True))
    target = binding.Target.from_triple(cpu.triple)
    reloc = "static" if cpu.is_bare_metal else "pic"
    return target.create_target_machine(cpu.name, features, opt=2, reloc=reloc, codemodel="small")


def compile_object(text: str, cpu: Cpu) -> bytes:
    with _back_end(text, cpu) as (machine, module):
        return machine.emit_object(module)


def compile_assembly(text: str, cpu: Cpu) -> str:
    with _back_end(text, cpu) as (machine, module):
        return machine.emit_assembly(module)


@contextmanager
def _back_end(text: str, cpu: Cpu) -> Generator[tuple[Any, Any]]:
    """The generators write optimized code already, so it goes straight to the back end."""
    machine = _target_machine(cpu)
    module = binding.parse_assembly(text, binding.create_context())
    module.data_layout = str(machine.target_data)
    module.verify()
    binding.set_option("npuc", f"-disable-lsr={int(text.startswith(HASTY))}")
    try:
        yield machine, module
    finally:
        binding.set_option("npuc", "-disable-lsr=0")  # The option is the whole process's.


def cached_object(text: str, cpu: Cpu) -> bytes:
    key = cache.key_of(text.encode(), cpu.identity)
    if not isinstance(code := cache.fetch(key), bytes):
        cache.store(key, code := compile_object(text, cpu))
    return code


class Library:
    """Object files linked into this process. Its addresses are good for as long as it lives."""

    def __init__(self, *object_files: bytes) -> None:
        # In the global context: the cycle collector could free a private one before the engine.
        empty = binding.parse_assembly("")
        self._engine = binding.create_mcjit_compiler(empty, _target_machine(host_cpu()))
        for object_file in object_files:
            self._engine.add_object_file(binding.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()

    def address(self, symbol: str) -> int:
        return self._engine.get_function_address(symbol)

    def function(self, symbol: str, *argument_types: Any) -> Callable[..., int]:
        """It runs without the GIL, and keeps the library alive."""
        function: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *argument_types)(self.address(symbol))
        function.library = self
        return function


_in_use = WeakValueDictionary[tuple[bytes, ...], Library]()


def library_of(*object_files: bytes) -> Library:
    """One for all the stages that have the same code."""
    return _in_use.get(object_files) or _in_use.setdefault(object_files, Library(*object_files))
