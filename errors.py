"""The errors that bad input can cause. Anything else that escapes is a bug in npuc."""


class Error(Exception):
    """Base of every error that bad input can cause."""


class ShapeError(Error):
    """An op's operands have shapes or types that it cannot take."""
