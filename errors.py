"""The errors that bad input can cause. Anything else that escapes is a bug in npuc."""

import re
from collections.abc import Generator
from contextlib import contextmanager

_TOO_MANY_AXES = re.compile(r"only supports up to \d+ dimensions|maximum supported dimension")
"""NumPy has no class for this error."""


class Error(Exception):
    """Base of every error that bad input can cause."""


class ShapeError(Error):
    """An op's operands have shapes or types that it cannot take."""


class OverBudget(Error):
    """The least arena that was found is larger than it may be."""

    def __init__(self, budget: int, needed: int, culprit: str) -> None:
        super().__init__(
            f"the arena cannot fit in {budget} bytes: it needs {needed}, most for {culprit}"
        )
        self.needed, self.culprit = needed, culprit


class OutOfMemory(Error, MemoryError):
    """A model within npuc's limits needs more memory than the process can get."""

    @classmethod
    def of(cls, error: MemoryError) -> "OutOfMemory":
        if isinstance(error, cls):
            return cls(*error.args)
        return cls(f"out of memory: {error}" if str(error) else "out of memory")


@contextmanager
def reporting_limits() -> Generator[None]:
    """Make an `Error` of a failed allocation, or of more axes than a NumPy function takes.

    Any line can meet either, so this wraps whole calls.
    """
    try:
        yield
    except MemoryError as error:
        raise OutOfMemory.of(error) from error
    except (RuntimeError, ValueError) as error:
        if not _TOO_MANY_AXES.search(str(error)):
            raise
        raise ShapeError(f"a tensor has too many axes for NumPy: {error}") from error


@contextmanager
def blaming(culprit: str) -> Generator[None]:
    """Open the message of any `Error` from this block with the file, node or flag at fault."""
    try:
        yield
    except Error as error:
        error.args = (f"{culprit}: {error}",)
        raise


def brief(name: str) -> str:
    """For a message. TensorFlow names a fused node by all its parts, joined by semicolons."""
    first, _, rest = name.partition(";")
    return f"{first};..." if rest else name
