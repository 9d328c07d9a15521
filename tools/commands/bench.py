"""Measure a model's latency, in total and by step."""

from argparse import ArgumentParser, Namespace
from statistics import median
from time import perf_counter

from .. import options
from ..output import Table, print_tables
from ..program_tables import profile_table
from ..timing import latencies, repeat

_SECONDS = 1.0


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_inputs(parser)
    options.add_engine(parser)
    options.add_compile_options(parser)
    options.add_json(parser)


def execute(args: Namespace) -> None:
    graph = options.load_model(args)
    feeds = options.read_feeds(args, graph)

    start = perf_counter()
    program = options.compile_model(args, graph, args.engine)
    program.run(feeds)  # Symbolic dims are compiled at the first run.
    ready = perf_counter() - start

    # The total comes from runs of its own, since timing each step slows a run down.
    times = latencies(lambda: program.run(feeds), _SECONDS)
    profiles = repeat(lambda: program.profile(feeds), _SECONDS)
    step_times = [median(samples) for samples in zip(*profiles, strict=True)]

    total = {
        "engine": args.engine,
        "runs": len(times),
        "median_ms": median(times) * 1e3,
        "min_ms": min(times) * 1e3,
        "compile_and_first_run_s": ready,
    }
    formats = {"median_ms": ".3f", "min_ms": ".3f", "compile_and_first_run_s": ".2f"}
    print_tables(
        profile_table(program.plan, step_times),
        Table("latency", "Latency in total", [total], formats),
        as_json=args.json,
    )
