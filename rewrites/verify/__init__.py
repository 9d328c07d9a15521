"""Checking each rewrite before it is committed, by evaluating only what it changes."""
