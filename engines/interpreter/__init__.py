"""The reference engine: each tile op is one call of a NumPy kernel."""

from .closures import interpret_steps

__all__ = ["interpret_steps"]
