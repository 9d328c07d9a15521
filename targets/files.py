"""Target files: the shipped ones by name, and anyone's own by path. See docs/targets.md."""

from dataclasses import replace
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import TypeAlias, get_args

import yaml
from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.tensor_types import ELEMENT_TYPES, UNKNOWN
from ..errors import Error
from ..extensions import Plugin, active_plugins, added, added_classes
from ..kernels.arrays import DType, dtype_named
from ..yaml_reader import Setting, parse_yaml, read_text, read_yaml, suggestion
from . import SHIPPED
from .emitters import FORMATS, Emitter
from .hardware import read_hardware
from .limits import LAYOUT_MEASURES, MEASURES, Limit
from .target import Arithmetic, OpKinds, Producer, Rounding, Target, Unit

TargetSource: TypeAlias = str | PathLike[str] | Target

FORMAT_VERSION = 1

_KEYS = (
    *("name", "description", "extends", "quantized", "rounding", "export", "portable"),
    *("float_types", "units", "lacks", "fuses", "hardware", "wide_accumulator", "arithmetic"),
    "unrolled_steps",
)
_TYPES = [name for name in ELEMENT_TYPES.by_name if name != UNKNOWN.name]
_FUSIBLE = (nn.Elementwise, nn.BatchNorm, nn.Identity, quant.Linear)
_FLOAT_TYPES = [name for name in _TYPES if "float" in name]


def load_target(source: TargetSource) -> Target:
    """The target that `source` names: a shipped one, or a YAML file."""
    if isinstance(source, Target):
        return source
    if not isinstance(source, str | PathLike):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"target must be a name or a path, not {source!r}")
    if isinstance(source, str) and source.lower() in SHIPPED:
        return _shipped(source.lower())
    path = Path(source)
    if isinstance(source, str) and path.stem == source and not path.is_file():
        raise Error(f"unknown target {source!r}{suggestion(source, [*SHIPPED, 'a .yaml file'])}")
    text = read_text(path)
    return replace(_target(parse_yaml(text, str(path)), path.stem), text=text)


def amended(target: Target, **keys: object) -> Target:
    """`target` with these keys of its file set. A module remembers that, unlike a `replace`."""
    shipped = {"version": 1, "name": target.name, "extends": target.name}
    stated = yaml.safe_load(target.text) if target.text else shipped
    return parse_target(yaml.safe_dump(stated | keys, sort_keys=False), target.name)


def parse_target(text: str, name: str = "custom") -> Target:
    """The target that a file with this text describes."""
    return _parsed(text, name, active_plugins())


@lru_cache(maxsize=16)
def _parsed(text: str, name: str, _plugins: tuple[Plugin, ...]) -> Target:
    """The plugins are part of the key, since the text can name their ops."""
    return replace(_target(parse_yaml(text, name), name), text=text)


@cache
def _shipped(name: str) -> Target:
    return _target(read_yaml(SHIPPED[name]), name)


