"""What `npuc optimize` prints."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.ir import Operation

from ..api.graph import Graph, load
from ..api.optimize import Outcome
from ..dialects import nn
from ..dialects.names import node_names, nodes_of
from ..errors import Error
from ..rewrites.report import Report
from ..yaml_reader import suggestion
from .output import Row, Table

if TYPE_CHECKING:
    from onnx import GraphProto

_NEAREST_MISSES = 8
_NEEDS_SHAPES = re.compile(r"\bstatic\b|unknown extent")
_ONNX_NAMES = {op.name: op.onnx for op in nn.DIALECT.operations if issubclass(op, nn.NN)}


def rule_tables(report: Report) -> tuple[Table, Table]:
    """The rules that fired: by loop, and in all."""
    loops: list[Row] = [
        {"loop": number, "rule": rule, "applied": count}
        for number, fired in enumerate(report.loops, 1)
        for rule, count in fired.most_common()
    ]
    totals: list[Row] = [{"rule": r, "applied": n} for r, n in report.applied.most_common()]
    return Table("loops", "Rules", loops), Table("rules", "Rules in all", totals)


def measure(graph: Graph, file: Path) -> dict[str, int | None]:
    """The size of `graph`, which `file` holds. Constants do not count as nodes."""
    ops = [op for op in graph.module.walk() if isinstance(op, nn.NN)]
    parameters = count_parameters(graph)
    nodes, stored = sum(not isinstance(op, nn.Constant) for op in ops), None
    if file.is_file():
        beside = {f"{file.name}.weights"}
        if file.suffix.lower() == ".onnx":
            from onnx import ModelProto

            from ..formats.onnx.structure import stored_elements

            model = ModelProto.FromString(file.read_bytes())
            proto = model.graph
            parameters = stored_elements(model)  # Importing adds constants, such as default axes.
            nodes = count_nodes(proto)  # One op may be several nodes there.
            entries = (entry for tensor in proto.initializer for entry in tensor.external_data)
            beside = {entry.value for entry in entries if entry.key == "location"}
        parts = (file, *(file.parent / os.fsdecode(name) for name in beside))
        stored = sum(part.stat().st_size for part in parts if os.path.isfile(part))
    return {"nodes": nodes, "parameters": parameters, "bytes": stored}


def count_parameters(graph: Graph) -> int:
    return sum(op.value.data.size for op in graph.module.walk() if isinstance(op, nn.Constant))


def measure_source(graph: Graph, file: Path, *, is_cut: bool) -> dict[str, int | None]:
    """The size of the whole model in `file`, from which `graph` was loaded."""
    return measure(load(file) if is_cut else graph, file)


def count_nodes(graph: GraphProto) -> int:
    nodes = [node for node in graph.node if node.op_type != "Constant"]
    inner = (a.g for node in nodes for a in node.attribute if a.HasField("g"))
    return len(nodes) + sum(map(count_nodes, inner))


def size_table(before: dict[str, int | None], after: dict[str, int | None]) -> Table:
    rows: list[Row] = [{"measure": m, "before": before[m], "after": after[m]} for m in before]
    return Table("size", "Size", rows, {"before": ",", "after": ","})


def verification_tables(outcome: Outcome) -> list[Table]:
    report, comparison = outcome
    if comparison is None:
        return []
    summary: Row = {
        "verified": report.verified,
        "unverified": len(report.unverified),
        "rejected": len(report.rejected),
        "whole_model": comparison.verdict,
    }
    findings: list[Row] = [
        {"outcome": kind, "rule": rule, "nodes": nodes, "reason": reason}
        for kind, found in (("rejected", report.rejected), ("unverified", report.unverified))
        for rule, nodes, reason in found
    ]
    return [
        Table("verification", "Verification", [summary]),
        Table("findings", "Rewrites rejected or unverified", findings),
    ]


def check_node(graph: Graph, node: str) -> None:
    if node not in (known := nodes_of(graph.module.walk())):
        raise Error(f"--explain: the model has no node {node!r}{suggestion(node, known)}")


def miss_table(graph: Graph, report: Report, node: str, opset: int) -> Table:
    """Every miss on `node` and the near ones on its users; or, for "", the nearest of all."""
    ops = [op for op in graph.module.walk() if node in node_names(op)]
    # A fusion is tried from its last op, so the reason may be found on a user of the node.
    users = {use.operation for op in ops for result in op.results for use in result.uses}
    misses = [
        (op, decline)
        for op, declines in report.misses.items()
        for decline in declines
        if op in ops or ((op in users or not node) and decline.came_as_far_as(1))
    ]
    misses.sort(key=lambda miss: miss[1].nearness(), reverse=True)
    if node:
        title = f"Rules tried on {node!r}" if ops else f"Node {node!r} was optimized away"
        rows: list[Row] = [
            {
                "node": _name(op),
                "op": _in_onnx_names(op.name),
                **_why(miss.rule, miss.reason, opset),
            }
            for op, miss in misses
        ]
        return Table("misses", title, rows)
    alike: dict[tuple[str, str], list[str]] = {}
    for op, miss in misses:
        alike.setdefault((miss.rule, miss.reason), []).append(_name(op))
    nearest: dict[str, Row] = {}  # One for each rule.
    for (rule, reason), names in alike.items():
        row: Row = {"node": names[0], "others": len(names) - 1, **_why(rule, reason, opset)}
        if rule not in nearest or (row["try"] and not nearest[rule]["try"]):
            nearest[rule] = row
    rows = sorted(nearest.values(), key=lambda row: row["try"] is None)
    return Table("misses", "Nearest misses", rows[:_NEAREST_MISSES])


def _why(rule: str, reason: str, opset: int) -> Row:
    later = _curing_opset(reason, opset)
    flag = "--shape" if _NEEDS_SHAPES.search(reason) else None
    cure = f"--opset {later}" if later else flag
    return {"rule": rule, "reason": _in_onnx_names(reason), "try": cure}


def _in_onnx_names(text: str) -> str:
    return re.sub(r"\bnn\.\w+", lambda name: _ONNX_NAMES.get(name[0]) or name[0], text)


def _curing_opset(reason: str, opset: int) -> int | None:
    """The first one after `opset` that has what `reason` misses."""
    from ..formats.onnx.schemas import NEWEST_OPSET, schema_at

    if named := re.search(r"(?:before|needs) opset (\d+)", reason):
        return int(named[1])
    lacking = re.search(r"has no (nn\.\w+)", reason)
    if not (lacking and (name := _ONNX_NAMES.get(lacking[1]))) or schema_at(name, opset):
        return None
    return next((n for n in range(opset, NEWEST_OPSET + 1) if schema_at(name, n)), None)


def opset_table(
    graph: Graph, report: Report, opset: int, optimize: Callable[[Graph, int], Report]
) -> Table:
    """The nodes left at each opset that would cure a miss, found by optimizing a copy further."""
    rows: list[Row] = []
    trial = load(graph)
    with suppress(Error):  # Not every model can be written at a later opset.
        while True:
            reasons = {miss.reason for misses in report.misses.values() for miss in misses}
            later = [n for reason in reasons if (n := _curing_opset(reason, opset) or 0) > opset]
            if not later:
                break
            opset = min(later)
            report = optimize(trial, opset)
            rows.append({"with": f"--opset {opset}", "nodes": count_nodes(trial.to_onnx().graph)})
    return Table("opsets", "Nodes that later opsets would leave", rows)


def _name(op: Operation) -> str:
    return (node_names(op) or (op.name,))[-1]
