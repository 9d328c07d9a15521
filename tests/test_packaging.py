"""The wheel is complete, and works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOT_SOURCE = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tests")


def python(*args, **options):
    result = subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that nothing is built in the checkout or left over from a build there."""
    return shutil.copytree(ROOT, tmp_path_factory.mktemp("copy") / "source", ignore=NOT_SOURCE)


@pytest.fixture(scope="module")
def wheel(source):
    python("-m", "build", "--wheel", "--no-isolation", source, cwd=source.parent)
    (path,) = (source / "dist").glob("*.whl")
    return path


@pytest.fixture(scope="module")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", folder, wheel)
    return folder


def test_the_wheel_holds_every_source_and_data_file(source, wheel):
    folders = {path.parent for path in source.glob("*/__init__.py")} - {source / "benchmarks"}
    files = [*source.glob("*.py"), source / "py.typed"]
    files += [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"npuc/{path.relative_to(source).as_posix()}" for path in files}


def test_every_entry_point_loads(site):
    (installed,) = distributions(path=[str(site)])
    assert {(entry.group, entry.name) for entry in installed.entry_points if entry.load()} == {
        ("console_scripts", "npuc"),
        ("console_scripts", "npuc-opt"),
        ("xdsl.universe", "npuc"),
    }


def test_the_demo_runs_from_the_wheel(site, tmp_path):
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert python("-c", "import npuc; print(npuc.__file__)", **elsewhere).startswith(str(site))
    results = json.loads(python(site / "bin/npuc", "demo", "--json", **elsewhere))["results"]
    assert [row["engine"] for row in results] == ["native", "native", "numpy"]  # Float and int8.
    assert all(row["accuracy"] >= 0.88 for row in results)
