"""Rewrite rules, and the one driver that applies them."""
