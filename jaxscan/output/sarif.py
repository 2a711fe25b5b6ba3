"""SARIF 2.1.0, for code scanning."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from jaxscan import __version__
from jaxscan.findings import Finding, Location, Report
from jaxscan.output.common import Style, file_span, fingerprinted, located_message, shown_path
from jaxscan.output.line_hashes import line_hashes

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def _artifact(path: str, style: Style) -> dict[str, str]:
    return {"uri": quote(os.fsencode(shown_path(path, style.repository)))}


def _region(location: Location) -> dict[str, int]:
    names = "startLine", "startColumn", "endLine", "endColumn"
    return dict(zip(names, file_span(location), strict=True))


def _location(location: Location, style: Style) -> dict[str, Any]:
    physical = {"artifactLocation": _artifact(location.path, style), "region": _region(location)}
    return {"physicalLocation": physical}


def _message(text: str) -> dict[str, str]:
    """`[text](target)` would become a link."""
    return {"text": text.replace("](", "\\](")}


def _fingerprints(report: Report, style: Style) -> Iterator[dict[str, str]]:
    """One a finding. Code scanning reads only the line's hash, and merges alerts that share it."""
    lines = defaultdict(set)
    for finding in report.findings:
        if not finding.location.cell:
            lines[finding.location.path].add(finding.location.line)
    hashes = {path: line_hashes(report.sources[path], lines[path]) for path in lines}
    seen = set()
    for finding, own in fingerprinted(report.findings, style.repository):
        path, line = finding.location.path, finding.location.line
        is_told_apart = path in hashes and (path, line, finding.rule) not in seen
        seen.add((path, line, finding.rule))
        line_hash = hashes[path][line] if is_told_apart else f"{own[:16]}:1"
        yield {"primaryLocationLineHash": line_hash, "jaxscan/v1": own}


def _result(
    finding: Finding, fingerprints: dict[str, str], rule_index: int, style: Style
) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": _message(f"{located_message(finding)}\nhelp: {finding.help}"),
        "locations": [_location(finding.location, style)],
        "relatedLocations": [
            {"id": index, **_location(note.location, style), "message": _message(note.label)}
            for index, note in enumerate(finding.notes)
        ],
        "partialFingerprints": fingerprints,
    }
    # A notebook's edits are to a cell, which SARIF cannot address.
    if finding.fix and not finding.location.cell:
        replacements = [
            {"deletedRegion": _region(location), "insertedContent": {"text": text}}
            for location, text in finding.replacements
        ]
        change = {
            "artifactLocation": _artifact(finding.location.path, style),
            "replacements": replacements,
        }
        fix = {"description": _message(finding.fix.title), "artifactChanges": [change]}
        result["fixes"] = [fix | {"properties": {"safety": finding.fix.safety}}]
    return result


def render(report: Report, style: Style) -> str:
    pages = style.pages()
    names = sorted({finding.rule for finding in report.findings})
    rules = [
        {
            "id": name,
            "shortDescription": {"text": pages[name].partition("\n")[0]},
            "fullDescription": {"text": pages[name].partition("\n## ")[0].strip()},
            "help": {"text": pages[name], "markdown": pages[name]},
        }
        for name in names
    ]
    notifications = [
        {
            "level": "error",
            "message": _message(problem.reason),
            "locations": [
                {"physicalLocation": {"artifactLocation": _artifact(problem.path, style)}}
            ],
        }
        for problem in report.problems
    ]
    succeeded = not any(problem.internal for problem in report.problems)
    run = {
        "tool": {"driver": {"name": "jaxscan", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {"executionSuccessful": succeeded, "toolExecutionNotifications": notifications}
        ],
        "results": [
            _result(finding, prints, names.index(finding.rule), style)
            for finding, prints in zip(report.findings, _fingerprints(report, style), strict=True)
        ],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"
