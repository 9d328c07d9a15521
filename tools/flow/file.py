"""Reading a flow file. Everything in it is checked here, against the model too, before any work."""

import os
from dataclasses import dataclass
from pathlib import Path

from ...api.graph import Graph, load
from ...api.input_shapes import Dims
from ...dialects.function import main_function
from ...errors import Error
from ...formats.files import check_folder_writable
from ...inputs import check_spares_inputs
from ...quantizer.data import Calibration, open_calibration
from ...quantizer.images import ImageFolder
from ...quantizer.labels import LABEL_FILES, open_labelled
from ...targets.files import SHIPPED, load_target
from ...targets.target import Target
from ...yaml_reader import Setting, read_yaml, suggestion
from ..named_values import parse_dims
from .steps import OPTIONS, STEPS, Action, Inputs, needs_labels

FORMAT_VERSION = 1
MODEL_FILE, REPORT_FILE = "model.onnx", "report.json"

_OPTIONAL = (
    "version",
    "target",
    "calibration",
    "labels",
    "input_shapes",
    "output_tensors",
    "output",
)
_KEYS = {"input_shapes": "input_shapes", "outputs": "output_tensors"}
"""The key for each argument of `load`."""


@dataclass(frozen=True)
class Flow:
    model: Path
    output: Path
    """The folder."""
    inputs: Inputs
    steps: list[tuple[str, Action]]
    is_cut: bool


def read_flow(path: Path) -> Flow:
    document, folder = read_yaml(path), path.parent
    document.check_version("flow", FORMAT_VERSION)
    given = document.options(_OPTIONAL, required=("model", "steps"))
    named_steps = _named_steps(given["steps"])
    model = _existing(given["model"], folder)
    output = _path(given["output"], folder) if "output" in given else folder / "out"
    target = _target(given["target"], folder) if "target" in given else load_target("npu")

    graph = _load(model, given)
    labelled = any(
        needs_labels(options) for name, _, options in named_steps if name != "graph_optimize"
    )
    if "labels" in given and not labelled:
        raise given["labels"].error("labels need a metric; give graph_quantize one, such as top-1")
    data = _calibration(given, folder, graph, labelled) if "calibration" in given else None
    with given.get("output", document).blamed():
        _check_output(output)
    inputs = Inputs(graph, target, data)
    steps = [(name, STEPS[name](key, options, inputs)) for name, key, options in named_steps]
    return Flow(model, output, inputs, steps, is_cut="output_tensors" in given)


def _load(model: Path, given: dict[str, Setting]) -> Graph:
    shapes = outputs = None
    if "input_shapes" in given:
        shapes = {name.text(): _dims(dims) for name, dims in given["input_shapes"].pairs()}
    if "output_tensors" in given:
        outputs = [item.text("a tensor's name") for item in given["output_tensors"].items()]
    try:
        return load(model, input_shapes=shapes, outputs=outputs)
    except Error as error:
        argument, _, problem = str(error).partition(": ")
        if (key := _KEYS.get(argument)) in given:
            raise given[key].error(f"{key}: {problem}") from error
        raise given["model"].error(str(error)) from error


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


def _check_output(folder: Path) -> None:
    check_folder_writable(folder)
    for file in folder / MODEL_FILE, folder / REPORT_FILE:
        if os.path.isdir(file):
            raise Error(f"cannot write {file}: it is a folder")
        check_spares_inputs(file)  # The model too, or a second run would start from the result.


def _target(setting: Setting, folder: Path) -> Target:
    text, file = setting.text("a target"), _path(setting, folder)
    is_file = text.lower() not in SHIPPED and (file.suffix or os.path.isfile(file))
    with setting.blamed():
        return load_target(file if is_file else text)


def _dims(setting: Setting) -> Dims:
    """`[null, 3, 224, 224]`, or `?x3x224x224` as on the command line."""
    items = setting.items()
    if len(items) == 1 and not items[0].is_empty and (dims := parse_dims(items[0].text().lower())):
        return dims
    return [None if x.is_empty or x.text("a whole number") == "?" else x.integer() for x in items]


def _extents(setting: Setting) -> list[int]:
    dims = _dims(setting)
    if None in dims:
        raise setting.error("a size cannot be left open")
    return [dim for dim in dims if dim is not None]


def _labels(setting: Setting, folder: Path) -> str | Path:
    text = setting.text("the name of an array or a file")
    return _existing(setting, folder) if text.lower().endswith(LABEL_FILES) else text


def _calibration(
    keys: dict[str, Setting], folder: Path, graph: Graph, labelled: bool
) -> Calibration:
    """A path, or a mapping that adds how to prepare images."""
    setting = keys["calibration"]
    labels = _labels(keys["labels"], folder) if "labels" in keys else None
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
        function = main_function(graph.module)
        if labelled:
            return open_labelled(source, function, labels)
        return open_calibration(source, function)
