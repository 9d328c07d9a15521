"""Write a model with integer weights and activations, and report its errors."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ...api.options import one_of
from ...errors import Error
from ...formats.files import check_folder_writable
from .. import options
from ..optimizer_tables import measure, measure_source, size_table
from ..output import log, print_tables

if TYPE_CHECKING:
    from ...quantizer.data import CalibrationSource

_IMAGE_OPTIONS = ("resize", "mean", "std")
_SWITCHES = {
    "equalize": "balance channels across layers",
    "correct_bias": "restore each channel's mean",
    "compensate_rounding": "round weights so that their errors cancel",
}


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="an .onnx or .mlir file")
    add("--calibration", type=Path, metavar="DATA", help="a folder of images, an .npy or an .npz")
    add("--scheme", default="W8-A8", help="W8-A8 (the default), W8-A16, or weight-only W8 or W4")
    add("--target", default="npu", help="a shipped target or a .yaml file (default: npu)")
    add(
        "--keep-float",
        type=lambda text: [name.strip() for name in text.split(",")],
        action="extend",
        default=[],
        metavar="NODE,...",
        help="leave these nodes in float (repeatable)",
    )
    add("--metric", metavar="top-1", help="score both models on the labels of the samples")
    add(
        "--labels",
        metavar="NAME|FILE",
        help="an array of the .npz (default: labels), an .npy file, or for images in subfolders "
        "a .txt file of the classes in order",
    )
    options.add_json(parser)

    add = parser.add_argument_group("a folder of images: (pixel / 255 - mean) / std").add_argument
    add("--resize", type=_size, metavar="HxW", help="(default: the size of the model's input)")
    add("--mean", type=_numbers, metavar="R,G,B", help="one value or three (default: 0)")
    add("--std", type=_numbers, metavar="R,G,B", help="one value or three (default: 1)")

    add = parser.add_argument_group("W8-A8 and W8-A16").add_argument
    add("--mixed-precision", metavar="GREEDY", help="widen the most sensitive modules")
    add("--goal-db", type=float, metavar="DB", help="until the outputs reach this (default: 30)")
    add("--max-drop", type=float, metavar="POINTS", help="or the metric loses at most this")
    add("--budget", type=float, metavar="SHARE", help="or this share is widened (default: 0.2)")
    add("--ranges", metavar="METHOD", help="minmax, percentile, mse or auto (the default)")
    for name, effect in _SWITCHES.items():
        add(_flag(name), dest=name, action="store_const", const=False, help=f"do not {effect}")
    add("--reduce-range", action="store_const", const=True, help="for x86 CPUs without VNNI")

    add = parser.add_argument_group("W8 and W4").add_argument
    add(
        "--group-size",
        type=int,
        metavar="N",
        help="weights to a scale (default: 128, or 32 for W4)",
    )


def execute(args: Namespace) -> None:
    # On demand, so that the other commands do not pay for the quantizer.
    from ...api.quantize import SCHEMES, quantize
    from ...quantizer.weight_only import WEIGHT_ONLY_BITS
    from ..quantizing import Tuning, quantize_activations, weights_tables

    scheme = one_of("--scheme", args.scheme.upper(), SCHEMES)
    weight_only = scheme in WEIGHT_ONLY_BITS
    for_activations = [name for name in Tuning.__annotations__ if name != "metric"]
    for name in _given(args, for_activations if weight_only else ["group_size"]):
        raise Error(f"{_flag(name)} does not apply to the scheme {scheme}")
    for name in _given(args, _IMAGE_OPTIONS if weight_only and not args.calibration else ()):
        raise Error(f"{_flag(name)} does not apply without --calibration")
    if args.labels is not None and args.metric is None:
        raise Error("--labels needs a --metric, such as top-1")
    _check_output(args.output)
    graph = options.load_model(args)
    before = measure_source(graph, args.model, is_cut=bool(args.output_tensor))
    if weight_only:
        graph = quantize(
            graph,
            _calibration(args) if args.calibration else None,
            scheme=scheme,
            target=args.target,
            keep_float=args.keep_float,
            group_size=args.group_size,
            metric=args.metric,
            labels=args.labels,
        )
        tables = weights_tables(graph)
    else:
        tuning = cast(Tuning, _given(args, Tuning.__annotations__))
        graph, tables = quantize_activations(
            graph, _calibration(args), scheme, args.target, args.keep_float, tuning, args.labels
        )
    graph.save(args.output)
    log(f"wrote {args.output}")
    print_tables(*tables, size_table(before, measure(graph, args.output)), as_json=args.json)


def _given(args: Namespace, names: Iterable[str]) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _flag(name: str) -> str:
    return f"--{'no-' if name in _SWITCHES else ''}{name.replace('_', '-')}"


def _check_output(path: Path) -> None:
    """Now, not after a calibration that may take minutes."""
    if path.suffix.lower() not in (".onnx", ".mlir"):
        raise Error(f"cannot write {path}: a graph is saved as .onnx or .mlir")
    check_folder_writable(path.parent)


def _calibration(args: Namespace) -> CalibrationSource:
    from ...quantizer.images import ImageFolder

    if args.calibration is None:
        raise Error("give --calibration DATA; only the schemes W8 and W4 need none")
    if _given(args, _IMAGE_OPTIONS):
        return ImageFolder.prepared(args.calibration, args.resize, args.mean, args.std)
    return args.calibration


def _size(text: str) -> list[int]:
    parts = text.lower().split("x")
    if not all(part.isdecimal() for part in parts):
        raise ArgumentTypeError(f"expected a size such as 224 or 480x640, not {text!r}")
    return list(map(int, parts))


def _numbers(text: str) -> list[float]:
    try:
        return list(map(float, text.split(",")))
    except ValueError:
        raise ArgumentTypeError(f"expected numbers such as 0.5,0.4,0.4, not {text!r}") from None
