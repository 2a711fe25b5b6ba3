"""The closing table and sentence of a report, for the formats that people read."""

from collections import Counter

from jaxscan.findings import Report
from jaxscan.wording import plural

_RUNTIME_LABELS = {
    "passed": "passed",
    "failed": "failed",
    "inconclusive": "inconclusive",
    "not-built": "not built",
    "import-error": "failed to import",
}


def table_rows(report: Report) -> list[tuple[str, int]]:
    """A label that starts with spaces is a part of the row above."""
    counts = report.counts
    rows = []
    if "self_methods" in counts:
        rows += [
            ("Methods returning `self` or `cls(...)`", counts["self_methods"]),
            ("  annotated `Self`", counts["annotated"]),
            ("  missing `Self`", counts["missing"]),
            ("  proven to need it", counts["fixable"]),
            ("Methods returning Self in other ways", counts["other_self_methods"]),
        ]
    for key in sorted(counts, reverse=True):
        if key.endswith("_classmethods"):
            rows.append((f"`{key.removesuffix('_classmethods')}` classmethods", counts[key]))
    if "pytrees" in counts:
        rows.append(("Pytree classes", counts["pytrees"]))
    if "traced_functions" in counts:
        rows.append(("Functions analysed as traced", counts["traced_functions"]))
    if report.runtime:
        statuses: Counter[str] = Counter(row.status for row in report.runtime)
        rows.append(("Classes tried in real JAX", len(report.runtime)))
        rows += [(f"  {label}", statuses[status]) for status, label in _RUNTIME_LABELS.items()]
    return [(label, count) for label, count in rows if count]


def totals(report: Report) -> dict[str, int]:
    safeties = Counter(finding.fix.safety for finding in report.findings if finding.fix)
    severities = Counter(finding.severity for finding in report.findings)
    return {
        "files": report.counts["files"],
        "findings": len(report.findings),
        "errors": severities["error"],
        "warnings": severities["warning"],
        "safe_fixes": safeties["safe"],
        "unsafe_fixes": safeties["unsafe"],
        "problems": len(report.problems),
    }


def closing_lines(report: Report) -> list[str]:
    total = totals(report)
    files = plural(total["files"], "file")
    if report.findings:
        found = f"{plural(total['errors'], 'error')} and {plural(total['warnings'], 'warning')}"
        lines = [f"Found {found} in {files}."]
    elif total["files"]:
        lines = [f"No findings in {files}."]
    else:
        lines = [] if report.problems else ["No Python files found."]
    if hidden := report.counts["baselined"]:
        lines.append(f"The baseline hides {plural(hidden, 'known finding')}.")
    lost = Counter(
        "notebook cell" if problem.is_of_one_cell else "file" for problem in report.problems
    )
    if lost:
        listed = " and ".join(plural(count, noun) for noun, count in sorted(lost.items()))
        lines.append(f"{listed} could not be processed.")
    safe, unsafe = total["safe_fixes"], total["unsafe_fixes"]
    if safe:
        more = f"; `--unsafe-fixes` adds {unsafe}" if unsafe else ""
        lines.append(f"`jaxscan fix` can fix {safe}{more}.")
    elif unsafe:
        lines.append(f"`jaxscan fix --unsafe-fixes` can fix {unsafe}; review its changes.")
    return lines
