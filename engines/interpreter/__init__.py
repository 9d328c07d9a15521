"""The reference engine: each tile op is one call of a NumPy kernel."""

from .closures import InterpretedStage

__all__ = ["InterpretedStage"]
