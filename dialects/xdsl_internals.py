"""Everything that reaches past xDSL's public interface. Check this file when xDSL is updated."""

from abc import ABCMeta
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import getclosurevars
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from xdsl.dialects.builtin import LocationAttr, UnknownLoc
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, SSAValues, Use
from xdsl.irdl import IRDLOperation
from xdsl.printer import Printer

_Source = TypeVar("_Source")
_Derived = TypeVar("_Derived")
_NOWHERE = UnknownLoc()

if TYPE_CHECKING:

    @dataclass(eq=False, repr=False)
    class PlainOperation(Operation):
        """Keeps the dataclass fields of `Operation` out of each op's constructor."""

        _operands: Any = field(init=False)
        _operand_uses: Any = field(init=False)
        results: SSAValues[OpResult] = field(init=False)
        _successors: Any = field(init=False)
        _successor_uses: Any = field(init=False)
        properties: dict[str, Attribute] = field(init=False)
        attributes: dict[str, Attribute] = field(init=False)
        location: LocationAttr = field(init=False)
        regions: tuple[Region, ...] = field(init=False)
        parent: Block | None = field(init=False)
        _next_op: Operation | None = field(init=False)
        _prev_op: Operation | None = field(init=False)

    _Result, _Values = OpResult, SSAValues

else:
    # xDSL spells these out in Python, and a compile calls them millions of times.

    class _Concrete(ABCMeta):
        """Nothing is registered with an op class, so `isinstance` need not ask `abc`."""

        __instancecheck__ = type.__instancecheck__
        __subclasscheck__ = type.__subclasscheck__

    class PlainOperation(IRDLOperation, metaclass=_Concrete):
        """An `IRDLOperation` only because xDSL's PDL interpreters make no other kind."""

        __eq__, __hash__ = object.__eq__, object.__hash__
        next_op = property(attrgetter("_next_op"))

        def __post_init__(self):
            Operation.__post_init__(self)  # There are no IRDL defaults to fill in.

    class _Result(OpResult):
        __eq__, __hash__ = object.__eq__, object.__hash__
        owner, type = property(attrgetter("op")), property(attrgetter("_type"))

    class _Values(SSAValues):
        __getitem__ = tuple.__getitem__


raw_operands: Callable[[Operation], tuple[SSAValue, ...]] = attrgetter("_operands")
"""`op.operands`, without the view that xDSL builds on each access."""


def initialize(
    op: Operation,
    operands: Sequence[SSAValue],
    properties: dict[str, Attribute],
    regions: Sequence[Region],
) -> None:
    """`Operation.__init__` for an op without results as yet, in a third of its time."""
    uses = tuple([Use(op, index) for index in range(len(operands))])
    for operand, use in zip(operands, uses, strict=True):
        operand.add_use(use)
    vars(op).update(
        _operands=_Values(operands),
        _operand_uses=uses,
        properties=properties,
        attributes={},
        location=_NOWHERE,
    )
    for region in regions:
        op.add_region(region)


def give_results(op: Operation, types: Sequence[Attribute]) -> None:
    vars(op)["results"] = _Values([_Result(type, op, index) for index, type in enumerate(types)])


def reverse_operands(op: Operation) -> None:
    """In place, without touching their lists of uses."""
    stored = vars(op)
    uses = stored["_operand_uses"][::-1]
    for index, use in enumerate(uses):
        use._index = index
    stored.update(_operands=_Values(stored["_operands"][::-1]), _operand_uses=uses)


def retype(value: SSAValue, type: Attribute) -> None:
    """Retype `value` in place. xDSL's way makes a new value, and touches every user."""
    value._type = type  # pyright: ignore[reportPrivateUsage]


def kept_on(source: _Source, key: str, derive: Callable[[_Source], _Derived]) -> _Derived:
    """`derive(source)`, computed once and stored on `source`, even if that is frozen."""
    stored = vars(source)
    if key not in stored:
        stored[key] = derive(source)
    return stored[key]


def kept_with_operands(op: Operation, key: str, derive: Callable[[], _Derived]) -> _Derived:
    """`derive()`, computed again only when an operand of `op` has been replaced."""
    stored = vars(op)
    kept = stored.get(key)
    if kept is None or kept[0] is not stored["_operands"]:
        kept = stored[key] = (stored["_operands"], derive())
    return kept[1]


class DeferredRegion(Region):
    """A region of one isolated block, which `build` makes only if somebody looks inside."""

    def __init__(self, build: Callable[[], Block]) -> None:
        self.build: Callable[[], Block] | None = build

    def clone(self) -> Region:
        return super().clone() if self.build is None else DeferredRegion(self.build)

    def drop_all_references(self) -> None:
        self.build = None
        super().drop_all_references()

    def _built(self, end: str) -> Block | None:
        if self.build is not None:
            build, self.build = self.build, None
            self.add_block(build())
        return vars(self).get(end)

    if not TYPE_CHECKING:
        _first_block = property(
            lambda self: self._built("first"), lambda self, block: vars(self).update(first=block)
        )
        _last_block = property(
            lambda self: self._built("last"), lambda self, block: vars(self).update(last=block)
        )


def matched_classes(match_and_rewrite: Callable[..., None]) -> tuple[type[Operation], ...]:
    """The ops that a pattern is for, if `op_type_rewrite_pattern` has noted them."""
    noted = getclosurevars(match_and_rewrite).nonlocals.get("expected_type", Operation)
    return get_args(noted) or (noted,)


def give_names(printer: Printer, names: Mapping[SSAValue, str]) -> None:
    """Have `printer` use `names`, without leaving them on the values as `name_hint` would."""
    printer._ssa_values.update(names)  # pyright: ignore[reportPrivateUsage]
