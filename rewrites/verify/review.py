"""Acting on the verifier's verdicts: counting them, warning, and not asking twice."""

import logging

from xdsl.ir import Operation

from ...dialects.names import nodes_of
from ..application import Application
from ..matching import Miss
from ..report import Finding, Report
from ..rule import Rule
from .piece import Piece
from .verifier import Verifier

_log = logging.getLogger("npuc")


class Rejection(Miss):
    """A rule has matched, but what it proposes is wrong."""


class Review:
    def __init__(self, report: Report) -> None:
        self._report, self._verifier = report, Verifier()
        self._rejections: dict[tuple[Rule, Operation], str] = {}

    def approve(self, application: Application) -> None:
        """Raises `Rejection` if `application` must not be committed."""
        if reason := self._wrong(application):
            raise Rejection(reason)

    def _wrong(self, application: Application) -> str | None:
        rule, key = application.rule, (application.rule, application.root)
        if key in self._rejections:
            return self._rejections[key]
        outcome, detail = self._verifier.check(application)
        if outcome == "verified":
            self._report.verified += 1
            return None
        finding = Finding(rule.name, nodes_of(Piece.of(application).old_ops), detail)
        if outcome == "unverified":
            self._report.unverified.append(finding)
            return None
        self._report.rejected.append(finding)
        nodes = ", ".join(map(repr, finding.nodes)) or application.root.name
        _log.warning("rule %s was not applied to %s: %s", rule.name, nodes, detail)
        self._rejections[key] = f"it failed verification: {detail}"
        return self._rejections[key]
