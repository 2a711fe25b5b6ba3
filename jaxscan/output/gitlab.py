"""GitLab's code quality report."""

import json

from jaxscan.findings import Report
from jaxscan.output.common import Style, file_span, fingerprinted, located_message, shown_path

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(report: Report, style: Style) -> str:
    issues = []
    for finding, fingerprint in fingerprinted(report.findings, style.repository):
        line, _, end_line, _ = file_span(finding.location)
        path = shown_path(finding.location.path, style.repository)
        lines = {"begin": line, "end": end_line}
        issues.append(
            {
                "check_name": finding.rule,
                "description": located_message(finding),
                "severity": _SEVERITIES[finding.severity],
                "fingerprint": fingerprint,
                "location": {"path": path, "lines": lines},
            }
        )
    return json.dumps(issues, indent=2) + "\n"
