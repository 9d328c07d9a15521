"""Loading plugins. Without any, this imports nothing of the compiler."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ..engines.lock import COMPILING
from ..extensions import LOADED, Plugin, only_plugins

if TYPE_CHECKING:
    from .plugin_reader import PluginSource

ENTRY_POINTS = "npuc.plugins"

_has_searched = False


def load_plugin(source: PluginSource) -> Plugin:
    """Add the rules, passes, ops, routes and emitters of `source` to npuc, from now on.

    `source` is a Python file, a module, one such part or a list of parts. Loading it again replaces
    it. The result has `unload()`, which a `with` statement calls at its end.
    """
    from .plugin_reader import read_plugin

    with COMPILING:
        load_installed()
        with only_plugins(LOADED.values()):
            plugin = read_plugin(source)
        LOADED[plugin.origin] = plugin
    return plugin


def load_installed() -> None:
    """Load the plugins of installed packages, once."""
    global _has_searched
    with COMPILING:
        if _has_searched:
            return
        _has_searched = True  # Already, since a plugin may call npuc as it loads.
        try:
            if any(map(_declares_plugins, sys.path)):
                _load_entry_points()
        except BaseException:
            _has_searched = False  # The next call must not go on without the plugin.
            raise


def _declares_plugins(folder: str) -> bool:
    """`importlib.metadata` would take longer to say no than a cached program takes to load."""
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                path = os.path.join(folder, name, "entry_points.txt")
                with suppress(OSError), open(path, "rb") as stream:
                    if ENTRY_POINTS.encode() in stream.read():
                        return True
    return False


def _load_entry_points() -> None:
    from importlib.metadata import entry_points

    from .plugin_faults import running

    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        with running(f"the installed plugin {entry.name}"):
            source = entry.load()
        load_plugin(source)
