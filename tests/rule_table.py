"""The page docs/rules.md from the rules' docstrings."""

from itertools import groupby

from npuc.api.options import ALL_RULES

INTRODUCTION = """\
# Rules

<!-- Written by `python tests/pages.py`. Edit the rules' docstrings, not this page. -->

npuc has {count} rules, which `npuc rules` lists too. `--disable NAME` switches one off, and
`npuc-opt -p NAME` runs a graph rule alone. Graph rules run in `optimize` and in `compile`; marking
rules follow them and change no value; lowering rules run only in `compile`.
[The optimizer](optimizer.md#verification) explains the classes.
"""


def render():
    lines = [INTRODUCTION.format(count=len(ALL_RULES))]
    rules = [rule for _, rule in sorted(ALL_RULES.items())]
    for category, members in groupby(rules, lambda rule: rule.category):
        lines += [
            f"## {category.title()}\n",
            "| Rule | Rewrite | Class | Stage |",
            "|---" * 4 + "|",
        ]
        for rule in members:
            rewrite = rule.summary.replace("|", "\\|").replace("`", "")
            lines.append(f"| `{rule.name}` | `{rewrite}` | {rule.exactness} | {rule.stage} |")
        lines.append("")
    return "\n".join(lines)
