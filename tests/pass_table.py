"""The table in docs/passes.md from the passes themselves."""

from dataclasses import MISSING, fields
from pathlib import Path

from npuc.api.options import ALL_RULES
from npuc.api.passes import all_passes
from npuc.lowering.passes import Lowering
from npuc.rewrites.rule import ANY_OPSET
from npuc.targets.machine import Machine

PAGE = Path(__file__).parents[1] / "docs" / "passes.md"
START = "<!-- Written by `python tests/pages.py`. Edit the passes, not this part. -->\n"
END = "<!-- End of the written part. -->\n"


def spelled(option):
    """With its default, as in a pipeline. No limit and an empty list have no spelling."""
    if option.default in (ANY_OPSET, (), MISSING, None):
        return f"`{option.name}`"
    default = str(option.default).lower() if isinstance(option.default, bool) else option.default
    return f"`{option.name}={default}`"


def options_of(cls):
    shared = fields(Lowering) if issubclass(cls, Lowering) else ()
    own = [spelled(option) for option in fields(cls) if option not in shared]
    return ", ".join(["Lowering's", *own] if shared else own)


def reference():
    lines = ["", "| Pass | Does | Options and defaults |", "|---|---|---|"]
    for name, factory in all_passes().items():
        if name not in ALL_RULES:
            cls = factory()
            lines.append(f"| `{name}` | {' '.join(cls.__doc__.split())} | {options_of(cls)} |")
    machine = {option.name: option for option in fields(Machine)}  # It has the defaults.
    shared = ", ".join(spelled(machine.get(option.name, option)) for option in fields(Lowering))
    return "\n".join([*lines, "", f"Lowering's options are {shared}.", "", ""])


def render():
    """The page, with what lies between the two marks written anew."""
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    return before + START + reference() + END + after
