"""A job summary in GitHub's and GitLab's Markdown."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from jaxscan.findings import Report
from jaxscan.output import import_failures
from jaxscan.output.common import Style, place, printable, problem_place, shown_path
from jaxscan.output.summary import closing_lines, table_rows
from jaxscan.wording import plural

# GitHub drops a summary of more than 1 MiB whole. The four tables share a little less.
_FINDINGS_BYTES = 850_000
_TABLE_BYTES = 50_000
_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$@#!]|:(?=[\w+-]+:(?!\d)|//)")
# A code span is kept only if nothing in it could end the cell or open a tag.
_CODE_SPAN = re.compile(r"(`[^`|<\\]+`)")


def _literal(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"&#{ord(match[0])};", printable(text))


def _prose(text: str) -> str:
    parts = (
        _CODE_SPAN.split(text) if text.count("`") == 2 * len(_CODE_SPAN.findall(text)) else [text]
    )
    return "".join(
        printable(part) if index % 2 else _literal(part) for index, part in enumerate(parts)
    )


def _path(text: str) -> str:
    return printable(f"`{text}`") if _CODE_SPAN.fullmatch(f"`{text}`") else _literal(text)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]], room: int) -> list[str]:
    """As many of the rows as fit into `room` bytes, and a count of the rest."""
    lines = list(map(_row, rows))
    sizes = accumulate(len(line.encode()) + 1 for line in lines)
    fitting = sum(size <= room for size in sizes)
    table = [_row(heading), _row(["---"] * len(heading)), *lines[:fitting], ""]
    if fitting < len(lines):
        left_out = plural(len(lines) - fitting, "more row")
        table += f"{left_out} did not fit into a job summary. Other formats list them all.", ""
    return table if lines else []


def render(report: Report, style: Style) -> str:
    findings = (
        (
            _path(place(finding.location)),
            finding.severity + (", confirmed" if finding.confirmed else ""),
            f"`{finding.rule}`",
            _prose(finding.message),
            finding.fix.safety if finding.fix else "",
        )
        for finding in sorted(report.findings, key=lambda finding: finding.severity != "error")
    )
    problems = (
        (_path(problem_place(problem)), _prose(problem.reason)) for problem in report.problems
    )
    unchecked = (
        (_path(f"{shown_path(row.path)}: {row.symbol}"), row.status, _prose(row.reason))
        for row in report.runtime
        if row.status not in ("passed", "failed")
    )
    counts = ((_prose(label).replace("  ", "&emsp;"), str(n)) for label, n in table_rows(report))
    lines = ["## jaxscan", "", " ".join(closing_lines(report)), ""]
    if headline := import_failures.headline(report):
        causes = (f"> - {_prose(cause)}" for cause in import_failures.causes(report))
        lines += ["> [!WARNING]", f"> **{headline}**", *causes, ""]
    lines += _table(["Location", "Severity", "Rule", "Message", "Fix"], findings, _FINDINGS_BYTES)
    lines += _table(["Not processed", "Reason"], problems, _TABLE_BYTES)
    lines += _table(["Not checked in real JAX", "Status", "Reason"], unchecked, _TABLE_BYTES)
    lines += _table(["Summary", "Count"], counts, _TABLE_BYTES)
    return "\n".join(lines)
