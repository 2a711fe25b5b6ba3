"""The warning that classes went unchecked because their modules did not import."""

from collections import defaultdict

from jaxscan.findings import Report, RuntimeRow
from jaxscan.output.common import printable, shown_path
from jaxscan.output.terminal import SEVERITY_STYLES, Line
from jaxscan.wording import plural

_MAX_CAUSES = 5
_REMEDY = "Make them importable, choose another environment with --python, or exclude them."


def headline(report: Report) -> str:
    """Empty if every module imported."""
    failed = _failed(report)
    if not failed:
        return ""
    classes = plural(len(report.runtime), "class", "classes")
    modules = plural(len({row.path for row in failed}), "module")
    return f"--runtime left {len(failed):,} of {classes} unchecked: {modules} failed to import."


def causes(report: Report) -> list[str]:
    """A line for each cause, the one that cost most classes first."""
    by_cause: dict[str, list[RuntimeRow]] = defaultdict(list)
    for row in _failed(report):
        by_cause[row.cause].append(row)
    groups = sorted(by_cause.values(), key=len, reverse=True)
    lines = [f"{_extent(rows)}: {rows[0].cause}" for rows in groups[:_MAX_CAUSES]]
    if rest := [row for rows in groups[_MAX_CAUSES:] for row in rows]:
        lines.append(f"{_extent(rest)}: {plural(len(groups) - _MAX_CAUSES, 'other cause')}")
    return lines


def sentences(report: Report) -> list[str]:
    """The whole warning as plain lines, or none."""
    details = [f"  {printable(cause)}" for cause in causes(report)]
    return [headline(report), *details, _REMEDY] if details else []


def terminal_lines(report: Report) -> list[Line]:
    """They end a report, where the eye rests after a long one."""
    lines = sentences(report)
    first: list[Line] = [[(f"warning: {line}", SEVERITY_STYLES["warning"])] for line in lines[:1]]
    return [*first, *([(line, "")] for line in lines[1:])]


def _failed(report: Report) -> list[RuntimeRow]:
    return [row for row in report.runtime if row.status == "import-error"]


def _extent(rows: list[RuntimeRow]) -> str:
    first, *others = dict.fromkeys(row.path for row in rows)
    more = f" and {plural(len(others), 'more module')}" if others else ""
    return f"{plural(len(rows), 'class', 'classes')} in {shown_path(first)}{more}"
