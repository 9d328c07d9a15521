"""The page docs/rules.md from the rules' docstrings."""

from itertools import groupby

from npuc.api.options import ALL_RULES

INTRODUCTION = """\
# Rules

<!-- Written by `python tests/pages.py`. Edit the rules' docstrings, not this page. -->

npuc has {count} rules, which `npuc rules` lists too. `--disable NAME` switches one off, and
`npuc-opt -p NAME` runs one alone.

A rule's *class* says how closely it must keep the results, as
[Verification](verification.md#each-rewrite) explains. Its *stage* says when it runs:

- **Graph** rules simplify the graph, or fit it to the target. They run in `optimize-graph`, and so
  whenever a model is optimized, quantized, compiled or built.
- **Marking** rules follow them. They annotate ops for the quantizer, and change no value.
- **Lowering** rules choose kernels and fill their epilogues. They run in `lower-to-npu`, and so in
  `compile`, `report` and every `build` but that of a `.tflite` file. The quantizer runs them too,
  to calibrate and to see what an NPU takes.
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
