"""The census as text, in the layout of the survey behind PEP 673."""

from jaxscan.findings import Location, MethodRow, PytreeRow, Report, TracedRow
from jaxscan.output.common import Style, place, printable
from jaxscan.output.terminal import Line, to_text

_ANNOTATED = "Methods with `self` or `cls` annotations"
_RETURNING = "Methods returning `self` or `cls(...)`"


def _subject(location: Location, symbol: str) -> Line:
    return [(printable(place(location).rpartition(":")[0]) + "  ", "dim"), (symbol, "bold")]


def _method(row: MethodRow) -> Line:
    annotation = f" -> {row.annotation}" if row.annotation else ""
    return [
        *_subject(row.location, row.symbol),
        (printable(f"{annotation}  returns {', '.join(row.returns) or 'nothing'}  "), ""),
        (row.verdict, "cyan"),
        (printable(f": {row.reason}"), ""),
    ]


def _pytree(row: PytreeRow) -> Line:
    roles = {
        "leaves": row.children,
        "static": row.aux,
        "either, by value": row.undecided,
        "dropped": row.dropped or (),
    }
    listed = [
        f"  {role}: {'unknown' if names is None else ', '.join(names)}"
        for role, names in roles.items()
        if names != ()
    ]
    mechanism = printable(f"  {row.mechanism}")
    return [
        *_subject(row.location, row.symbol),
        (mechanism, "cyan"),
        (printable("".join(listed)), ""),
    ]


def _traced(row: TracedRow) -> Line:
    return [*_subject(row.location, row.symbol), (printable(f"  {row.reason}"), "cyan")]


def _heading(title: str, count: int) -> Line:
    return [(f"{title}: {count}", "bold")]


def render(report: Report, style: Style, *, verbose: bool) -> str:
    annotated = [row for row in report.methods if row.receiver_annotation]
    returning = [row for row in report.methods if row.is_literal]
    if verbose:
        others = [row for row in report.methods if not (row.receiver_annotation or row.is_literal)]
        lines: list[Line] = []
        for title, rows in (_ANNOTATED, annotated), (_RETURNING, returning), ("Others", others):
            lines += [_heading(title, len(rows)), []]
            for row in rows:
                source = [[(printable(line.expandtabs()), "")] for line in row.source.split("\n")]
                lines += [_method(row), *source, []]
    else:
        lines = [_heading(_ANNOTATED, len(annotated)), _heading(_RETURNING, len(returning)), []]
        lines += [*map(_method, report.methods), []] if report.methods else []
    lines += [_heading("Pytree classes", len(report.pytrees))]
    lines += [[], *map(_pytree, report.pytrees)] if report.pytrees else []
    lines += [[]] if report.pytrees else []
    lines += [_heading("Functions analysed as traced", len(report.traced))]
    lines += [[], *map(_traced, report.traced)] if report.traced else []
    return to_text(lines, colour=style.colour)
