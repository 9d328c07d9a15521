"""Place a directed graph in rows, top to bottom, with long edges routed around the boxes.

This is Sugiyama's method. An edge gets a waypoint in each row that it crosses, and all the edges
from one node share theirs. Rows are ordered, then spaced, by where their neighbours are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

_SWEEPS = 12
_GAP = 16.0
_CENTRING = 0.7
"""Forks and joins lean towards the middle, or each branch would push all later rows aside."""
_WAYPOINT_PULL = 4.0
"""A waypoint insists on its place more than a box does, which keeps long edges straight."""


@dataclass(eq=False)
class Spot:
    """The place of a node, or of a waypoint, which has no width."""

    row: int
    width: float = 0.0
    x: float = 0.0
    """Of its centre."""
    above: list["Spot"] = field(default_factory=list["Spot"])
    below: list["Spot"] = field(default_factory=list["Spot"])


@dataclass(frozen=True)
class Layout:
    nodes: list[Spot]
    rows: list[list[Spot]]
    width: float


def lay_out(sources: Sequence[Sequence[int]], width: float) -> Layout:
    """`sources[n]` lists the nodes that have an edge to node `n`, all of which come before it."""
    nodes = [Spot(row, width) for row in _row_numbers(sources)]
    rows: list[list[Spot]] = [[] for _ in range(max((n.row + 1 for n in nodes), default=0))]
    trails = [[node] for node in nodes]
    for node, feeders in zip(nodes, sources, strict=True):
        rows[node.row].append(node)
        for trail in (trails[feeder] for feeder in feeders):
            for row in range(trail[-1].row + 1, node.row):
                trail.append(Spot(row))
                rows[row].append(trail[-1])
                _link(*trail[-2:])
            _link(trail[node.row - 1 - trail[0].row], node)
    for sweep in range(_SWEEPS):
        downwards = sweep % 2 == 0
        for row in rows if downwards else reversed(rows):
            _arrange(row, downwards, reorder=sweep < _SWEEPS // 2)
    spots = [spot for row in rows for spot in row]
    left = min((spot.x - spot.width / 2 for spot in spots), default=0) - _GAP
    for spot in spots:
        spot.x -= left
    return Layout(nodes, rows, max((s.x + s.width / 2 for s in spots), default=0) + _GAP)


def _link(upper: Spot, lower: Spot) -> None:
    upper.below.append(lower)
    lower.above.append(upper)


def _row_numbers(sources: Sequence[Sequence[int]]) -> list[int]:
    """As early as possible, but a chain that starts at a source waits until it is needed."""
    users: list[list[int]] = [[] for _ in sources]
    for node, feeders in enumerate(sources):
        for feeder in feeders:
            users[feeder].append(node)
    rows, leads_in = list[int](), list[bool]()
    for feeders in sources:
        rows.append(max((rows[feeder] + 1 for feeder in feeders), default=0))
        unbranched = all(leads_in[feeder] and len(users[feeder]) == 1 for feeder in feeders)
        leads_in.append(len(feeders) <= 1 and unbranched)
    for node in reversed(range(len(rows))):
        if leads_in[node] and users[node]:
            rows[node] = min(rows[user] for user in users[node]) - 1
    return rows


def _arrange(row: list[Spot], downwards: bool, *, reorder: bool) -> None:
    wanted = {spot: _wanted_x(spot, spot.above if downwards else spot.below) for spot in row}
    if reorder:
        row.sort(key=wanted.__getitem__)
    steps = ((left.width + right.width) / 2 + _GAP for left, right in pairwise(row))
    offsets = list(accumulate(steps, initial=0.0))
    # Spots that would overlap move as one run, to the mean of where its members want it.
    runs: list[tuple[float, float, int]] = []
    for spot, offset in zip(row, offsets, strict=False):
        x, pull, count = wanted[spot] - offset, 1.0 if spot.width else _WAYPOINT_PULL, 1
        while runs and runs[-1][0] > x:
            other_x, other_pull, others = runs.pop()
            x = (x * pull + other_x * other_pull) / (pull + other_pull)
            pull, count = pull + other_pull, count + others
        runs.append((x, pull, count))
    starts = (x for x, _, count in runs for _ in range(count))
    for spot, start, offset in zip(row, starts, offsets, strict=False):
        spot.x = start + offset


def _wanted_x(spot: Spot, neighbours: list[Spot]) -> float:
    """Boxes line up with boxes, and waypoints with waypoints."""
    alike = [other for other in neighbours if other.width == spot.width]
    x = fmean(other.x for other in alike or neighbours or [spot])
    in_chain = len(alike) == 1 and len(spot.above) <= 1 and len(spot.below) <= 1
    return x if in_chain or not spot.width else x * _CENTRING
