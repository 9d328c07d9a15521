"""The version of npuc."""

__version__ = "0.1.0"