def _target(document: Setting, default_name: str) -> Target:
    document.check_version("target", FORMAT_VERSION)
    given = document.fields(_KEYS, required=["version"])
    if "extends" in given:
        base = _shipped(given["extends"].choice("target", {name: name for name in SHIPPED}))
    elif "units" in given:
        base = Target(default_name, ())
    else:
        raise document.error("a target needs the key 'units', or 'extends' to inherit some")

    units = {unit.name: unit for unit in base.units}
    for key, value in given["units"].pairs() if "units" in given else ():
        name = key.text().lower()
        units[name] = _unit(name, value, units.get(name))
    fusions = dict(base.fusions)
    for key, value in given["fuses"].pairs() if "fuses" in given else ():
        producer: Producer = key.choice("producer", {name: name for name in get_args(Producer)})
        fusions[producer] = _post_ops(value)
    float_types = base.float_types
    if "float_types" in given:
        float_types = _types(given["float_types"], _FLOAT_TYPES)
    rounding = base.rounding
    if "rounding" in given:
        modes: dict[str, Rounding] = {mode: mode for mode in get_args(Rounding)}
        rounding = given["rounding"].choice("rounding", modes)
    arithmetic = base.arithmetic
    if "arithmetic" in given:
        recipes: dict[str, Arithmetic] = {name: name for name in get_args(Arithmetic)}
        arithmetic = given["arithmetic"].choice("arithmetic", recipes)
    export = base.export
    if "export" in given:
        formats = {
            name: name for name in ("none", *FORMATS, *(each.name for each in added(Emitter)))
        }
        export = given["export"].choice("format", formats)
    hardware = base.hardware
    if "hardware" in given:
        hardware = read_hardware(given["hardware"], hardware)
    wide_accumulator = base.wide_accumulator
    if "wide_accumulator" in given:
        wide_accumulator = given["wide_accumulator"].flag()
    unrolled_steps = base.unrolled_steps
    if "unrolled_steps" in given:
        unrolled_steps = given["unrolled_steps"].integer()
    return Target(
        unrolled_steps=unrolled_steps,
        wide_accumulator=wide_accumulator,
        hardware=hardware,
        rounding=rounding,
        arithmetic=arithmetic,
        export=export,
        name=given["name"].text() if "name" in given else default_name,
        units=tuple(units.values()),
        description=given["description"].text() if "description" in given else "",
        lacks=base.lacks + (_ops(given["lacks"]) if "lacks" in given else ()),
        fusions=fusions,
        float_types=float_types,
        quantized=given["quantized"].flag() if "quantized" in given else base.quantized,
        portable=given["portable"].flag() if "portable" in given else base.portable,
    )


def _unit(name: str, setting: Setting, inherited: Unit | None) -> Unit:
    given = setting.fields(
        ["ops", "types", *MEASURES, *LAYOUT_MEASURES], required=[] if inherited else ["ops"]
    )
    unit = inherited or Unit(name, ())
    if "ops" in given:
        unit = replace(unit, ops=_ops(given.pop("ops")))
    if "types" in given:
        unit = replace(unit, types=_types(given.pop("types"), _TYPES))
    limits = {limit.measure: limit for limit in unit.limits}
    limits |= {measure: _limit(measure, value) for measure, value in given.items()}
    return replace(unit, limits=tuple(limits.values()))


def _limit(measure: str, setting: Setting) -> Limit:
    if not setting.is_mapping:
        if not (values := tuple(item.integer() for item in setting.items())):
            raise setting.error(f"{measure} needs a number, a list of them, or {{min: A, max: B}}")
        return Limit(measure, values)
    bounds = {key: value.integer() for key, value in setting.fields(["min", "max"]).items()}
    limit = Limit(measure, least=bounds.get("min", 0), most=bounds.get("max"))
    if not limit.allows(limit.least):
        raise setting.error(f"no {measure} is from {limit.least} to {limit.most}")
    return limit


def _types(setting: Setting, known: list[str]) -> tuple[DType, ...]:
    names = {name: name for name in known}
    return tuple(dtype_named(item.choice("type", names)) for item in setting.items())


def _post_ops(setting: Setting) -> OpKinds:
    kinds = _ops(setting)
    for item, kind in zip(setting.items(), kinds, strict=True):
        if kind is not Operation and not issubclass(kind, _FUSIBLE):
            raise item.error(f"{item.text()} cannot be fused: it is not elementwise")
    return kinds


def _ops(setting: Setting) -> OpKinds:
    """Ops go by their ONNX names or by ours, with or without the dialect."""
    known: dict[str, type[Operation]] = {"all": Operation}
    for kind in (*nn.DIALECT.operations, *quant.DIALECT.operations, *added_classes(Operation)):
        onnx = kind.onnx if issubclass(kind, nn.NN) else None
        for name in filter(None, (onnx, kind.name.partition(".")[2], kind.name)):
            known.setdefault(name, kind)
    return tuple(item.choice("op", known) for item in setting.items())
