"""Imports point only down the list of folders."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"tools"},
    {"api"},
    {"quantizer"},
    {"engines"},
    {"lowering"},
    {"rewrites"},
    {"formats", "targets"},
    {"dialects"},
    {"kernels"},
    {"extensions", "limits", "progress", "yaml_reader"},
    {"inputs"},
    {"errors", "version"},
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}
FOLDERS = sorted(
    {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"benchmarks", "tests"}
)


def imported_names(source, package):
    """Every import, also those inside functions, as an absolute name."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def upward_imports(source, package):
    own = package.split(".")[1]
    allowed = {own, *(folder for folder, depth in DEPTH.items() if depth > DEPTH[own])}
    ours = (name for name in imported_names(source, package) if name.split(".")[0] == "npuc")
    return [name for name in ours if name.removeprefix("npuc.").split(".")[0] not in allowed]


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_down(folder):
    assert folder in DEPTH, "a new folder needs a place in LAYERS"
    for path in (ROOT / folder).rglob("*.py"):
        package = ".".join(["npuc", *path.relative_to(ROOT).parent.parts])
        assert upward_imports(path.read_bytes(), package) == [], path


@pytest.mark.parametrize(
    "source",
    [
        "from ..api.graph import load",
        "from .. import api",
        "from .. import load",
        "import npuc",
        "from ..targets import support",
        "def lazy():\n    from npuc.engines import plan",
    ],
)
def test_an_upward_import_is_noticed(source):
    assert upward_imports(source, "npuc.formats")
