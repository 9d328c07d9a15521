"""List the rewrite rules."""

import json
from argparse import ArgumentParser, Namespace

from ...api.options import ALL_RULES
from ...extensions import added
from ...rewrites.rule import Rule
from .. import options
from ..output import Row, Table


def add_arguments(parser: ArgumentParser) -> None:
    options.add_json(parser)


def execute(args: Namespace) -> None:
    rows: list[Row] = [
        {
            "name": name,
            "category": rule.category,
            "stage": rule.stage,
            "exactness": rule.exactness,
            "rewrite": rule.summary,
        }
        for name, rule in sorted((ALL_RULES | {rule.name: rule for rule in added(Rule)}).items())
    ]
    print(json.dumps(rows, indent=2) if args.json else Table("rules", f"{len(rows)} rules", rows))
