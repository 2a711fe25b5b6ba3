"""Takes out the findings that comments and `per-file-ignores` suppress."""

from collections import defaultdict

from jaxscan.engine.folding import stand_ins
from jaxscan.engine.snapshot import Snapshot
from jaxscan.findings import GRAVER_RULES, Finding, Report
from jaxscan.settings import Settings
from jaxscan.source.comments import MARKER, Suppression, find_suppressions
from jaxscan.source.document import Document
from jaxscan.source.patterns import matches
from jaxscan.source.reading import open_document


def suppress(report: Report, snapshot: Snapshot, *, ran_runtime: bool) -> None:
    settings = snapshot.batch.settings
    by_file = defaultdict(list)
    spoken_for = defaultdict(list)
    for finding in report.findings:
        by_file[finding.location.path].append(finding)
        for stand_in in stand_ins(finding):
            spoken_for[stand_in.location.path].append(stand_in)
    unanalysed = {problem.path for problem in report.problems if not problem.is_of_one_cell}
    broken_cells = defaultdict(list)
    for problem in report.problems:
        if problem.location and problem.is_of_one_cell:
            broken_cells[problem.path].append(problem.location.offset)
    report.findings = []
    for path in snapshot.batch.targets:
        findings = by_file[path]
        if path not in unanalysed and MARKER.encode() in snapshot.contents[path]:
            document = open_document(path, snapshot.contents[path])
            document.hide(broken_cells[path])
            findings = _after_comments(document, findings, spoken_for[path], settings, ran_runtime)
        for pattern, names in settings.per_file_ignores if findings else ():
            if matches((pattern,), settings.folder, path):
                findings = [finding for finding in findings if not _is_named(finding, names)]
        report.findings += findings
    hidden = {
        finding for path, held in spoken_for.items() for finding in _hidden(path, held, snapshot)
    }
    report.findings = [
        finding for finding in report.findings if hidden.isdisjoint(stand_ins(finding))
    ]


def _hidden(path: str, findings: list[Finding], snapshot: Snapshot) -> list[Finding]:
    """Those that a comment hides, in a file that need not be one to report on."""
    if not findings or MARKER.encode() not in snapshot.contents[path]:
        return []
    comments = find_suppressions(open_document(path, snapshot.contents[path]).text)
    return [
        finding for finding in findings if any(_hides(comment, finding) for comment in comments)
    ]


def _hides(comment: Suppression, finding: Finding) -> bool:
    return finding.location.offset in comment.covers and _is_named(finding, comment.names)


def _is_named(finding: Finding, names: tuple[str, ...] | None) -> bool:
    if names is None:
        return finding.family != "suppression"
    return not {finding.rule, finding.family, GRAVER_RULES.get(finding.rule)}.isdisjoint(names)


def _after_comments(
    document: Document,
    findings: list[Finding],
    spoken_for: list[Finding],
    settings: Settings,
    ran_runtime: bool,
) -> list[Finding]:
    from jaxscan.rules.catalog import expand, selected_rules
    from jaxscan.rules.suppression.unused_suppression import UnusedSuppression

    selected = selected_rules(settings)
    ran = selected if ran_runtime else selected - expand(["runtime"])
    comments = find_suppressions(document.text)
    audit = UnusedSuppression(settings, selected).audit
    unused: list[Finding] = []
    for comment in comments if UnusedSuppression.name in selected else ():
        hidden = {finding.rule for finding in findings + spoken_for if _hides(comment, finding)}
        hidden |= {GRAVER_RULES[rule] for rule in hidden if rule in GRAVER_RULES}
        unused += audit(document, comment, hidden, ran)
    return [
        finding
        for finding in findings + unused
        if not any(_hides(comment, finding) for comment in comments)
    ]
