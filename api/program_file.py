"""A program as a bundle: its code for this build of npuc, and its graph for any other."""

import logging
from dataclasses import asdict, dataclass
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np

from ..engines.cache import build_digest
from ..engines.lock import COMPILING, compiling
from ..engines.native.host import check_runs_native_code, host_cpu
from ..engines.pickling import from_parts, to_parts
from ..errors import Error
from ..extensions import Plugin, active_plugins
from ..formats.bundle import Bundle
from ..kernels.arrays import U8, Array
from .compiled import Compiled
from .plugins import load_installed
from .recipe import Cut, Options, Recipe

if TYPE_CHECKING:
    from .graph import Graph

_log = logging.getLogger("npuc")


def to_bundle(recipe: Recipe, compiled: Compiled) -> Bundle:
    """The parts are the graph's text, its tensors, and then the code."""
    with compiling():
        from ..dialects.tensor_text import raw_bytes
        from ..formats.ir import flatten_ir

        graph = recipe.graph()
        text, tensors = flatten_ir(graph.module)
        code = to_parts(compiled)
    cpu = host_cpu()
    header = {
        "build": build_digest(),
        "cpu": {"triple": cpu.triple, "name": cpu.name, "features": sorted(cpu.features)},
        "options": asdict(recipe.options),
        "plugins": [[plugin.name, plugin.digest] for plugin in recipe.plugins],
        "applied": graph.applied,
        "tensors": list(tensors),
    }
    weights = map(raw_bytes, tensors.values())
    return Bundle(header, [np.frombuffer(text.encode(), U8), *weights, *code])


def from_bundle(bundle: Bundle) -> tuple[Recipe, Compiled | None]:
    """Without its code, if another build of npuc wrote it."""
    header, (text, *parts) = bundle
    options, digests = Options(**header["options"]), header["tensors"]
    if options.engine == "native":
        check_runs_native_code()
        _check_cpu(header["cpu"])
    tensors = dict(zip(digests, parts, strict=False))
    saved_plugins = header.get("plugins", [])
    plugins = tuple(_loaded_plugin(name, digest) for name, digest in saved_plugins)
    recipe = Recipe(_SavedGraph(text, tensors, header["applied"]), Cut(), options, plugins)
    if header["build"] != build_digest():
        _log.info("another version of npuc saved this program, so its code is made again")
        return recipe, None
    for plugin, (_, digest) in zip(plugins, saved_plugins, strict=True):
        if digest is None or plugin.digest != digest:
            _log.info("plugin %s may have changed, so the code is made again", plugin.name)
            return recipe, None
    with COMPILING:
        return recipe, from_parts(parts[len(digests) :])


def _loaded_plugin(name: str, digest: str | None) -> Plugin:
    load_installed()
    if not (named := [plugin for plugin in active_plugins() if plugin.name == name]):
        raise Error(f"it was compiled with the plugin {name}; call npuc.load_plugin first")
    return next((plugin for plugin in named if plugin.digest == digest), named[0])


def _check_cpu(wanted: dict[str, Any]) -> None:
    cpu = host_cpu()
    made_for = f"it was compiled for another CPU, {wanted['name']}"
    if wanted["triple"] != cpu.triple:
        raise Error(f"{made_for} ({wanted['triple']}), and this is {cpu.name} ({cpu.triple})")
    if missing := sorted({*wanted["features"]} - cpu.features):
        raise Error(f"{made_for}, and this {cpu.name} lacks {', '.join(missing)}")


@dataclass(frozen=True)
class _SavedGraph:
    text: Array
    tensors: dict[str, Array]
    applied: dict[str, int]

    @cached_property
    def digest(self) -> str:
        return sha256(self.text.tobytes() + repr(self.applied).encode()).hexdigest()

    def source(self) -> "Graph":
        from ..formats.ir import unflatten_ir
        from .graph import Graph
        from .passes import new_context

        module = unflatten_ir(self.text.tobytes().decode(), self.tensors, new_context())
        return Graph(module, self.applied)
