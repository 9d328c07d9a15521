"""Measure a model's latency, in total and by step."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import median
from time import perf_counter

from ...engines.native.host import usable_cpus
from .. import options
from ..chrome_trace import write_trace
from ..output import Table, log, print_tables
from ..program_tables import peaks_table, profile_table
from ..timing import latencies, repeat

_SECONDS = 1.0


def add_arguments(parser: ArgumentParser) -> None:
    options.add_model(parser)
    options.add_inputs(parser)
    options.add_engine(parser)
    options.add_compile_options(parser)
    parser.add_argument(
        "--trace", type=Path, metavar="FILE", help="save the steps' median times as a Chrome trace"
    )
    options.add_json(parser)


def execute(args: Namespace) -> None:
    from ...engines.native.peaks import measure_peaks  # Other commands need no code generator.

    given = options.given_feeds(args)

    start = perf_counter()
    program = options.compile_model(args)
    feeds = options.feeds_for(program, given)
    program.run(feeds)  # Symbolic dims are compiled at the first run.
    ready = perf_counter() - start

    # The total comes from runs of its own, since timing each step slows a run down.
    times = latencies(lambda: program.run(feeds), _SECONDS)
    profiles = repeat(lambda: program.profile(feeds), _SECONDS)
    step_times = [median(samples) for samples in zip(*profiles, strict=True)]
    working_set = sum(step.bytes_touched for step in program.plan)
    peaks = measure_peaks(args.threads or usable_cpus(), working_set)
    profile = profile_table(program.plan, step_times, peaks)
    if args.trace is not None:
        write_trace(args.trace, profile.rows, step_times)
        log(f"wrote {args.trace}")

    total = {
        "engine": args.engine,
        "runs": len(times),
        "median_ms": median(times) * 1e3,
        "min_ms": min(times) * 1e3,
        "compile_and_first_run_s": ready,
    }
    formats = {"median_ms": ".3f", "min_ms": ".3f", "compile_and_first_run_s": ".2f"}
    print_tables(
        profile,
        peaks_table(peaks),
        Table("latency", "Latency in total", [total], formats),
        as_json=args.json,
    )
