"""The reference engine: each tile op is one call of a NumPy kernel."""

from .closures import check_assertions, interpret_steps

__all__ = ["check_assertions", "interpret_steps"]
