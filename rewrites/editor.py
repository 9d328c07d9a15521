"""Trying a rule on one op, and committing what it proposes. Whoever walks the graph calls this."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation

from ..dialects.definition import discard
from ..dialects.nn import Constant
from ..dialects.tensor_types import type_of
from .application import Application, is_dead, propose
from .following import show_rewrite
from .matching import Miss, guards_passed
from .ordering import Insertion, Ordering, values_read
from .origins import Origins
from .refine import refine_downstream, set_type, tells_more
from .report import Decline
from .rule import Context, Rule
from .tally import count_rewrite
from .verify.review import Rejection, Review


class Edit(NamedTuple):
    """What a committed rewrite has changed."""

    built: list[Operation]
    erased: list[Operation]
    affected: list[Operation]
    """The ops that read a new value, or now have an operand to themselves."""


class Editor:
    """Nothing else may change the graph between its first edit and `finish`."""

    def __init__(self, context: Context, review: Review | None) -> None:
        self._context = context
        self._review = review
        self._ordering = Ordering()
        self._origins = Origins()

    def attempt(self, rule: Rule, op: Operation, orders: Iterable[bool]) -> Edit | Decline:
        """Apply `rule` in the first of the operand `orders` that matches, or say why none does."""
        declines: list[Decline] = []
        for swapped in orders:
            guards_passed.set(0)
            try:
                return self._apply(rule, propose(rule, op, self._context, swapped=swapped))
            except Miss as miss:
                rejected = isinstance(miss, Rejection)
                declines.append(Decline(rule.name, str(miss), guards_passed.get(), rejected))
        return max(declines, key=Decline.nearness) if declines[1:] else declines[0]

    def try_quietly(self, rule: Rule, op: Operation, orders: Iterable[bool]) -> Edit | None:
        """`attempt`, for a caller who would not read the reason."""
        for swapped in orders:
            try:
                return self._apply(rule, propose(rule, op, self._context, swapped=swapped))
            except Miss:
                continue
        return None

    def finish(self) -> None:
        """Give the new ops their locations."""
        self._origins.write()

    def _apply(self, rule: Rule, application: Application) -> Edit:
        try:
            # The graph is still untouched: any check that raises `Miss` here vetoes the rewrite.
            insertion = self._ordering.plan(application)
            if self._review:
                self._review.approve(application)
            count_rewrite(rule.name, application.root)
        except Miss:
            discard(application.built)
            raise
        return self._commit(application, insertion)

    def _commit(self, application: Application, insertion: Insertion) -> Edit:
        root = application.root
        replacements = application.replacements
        built = [op for op in insertion.ops if op.parent is None]
        self._ordering.place(insertion)
        discard([op for op in application.built if op.parent is None])
        show_rewrite(built, replacements)

        users: list[Operation] = []
        better_informed: list[Operation] = []
        given_constants: list[Operation] = []
        for old, new in replacements.items():
            if new.owner in built and type_of(new) != type_of(old):
                set_type(new, type_of(old).refined(type_of(new)))
            readers = [use.operation for use in old.uses]
            users += readers
            if isinstance(old.owner, Constant) and isinstance(new.owner, Constant):
                pass  # Its readers knew all there is to know.
            elif tells_more(new, old):
                better_informed += readers
            elif isinstance(new.owner, Constant):
                given_constants += readers
            old.replace_all_uses_with(new)

        owners = [value.owner for value in (*replacements.values(), *replacements)]
        suspects = [owner for owner in owners if isinstance(owner, Operation)]
        erased, unshared = self._erase_dead([*suspects, root])
        built = [op for op in built if op.parent is not None]
        self._origins.hand_over(root, erased, built, replacements)
        refine_downstream(
            (op for op in better_informed if op.parent is not None),
            (op for op in given_constants if op.parent is not None),
        )
        return Edit(built, erased, [*users, *unshared])

    def _erase_dead(self, suspects: list[Operation]) -> tuple[list[Operation], list[Operation]]:
        """Erase the unused `suspects` and all that only they needed.

        Returns the erased ops, producers first, and the ops that now have an operand to themselves.
        """
        erased: list[Operation] = []
        unshared: list[Operation] = []
        while suspects:
            op = suspects.pop()
            if op.parent is None or not is_dead(op):
                continue
            operands = list(values_read(op))
            op.detach()
            op.erase()
            op.properties = {}  # Frees its weights now; the op itself waits for the collector.
            self._ordering.forget(op)
            erased.append(op)
            for value in operands:
                if value.first_use is None and isinstance(value.owner, Operation):
                    suspects.append(value.owner)
                elif user := value.get_user_of_unique_use():
                    unshared.append(user)
        return erased[::-1], unshared
