"""Writes every generated page under docs/: `python tests/pages.py`."""

from functools import partial
from pathlib import Path

import api_page
import dialect_pages
import pass_table
import rule_table
import tflite_table
from conformance import operator_table

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {
    "api.md": api_page.render,
    "operators.md": operator_table.render,
    "passes.md": pass_table.render,
    "rules.md": rule_table.render,
    "tflite-files.md": tflite_table.render,
    **{
        f"dialects/{dialect}.md": partial(dialect_pages.render, dialect)
        for dialect in dialect_pages.INTRODUCTIONS
    },
}

if __name__ == "__main__":
    for name, render in PAGES.items():
        (DOCS / name).write_text(render(), encoding="utf-8")
