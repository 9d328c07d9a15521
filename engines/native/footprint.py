"""What the code of a bare-metal build takes of flash and of the stack."""

import re

from .llvm import binding

_IN_FLASH = (b".text", b".rodata", b".ARM.exidx")
_FUNCTION = re.compile(r"^(\w+):\n\t\.fnstart\n(.*?)\t\.fnend", re.MULTILINE | re.DOTALL)


def code_bytes(object_file: bytes) -> int:
    sections = binding.ObjectFileRef.from_data(object_file).sections()
    return sum(each.size() for each in sections if (each.name() or b"").startswith(_IN_FLASH))


def stack_bytes(assembly: str, entry: str) -> int:
    """The deepest chain of frames from `entry`, without those of functions outside the object."""
    bodies: dict[str, str] = dict(_FUNCTION.findall(assembly))

    def depth(name: str) -> int:
        called = bodies.keys() & set(re.findall(r"\tbl?(?:\.w)?\t(\w+)", bodies[name]))
        return _frame_bytes(bodies[name]) + max(map(depth, called), default=0)

    return depth(entry)


def _frame_bytes(body: str) -> int:
    """As the directives for unwinding state it."""
    saved = re.findall(r"\t\.(v?)save\t\{(.*)\}", body)
    registers = sum((8 if are_wide else 4) * len(names.split(",")) for are_wide, names in saved)
    return registers + sum(map(int, re.findall(r"\t\.pad\t#(\d+)", body)))
