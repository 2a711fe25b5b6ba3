"""`--statistics`: the findings counted by rule."""

import json
from collections import Counter

from jaxscan.findings import Report
from jaxscan.output import import_failures
from jaxscan.output.common import Style
from jaxscan.output.json import SCHEMA_VERSION
from jaxscan.output.summary import closing_lines, totals
from jaxscan.output.terminal import Line, aligned, to_text


def _counted(report: Report) -> list[tuple[str, int, int]]:
    counts = Counter(finding.rule for finding in report.findings)
    safe = Counter(
        finding.rule for finding in report.findings if finding.fix and finding.fix.safety == "safe"
    )
    return [
        (rule, counts[rule], safe[rule])
        for rule in sorted(counts, key=lambda rule: (-counts[rule], rule))
    ]


def render(report: Report, style: Style) -> str:
    rows = [
        (f"{count:,}", rule, f"{safe:,} safely fixable" if safe else "")
        for rule, count, safe in _counted(report)
    ]
    closing: list[Line] = [[(sentence, "")] for sentence in closing_lines(report)]
    closing += import_failures.terminal_lines(report)
    return to_text([*aligned(rows, ["bold", "", "green"]), *closing], colour=style.colour)


def render_json(report: Report, style: Style) -> str:
    rows = [
        {"rule": rule, "count": count, "safe_fixes": safe} for rule, count, safe in _counted(report)
    ]
    document = {"schema_version": SCHEMA_VERSION, "statistics": rows, "summary": totals(report)}
    return json.dumps(document, indent=2) + "\n"
