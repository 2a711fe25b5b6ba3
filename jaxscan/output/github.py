"""Workflow commands, which GitHub Actions shows as annotations."""

from jaxscan.findings import Report
from jaxscan.output import import_failures
from jaxscan.output.common import Style, file_span, located_message, place, printable, shown_path


def _data(text: str) -> str:
    # The runner also acts on the older `##[command]` form anywhere in a line.
    escaped = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return printable(escaped).replace("##[", "## [")


def _command(level: str, message: str, **properties: str | int) -> str:
    values = {name: _data(str(value)) for name, value in properties.items()}
    listed = ",".join(
        f"{name}={value.replace(':', '%3A').replace(',', '%2C')}" for name, value in values.items()
    )
    return f"::{level} {listed}::{_data(message)}\n"


def render(report: Report, style: Style) -> str:
    commands = []
    for finding in report.findings:
        line, column, end_line, end_column = file_span(finding.location)
        # GitHub rejects columns on an annotation of several lines.
        columns = {"col": column, "endColumn": end_column} if line == end_line else {}
        notes = [
            f"{place(note.location, style.repository)}: {note.label}" for note in finding.notes
        ]
        message = "\n".join([located_message(finding), *notes, f"help: {finding.help}"])
        path = shown_path(finding.location.path, style.repository)
        where = {"file": path, "title": f"jaxscan ({finding.rule})"}
        commands.append(
            _command(finding.severity, message, **where, line=line, endLine=end_line, **columns)
        )
    for problem in report.problems:
        line = file_span(problem.location)[0] if problem.location else 1
        path = shown_path(problem.path, style.repository)
        commands.append(_command("error", problem.reason, file=path, title="jaxscan", line=line))
    if warning := import_failures.sentences(report):
        commands.append(_command("warning", "\n".join(warning), title="jaxscan"))
    return "".join(commands)
