"""Reading a flow file. Everything in it is checked here, against the model too, before any work."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...api.graph import Graph, load
from ...dialects.function import main_function
from ...quantizer.data import Calibration, open_calibration
from ...quantizer.images import ImageFolder
from ...targets.files import SHIPPED, load_target
from ...targets.target import Target
from ...yaml_reader import Setting, read_yaml, suggestion
from .steps import OPTIONS, STEPS, Action, Inputs

FORMAT_VERSION = 1
MODEL_FILE, REPORT_FILE = "model.onnx", "report.json"

_OPTIONAL = ("version", "target", "calibration", "input_shapes", "output")


@dataclass(frozen=True)
class Flow:
    model: Path
    output: Path
    """The folder."""
    inputs: Inputs
    steps: list[tuple[str, Action]]


def read_flow(path: Path) -> Flow:
    document, folder = read_yaml(path), path.parent
    document.check_version("flow", FORMAT_VERSION)
    given = document.options(_OPTIONAL, required=("model", "steps"))
    named_steps = _named_steps(given["steps"])
    model = _existing(given["model"], folder)
    output = _path(given["output"], folder) if "output" in given else folder / "out"
    _check_output(given.get("output", document), output, model)
    target = _target(given["target"], folder) if "target" in given else load_target("npu")

    with given["model"].blamed():
        graph = load(model)
    if shapes := given.get("input_shapes"):
        fixed = {name.text(): _extents(dims) for name, dims in shapes.pairs()}
        with shapes.blamed():
            graph = load(graph, input_shapes=fixed)
    data = _calibration(given["calibration"], folder, graph) if "calibration" in given else None
    inputs = Inputs(graph, target, data)
    steps = [(name, STEPS[name](key, options, inputs)) for name, key, options in named_steps]
    return Flow(model, output, inputs, steps)


def _named_steps(setting: Setting) -> list[tuple[str, Setting, Setting]]:
    """Each step's name, where that stands, and its options. A bare name has none."""
    steps: list[tuple[str, Setting, Setting]] = []
    for item in setting.items():
        for key, options in item.pairs() if item.is_mapping else [(item, item.nothing())]:
            if steps and key.text().lower() in OPTIONS:
                raise key.error(f"{key.text()!r} is an option; indent it under its step")
            name = key.word("step", STEPS)
            if name != "graph_optimize" and any(name == earlier for earlier, _, _ in steps):
                raise key.error(f"the step {name!r} is given twice")
            steps.append((name, key, options))
    if not steps:
        raise setting.error(f"there are no steps; choose from {', '.join(STEPS)}")
    return steps


def _path(setting: Setting, folder: Path) -> Path:
    text = setting.text("a path")
    if not text or "\0" in text:
        raise setting.error(f"expected a path, not {text!r}")
    return folder / os.path.expanduser(text.replace("\\", "/"))  # It may come from Windows.


def _existing(setting: Setting, folder: Path) -> Path:
    path = _path(setting, folder)
    if not os.path.exists(path):
        near = [entry.name for entry in path.parent.glob("*")] if os.path.isdir(path.parent) else []
        raise setting.error(f"{path} does not exist{suggestion(path.name, near) if near else ''}")
    return path


def _check_output(setting: Setting, output: Path, model: Path) -> None:
    nearest = next(path for path in (output, *output.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise setting.error(f"cannot write into {output}: {nearest} is not a writable folder")
    for file in output / MODEL_FILE, output / REPORT_FILE:
        if os.path.isdir(file):
            raise setting.error(f"cannot write {file}: it is a folder")
        if os.path.exists(file) and file.samefile(model):
            raise setting.error(f"the output would replace the model {model}; name another folder")


def _target(setting: Setting, folder: Path) -> Target:
    text, file = setting.text("a target"), _path(setting, folder)
    is_file = text.lower() not in SHIPPED and (file.suffix or os.path.isfile(file))
    with setting.blamed():
        return load_target(file if is_file else text)


def _extents(setting: Setting) -> list[int]:
    """`[1, 3, 224, 224]`, or `1x3x224x224` as on the command line."""
    items = setting.items()
    if len(items) == 1 and re.fullmatch(r"[0-9]{1,9}(x[0-9]{1,9})+", items[0].text().lower()):
        return [int(part) for part in items[0].text().lower().split("x")]
    return [item.integer() for item in items]


def _calibration(setting: Setting, folder: Path, graph: Graph) -> Calibration:
    """A path, or a mapping that adds how to prepare images."""
    given = {"path": setting}
    if any(item.is_mapping for item in setting.items()):
        given = setting.options(("resize", "mean", "std"), required=["path"])
    path = _existing(given.pop("path"), folder)
    resize = _extents(given["resize"]) if "resize" in given else None
    mean, std = (
        [item.number() for item in given[name].items()] if name in given else None
        for name in ("mean", "std")
    )
    with setting.blamed():
        source = ImageFolder.prepared(path, resize, mean, std) if given else path
        return open_calibration(source, main_function(graph.module))
