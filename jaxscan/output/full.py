"""The default format: the warnings and then the errors, each with its code, and a summary."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from jaxscan.findings import Finding, Location, Report
from jaxscan.output import import_failures
from jaxscan.output.common import Style, place, printable, shown_path
from jaxscan.output.summary import closing_lines, table_rows
from jaxscan.output.terminal import SEVERITY_STYLES, Line, aligned, to_text

_GUTTER = "bold blue"
_WIDTH = 160
_MANY, _FEW = 10, 3  # of so many warnings of one rule with safe fixes, so few are shown


def _shown(code: str) -> str:
    return printable(code.replace("\t", "    ").replace("\f", " "))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _frame(location: Location, margin: int, mark: str, style: str, label: str) -> Iterator[Line]:
    yield [(" " * margin + "--> ", _GUTTER), (printable(place(location)), "")]
    for number, code in enumerate(location.excerpt.split("\n"), location.line):
        start = location.column - 1 if number == location.line else len(code) - len(code.lstrip())
        end = location.end_column - 1 if number == location.end_line else len(code)
        cut = start - _WIDTH // 2 if start > _WIDTH else 0
        code, start, end = code[cut : cut + 2 * _WIDTH], start - cut, end - cut
        yield [(f"{number:>{margin}} | ", _GUTTER), (_shown(code), "")]
        if number == location.line:
            marks = " " * _width(_shown(code[:start])) + mark * max(
                _width(_shown(code[start:end])), 1
            )
            yield [(" " * margin + " | ", _GUTTER), (f"{marks} {printable(label)}", style)]


def _finding(finding: Finding) -> Iterator[Line]:
    style = SEVERITY_STYLES[finding.severity]
    locations = [finding.location, *(note.location for note in finding.notes)]
    margin = len(str(max(location.end_line for location in locations)))

    def remark(title: str, text: str, style: str = "") -> Line:
        return [(" " * margin + " = ", _GUTTER), (f"{title}: ", "bold"), (printable(text), style)]

    yield [
        (f"{finding.severity}[{finding.rule}]", style),
        (f": {printable(finding.message)}", "bold"),
    ]
    yield from _frame(finding.location, margin, "^", style, "")
    for note in finding.notes:
        yield from _frame(note.location, margin, "-", "cyan", note.label)
    if finding.confirmed:
        yield remark("confirmed", "seen in real JAX")
    yield remark("help", finding.help)
    if fix := finding.fix:
        yield remark(f"{fix.safety} fix", fix.title, "green" if fix.safety == "safe" else "yellow")
    if finding.reproducer:
        yield remark("reproduce", "")
        for code in finding.reproducer.splitlines():
            yield [(" " * (margin + 5) + _shown(code), "dim")]
    yield []


def _warnings(warnings: Sequence[Finding], fix_command: Sequence[str]) -> Iterator[Line]:
    fixable = defaultdict(list)
    for finding in warnings:
        if fix_command and finding.fix and finding.fix.safety == "safe":
            fixable[finding.rule].append(finding)
    abridged = {rule: group for rule, group in fixable.items() if len(group) >= _MANY}
    grouped = {id(finding) for group in abridged.values() for finding in group}
    for rule, group in abridged.items():
        yield from (line for finding in group[:_FEW] for line in _finding(finding))
        command = printable(shlex.join([*fix_command, "--select", rule]))
        yield [
            (f"warning[{rule}]", SEVERITY_STYLES["warning"]),
            (f": {len(group) - _FEW:,} more like these, which `--show-all` lists", "bold"),
        ]
        yield [("  = ", _GUTTER), (f"fix all {len(group):,} safely: ", "bold"), (command, "green")]
        yield []
    yield from (line for one in warnings if id(one) not in grouped for line in _finding(one))


def render(report: Report, style: Style) -> str:
    warnings = [finding for finding in report.findings if finding.severity == "warning"]
    errors = [finding for finding in report.findings if finding.severity == "error"]
    lines = list(_warnings(warnings, style.fix_command))
    unchecked = [row for row in report.runtime if row.status not in ("passed", "failed")]
    if unchecked:
        lines.append([("Not checked in real JAX", "bold")])
        for row in unchecked:
            subject = printable(f"  {shown_path(row.path)}: {row.symbol}: ")
            lines.append(
                [(subject, ""), (row.status, "yellow"), (f": {printable(row.reason)}", "")]
            )
        lines.append([])
    lines += (line for finding in errors for line in _finding(finding))
    if rows := [(printable(label), f"{count:,}") for label, count in table_rows(report)]:
        lines += [*aligned(rows, ["", "bold"]), []]
    lines += [[(sentence, "bold")] for sentence in closing_lines(report)]
    lines += import_failures.terminal_lines(report)
    return to_text(lines, colour=style.colour)
