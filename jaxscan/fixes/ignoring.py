"""Writes the suppression comments that hide some findings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator

from jaxscan.findings import Edit, Finding, Problem
from jaxscan.fixes.applying import edit_file
from jaxscan.source.comments import MARKER, find_suppressions
from jaxscan.source.reading import open_document
from jaxscan.source.tokens import TOKEN, LogicalLine, logical_lines


def with_ignores(
    path: str, data: bytes, findings: Iterable[Finding], problems: Iterable[Problem]
) -> bytes:
    """Raises `SourceError`. The `problems` say which cells of a notebook cannot be read."""
    document = open_document(path, data)
    places = (problem.location for problem in problems if problem.path == path)
    document.hide(place.offset for place in places if place)
    return edit_file(path, data, _edits(document.text, findings))


def _edits(text: str, findings: Iterable[Finding]) -> Iterator[Edit]:
    """One comment covers a whole statement, so it names all of the statement's rules."""
    lines, comments = list(logical_lines(text)), find_suppressions(text)
    by_line: dict[LogicalLine, list[Finding]] = defaultdict(list)
    for finding in findings:
        position = bisect_right(lines, finding.location.offset, key=lambda line: line.start)
        by_line[lines[position - 1]].append(finding)
    for line, own in by_line.items():
        names = ", ".join(sorted({finding.rule for finding in own}))
        beside = (one for one in comments if line.start <= one.start < line.end)
        if listing := next((one for one in beside if one.names and not one.is_for_file), None):
            bracket = text.index("]", listing.start)
            last = len(text[:bracket].rstrip(", \t"))
            yield Edit(last, bracket, f", {names}")
        else:
            yield _new_comment(text, line, own[0].location.offset, names)


def _new_comment(text: str, line: LogicalLine, offset: int, names: str) -> Edit:
    """At the first line end that is in no string and follows no backslash.

    It goes after another comment, since tools such as mypy read only the first.
    """
    tokens = TOKEN.finditer(text, line.start)
    ends = (token.start() for token in tokens if token.lastgroup == "newline")
    end = next(end for end in ends if end >= offset)
    start = line.start + len(text[line.start : end].rstrip(" \t"))
    return Edit(start, end, f"  # {MARKER} ignore[{names}]")
