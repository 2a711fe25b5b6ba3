"""The JSON contract, for `report`, `fix` and `census`."""

import json
from typing import Any

from jaxscan.findings import Finding, Location, Report
from jaxscan.output.common import Style, shown_path
from jaxscan.output.summary import totals

SCHEMA_VERSION = 1


def _span(location: Location) -> dict[str, Any]:
    fields = ("line", "column", "end_line", "end_column", "cell")
    return {"path": shown_path(location.path)} | {name: getattr(location, name) for name in fields}


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "family": finding.family,
        "severity": finding.severity,
        **_span(finding.location),
        "symbol": finding.symbol,
        "message": finding.message,
        "help": finding.help,
        "fix": finding.fix and {"safety": finding.fix.safety, "title": finding.fix.title},
        "related": [{**_span(note.location), "message": note.label} for note in finding.notes],
        "confirmed": finding.confirmed,
        "reproducer": finding.reproducer or None,
    }


def _document(report: Report, summary: dict[str, int], **lists: list[dict[str, Any]]) -> str:
    problems = [
        {
            "path": shown_path(problem.path),
            "line": problem.location and problem.location.line,
            "reason": problem.reason,
        }
        for problem in report.problems
    ]
    summary = summary | dict(sorted(report.counts.items()))
    document = {"schema_version": SCHEMA_VERSION, **lists, "problems": problems}
    return json.dumps({**document, "notices": report.notices, "summary": summary}, indent=2) + "\n"


def render(report: Report, style: Style) -> str:
    runtime = [row._asdict() | {"path": shown_path(row.path)} for row in report.runtime]
    findings = list(map(_finding, report.findings))
    return _document(report, totals(report), findings=findings, runtime=runtime)


def render_census(report: Report) -> str:
    def rows(found: list[Any], *fields: str) -> list[dict[str, Any]]:
        return [
            {name: _span(row.location)[name] for name in ("path", "line", "cell")}
            | {name: getattr(row, name) for name in ("symbol", *fields)}
            for row in found
        ]

    return _document(
        report,
        {},
        methods=rows(report.methods, "annotation", "verdict", "reason", "returns"),
        pytrees=rows(report.pytrees, "mechanism", "children", "aux", "dropped", "undecided"),
        traced=rows(report.traced, "reason"),
    )
