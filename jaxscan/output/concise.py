"""One line a finding, as editors and `grep` like it."""

from jaxscan.findings import Finding, Report
from jaxscan.output import import_failures
from jaxscan.output.common import Style, place, printable
from jaxscan.output.summary import closing_lines
from jaxscan.output.terminal import SEVERITY_STYLES, Line, to_text


def _line(finding: Finding) -> Line:
    remarks = [f"{finding.fix.safety} fix"] if finding.fix else []
    remarks += ["confirmed"] if finding.confirmed else []
    return [
        (printable(place(finding.location)) + ": ", "bold"),
        (f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity]),
        (" " + printable(finding.message), ""),
        (f" ({', '.join(remarks)})" if remarks else "", "green"),
    ]


def render(report: Report, style: Style) -> str:
    closing: list[Line] = [[(sentence, "")] for sentence in closing_lines(report)]
    closing += import_failures.terminal_lines(report)
    return to_text([*map(_line, report.findings), *closing], colour=style.colour)
