"""Reports and findings as JSON, for the cache."""

import json
from collections import Counter
from typing import Any

from jaxscan.findings import Edit, Finding, Fix, Location, Note, Problem, Report


def encode_report(report: Report) -> str:
    return json.dumps(
        (report.findings, report.problems, report.counts, report.notices, report.traced_symbols)
    )


def decode_report(encoded: str) -> Report:
    findings, problems, counts, notices, traced = json.loads(encoded)
    return Report(
        findings=[_finding(Finding(*fields)) for fields in findings],
        problems=[
            Problem(path, why, place and Location(*place), bug)
            for path, why, place, bug in problems
        ],
        counts=Counter(counts),
        notices=notices,
        traced_symbols=[(path, symbol) for path, symbol in traced],
    )


def _finding(plain: Any) -> Finding:
    fix = None
    if plain.fix:
        title, safety, edits, needs, releases, notice = plain.fix
        edits, needs = (
            tuple(Edit(*edit) for edit in edits),
            tuple(Location(*place) for place in needs),
        )
        fix = Fix(title, safety, edits, needs, tuple(releases), notice)
    finding: Finding = plain._replace(
        location=Location(*plain.location),
        fix=fix,
        attributes=tuple(plain.attributes),
        leaders=tuple((Location(*place), symbol) for place, symbol in plain.leaders),
        notes=tuple(Note(Location(*place), label) for place, label in plain.notes),
        replacements=tuple((Location(*place), text) for place, text in plain.replacements),
    )
    return finding
