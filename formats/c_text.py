"""Bytes and names as C source."""

from string import ascii_letters, digits

_ROW_BYTES = 32
_DECIMALS = [f"{byte}," for byte in range(256)]
_PLAIN = frozenset(f"{ascii_letters}{digits} _-.,:;/'()[]".encode())


def initializer(content: bytes) -> str:
    """What goes between the braces of an array."""
    rows = (content[start : start + _ROW_BYTES] for start in range(0, len(content), _ROW_BYTES))
    return "\n".join("".join(map(_DECIMALS.__getitem__, row)) for row in rows)


def literal(text: str) -> str:
    """The only way for a model's text into C. Octal escapes end by themselves; hex ones do not."""
    encoded = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(c) if c in _PLAIN else f"\\{c:03o}" for c in encoded) + '"'
