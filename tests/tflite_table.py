"""The table of operators in docs/tflite-files.md, from the reader's own list."""

import re
from pathlib import Path

from npuc.formats.tflite.reader.importer import FAMILIES, READERS

PAGE = Path(__file__).parents[1] / "docs" / "tflite-files.md"
HEAD = "| Family | Operators that are read |\n|---|---|\n"


def row(family):
    kinds = sorted(k for k, reader in READERS.items() if reader.read.__module__ == family.__name__)
    title = family.__name__.rpartition(".")[2].replace("_", " ").capitalize()
    return f"| {title} | {', '.join(f'`{kind}`' for kind in kinds)} |\n"


def render():
    """The rest of the page is written by hand."""
    table = HEAD + "".join(map(row, FAMILIES))
    return re.sub(re.escape(HEAD) + r"(\|.*\n)*", table, PAGE.read_text(encoding="utf-8"))
