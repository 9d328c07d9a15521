"""Descriptions of hardware, and the one check of what it supports."""

from pathlib import Path

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
