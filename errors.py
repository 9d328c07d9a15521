"""The errors that bad input can cause. Anything else that escapes is a bug in npuc."""

from collections.abc import Generator
from contextlib import contextmanager


class Error(Exception):
    """Base of every error that bad input can cause."""


class ShapeError(Error):
    """An op's operands have shapes or types that it cannot take."""


@contextmanager
def blaming(culprit: str) -> Generator[None]:
    """Open the message of any `Error` from this block with the file, node or flag at fault."""
    try:
        yield
    except Error as error:
        error.args = (f"{culprit}: {error}",)
        raise
