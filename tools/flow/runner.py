"""Running a flow's steps, and leaving the model and a report in its output folder."""

import json
from time import perf_counter

from ...errors import blaming
from ...formats.files import writing
from ..optimizer_tables import measure, measure_source, size_table
from ..output import json_tables, log, print_tables
from .file import MODEL_FILE, REPORT_FILE, Flow

_REPORT_VERSION = 1


def run_flow(flow: Flow, *, as_json: bool) -> None:
    """Print each step's summary as it ends, or else the whole report as JSON."""
    graph = flow.inputs.graph
    before = measure_source(graph, flow.model, is_cut=flow.is_cut)
    steps: list[dict[str, object]] = []
    for number, (name, action) in enumerate(flow.steps, 1):
        label = f"[{number}/{len(flow.steps)}] {name}"
        log(f" {label} ".center(72, "="))
        start = perf_counter()
        with blaming(f"step {number} ({name})"):
            graph, tables = action.run(graph)
        seconds = perf_counter() - start
        steps.append(
            {
                "step": name,
                "options": action.options,
                "seconds": round(seconds, 3),
                **json_tables(*tables),
            }
        )
        if not as_json:
            print_tables(*tables, as_json=False)
            print(flush=True)  # So that a log of both streams keeps their order.
        log(f"{label} took {seconds:.2f} s")

    model_file, report_file = flow.output / MODEL_FILE, flow.output / REPORT_FILE
    with writing(report_file) as stream:  # Opened first: if it cannot be, the old model stays too.
        graph.save(model_file)
        size = size_table(before, measure(graph, model_file))
        report = {
            "version": _REPORT_VERSION,
            "model": str(flow.model),
            "output": str(model_file),
            "target": flow.inputs.target.name,
            "steps": steps,
            **json_tables(size),
        }
        text = json.dumps(report, indent=2)
        stream.write(f"{text}\n".encode())
    log(f"wrote {model_file} and {report_file}")
    print(text if as_json else size)
