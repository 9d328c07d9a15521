"""Search for faster schedules by timing them, and keep the winners for this machine."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ...api.random_feeds import random_feeds
from ...dialects.tensor_types import tensor
from .. import options
from ..named_values import blaming_flags, given_shapes
from ..output import Row, Table, log, print_tables

_FORMATS = {"before_ms": ".3f", "after_ms": ".3f", "gain": ".1%"}
_SHOWN = ("op", "precision", "shape", "steps", "before", "after", *_FORMATS)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument(
        "--seconds", type=float, default=60, metavar="N", help="how long it may take (default: 60)"
    )
    parser.add_argument(
        "--keep-open",
        action="store_true",
        help="time the model at --shape, but tune the program that takes every shape",
    )
    options.add_inputs(parser)
    options.add_kernel_options(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ...api.tune import tune  # Other commands need no code generator.

    given = options.given_feeds(args)
    feeds = random_feeds(options.load_model(args), given)
    for name in (name for name in feeds if name not in given):
        log(f"input {name!r}: random {tensor(feeds[name].dtype, feeds[name].shape)}")
    with blaming_flags():
        tuning = tune(
            args.model,
            seconds=args.seconds,
            feeds=feeds,
            target=args.target,
            threads=args.threads,
            input_shapes=None if args.keep_open else given_shapes(args),
            outputs=args.output_tensor,
            disable=args.disable,
            round_activations=args.round_activations,
        )
    if tuning.interrupted:
        log("the search was interrupted")

    rows: list[Row] = [asdict(op) | _times(op.before_ms, op.after_ms) for op in tuning.ops]
    changed = [
        {name: row[name] for name in _SHOWN} for row in rows if row["before"] != row["after"]
    ]
    total = {
        "tried": sum(op.tried for op in tuning.ops),
        "kept": len(changed),
        **_times(tuning.before_ms, tuning.after_ms),
        "reason": tuning.reason,
    }
    print_tables(
        Table("ops", "Schedules that changed", rows if args.json else changed, _FORMATS),
        Table("model", "The whole model", [total], _FORMATS),
        as_json=args.json,
    )


def _times(before: float, after: float) -> dict[str, float]:
    return {"before_ms": before, "after_ms": after, "gain": 1 - after / before if before else 0.0}
