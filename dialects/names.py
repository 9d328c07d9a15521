"""Names from a model: how they are escaped, and how an op remembers the nodes it came from.

An op's location lists its ONNX nodes. The last also names the tensors that the op's results were
in the model: `loc(fused["conv1", "bn1"("bn1_out")])`.
"""

from collections.abc import Iterable, Sequence
from string import punctuation
from typing import cast
from urllib.parse import quote, unquote

from xdsl.dialects.builtin import ArrayAttr, FusedLoc, NameLoc, NoneAttr, StringAttr, UnknownLoc
from xdsl.ir import Attribute, Operation

from ..errors import brief

_PLAIN = " " + "".join(sorted(set(punctuation) - set('%"\\')))


def escape(name: str) -> str:
    """Percent-encode what xDSL's text would not bring back, such as non-ASCII characters."""
    return quote(name, safe=_PLAIN, errors="surrogateescape")


def unescape(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def node_names(op: Operation) -> tuple[str, ...]:
    """The ONNX nodes that were folded into `op`."""
    return tuple(unescape(entry.desc.data) for entry in _entries(op.location))


def tensor_names(op: Operation) -> tuple[str, ...]:
    """What the model called each result of `op` ("" for no name); empty if the results are new."""
    last = _entries(op.location)[-1:]
    return tuple(unescape(name.desc.data) for entry in last for name in _entries(entry.location))


def nodes_of(ops: Iterable[Operation]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for op in ops for name in node_names(op)))


def set_origin(op: Operation, nodes: Sequence[str], tensors: Sequence[str] = ()) -> None:
    if not nodes:
        op.location = UnknownLoc()
        return
    results = _fuse([_name(name) for name in tensors]) if tensors else None
    op.location = _fuse([*map(_name, nodes[:-1]), _name(nodes[-1], results)])


def describe(op: Operation) -> str:
    """How an error message names `op`."""
    nodes = node_names(op)
    listed = ", ".join(repr(brief(name)) for name in nodes[-3:])
    return f"node {listed} ({op.name})" if nodes else op.name


def _name(name: str, child: Attribute | None = None) -> NameLoc:
    return NameLoc(StringAttr(escape(name)), NoneAttr() if child is None else child)


def _fuse(entries: Sequence[NameLoc]) -> NameLoc | FusedLoc:
    return entries[0] if len(entries) == 1 else FusedLoc(ArrayAttr(entries), NoneAttr())


def _entries(location: Attribute) -> list[NameLoc]:
    if isinstance(location, FusedLoc):
        parts = cast(ArrayAttr[Attribute], location.locations)
        return [entry for part in parts for entry in _entries(part)]
    return [location] if isinstance(location, NameLoc) else []
