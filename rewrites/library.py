"""The built-in graph rules. To add some, write a module of them and list it here."""

from .fuse import conv, linear
from .layout import transposes
from .remove import constants, dead_code, no_ops
from .rule import Rule, rules_in

RULES: dict[str, Rule] = {
    rule.name: rule
    for rule in rules_in(
        # Removals come first: there is no point in improving an op that can go.
        dead_code,
        no_ops,
        constants,
        transposes,
        conv,
        linear,
    )
}
"""By name, in the order in which they are tried on an op."""
