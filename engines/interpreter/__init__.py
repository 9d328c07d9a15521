"""The reference engine: each tile op is one call of a NumPy kernel."""
