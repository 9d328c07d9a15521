"""Describe a model: inputs, outputs, opsets, ops, size, and what cannot run."""

from argparse import ArgumentParser, Namespace

from .. import options
from ..output import print_tables


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ..model_tables import model_tables  # On demand, as it imports ONNX's evaluator.

    tables = model_tables(options.load_model(args), args.model, is_cut=bool(args.output_tensor))
    print_tables(*tables, as_json=args.json)
